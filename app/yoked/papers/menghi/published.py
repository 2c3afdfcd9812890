"""What Menghi et al. (2025) report for their 54 participants, 27 in each group."""

from math import sqrt

from yoked.stats.power import Effect, Group
from yoked.tasks.cohorts import Published

_TRAINING_MEANS, _TRAINING_SD, _GROUP_SIZE = {"different": 0.666, "same": 0.604}, 0.078, 27
_GROUP_BY_NOVELTY_F, _OLD_BY_GROUP_T, _NEW_AGAINST_CHANCE_T = 5.24, 2.04, 11.90

# Degrees of freedom are as printed, though a few do not fit the design.
_TESTS = {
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

PUBLISHED = Published(
    tests={("human", name): text for name, text in _TESTS.items()},
    means={("human", "training_accuracy", group): mean for group, mean in _TRAINING_MEANS.items()}
    | {("human", "test_new_accuracy", None): 0.66},
)

ABOUT_PEOPLE = (
    "They are like Menghi et al.'s 54: training accuracy of 0.604 in Same and 0.666 in Different, "
    "with an SD of 0.078. The sizes of the test effects follow from their t and F values, and the "
    "study's settings do not change them. The paper's people were in a laboratory, and had 448 "
    "trials in a test. With fewer, or online, expect more noise, and so a larger sample. The share "
    "excluded is not calibrated on real people."
)


def effects(*, tested: bool) -> list[Effect]:
    """Those of the tests are in standard deviations, since the paper gives no spreads for them."""

    def effect(name: str, title: str, different: float, same: float, sd: float = 1) -> Effect:
        means = {"different": different, "same": same}
        groups = [Group(condition=group, mean=mean, sd=sd) for group, mean in means.items()]
        contrast = (0.5, 0.5) if name.endswith("against_chance") else (1, -1)
        return Effect(name=name, title=title, groups=groups, contrast=contrast)

    d_per_t, above = sqrt(2 / _GROUP_SIZE), _NEW_AGAINST_CHANCE_T / sqrt(2 * _GROUP_SIZE)
    interaction, old = sqrt(_GROUP_BY_NOVELTY_F) * d_per_t, _OLD_BY_GROUP_T * d_per_t
    title = "Training accuracy, Different against Same"
    return [
        effect("training_accuracy_by_group", title, sd=_TRAINING_SD, **_TRAINING_MEANS),
        effect("test_anova_group_by_novelty", "Test accuracy, group × novelty", interaction, 0),
        effect("test_old_accuracy_by_group", "Old test items, Different against Same", old, 0),
        effect("test_new_accuracy_against_chance", "New test items against chance", above, above),
    ][: 4 if tested else 1]
