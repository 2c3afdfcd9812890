"""What Menghi et al. (2025) report for their 54 participants, 27 in each group."""

PUBLISHED_MEANS = {
    ("training_accuracy", "same"): 0.604,
    ("training_accuracy", "different"): 0.666,
    ("test_new_accuracy", "all"): 0.66,
}
GROUP_SIZE = 27
TRAINING_SD = 0.078
GROUP_BY_NOVELTY_F, OLD_BY_GROUP_T, NEW_AGAINST_CHANCE_T = 5.24, 2.04, 11.90

# Degrees of freedom are as printed, though a few do not fit the design.
PUBLISHED_TESTS = {
    "training_anova_group": "F(1, 52) = 8.46",
    "training_anova_task": "F(1, 1) = 0.15 (df as printed)",
    "training_anova_group_by_task": "F(1, 52) = 0.25",
    "training_accuracy_by_group": "t(52) = 2.91, d = 0.80",
    "test_anova_group": "F(1, 52) = 2.49",
    "test_anova_task": "F(1, 52) = 1.25",
    "test_anova_novelty": "F(1, 52) = 37.14",
    "test_anova_group_by_novelty": "F(1, 52) = 5.24",
    "test_accuracy_by_group": "t(52) = 1.43",
    "test_old_minus_new": "t(26) = 5.86",
    "test_old_accuracy_by_group": "t(52) = 2.04",
    "test_new_accuracy_by_group": "t(26) = −0.38 (df as printed)",
    "test_new_accuracy_against_chance": "t(53) = 11.90",
}
