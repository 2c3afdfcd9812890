"""What Menghi et al. (2025) report for their 54 participants, 27 in each group."""

from math import sqrt

from yoked.stats.power import AssumedEffect, Group
from yoked.tasks.cohorts import Published
from yoked.tasks.seeds.settings import PAPERS_THRESHOLD, SeedsSettings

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
    "People are taken to be like Menghi et al.'s 54: training accuracy of 0.604 in Same and 0.666 "
    "in Different, with an SD of 0.078. The sizes of the test effects follow from their t and F "
    "values, and the study's settings do not change them. The paper's people were in a laboratory, "
    "saw other stimuli, and had 896 test trials. With fewer, or online, expect more noise, and so "
    "a larger sample. The share excluded is not calibrated on real people."
)
MEANS_IN_WORDS = (
    "Published, for people: training accuracy 0.604 (0.078) in the same group and 0.666 (0.077) in "
    "the different group, with 27 in each; new test items 0.66 overall."
)

_PAPER = SeedsSettings(preset="paper")
_DECISIVE = {
    *("regime", "training_repetitions", "phase_trials_limit", "band_half_width"),
    *("fixation_ms", "seed_ms", "response_limit_ms", "feedback_ms"),
}
"""What the paper states, and what any of its values would depend on."""


def departures(settings: SeedsSettings) -> list[str]:
    """Differences that make this another experiment, to which the paper's values do not apply."""
    changed = settings.model_dump(include=_DECISIVE, exclude_defaults=True)
    found = [f"{name} is {value}" for name, value in changed.items()]
    if settings.adaptive.phases:
        found.append("its blocks are chosen for each person")
    for name, points in settings.stimuli:
        if len(points) != (papers := len(getattr(_PAPER.stimuli, name))):
            found.append(f"stimuli.{name} has {len(points)} configurations, not {papers}")
    return found


def lesser_differences(settings: SeedsSettings, groups: int) -> dict[str, str]:
    """Those beside which its values are still worth seeing, each in brief and as a clause."""
    found = {"other stimuli": "its stimuli are not the paper's, which are not public"}
    own, papers = (
        each.lengths.test_repetitions + each.lengths.second_test_repetitions
        for each in (settings, _PAPER)
    )
    if own != papers:
        found["other test length"] = f"its tests show each item {own} times, not {papers}"
    if settings.threshold_for_each_seed != PAPERS_THRESHOLD:
        found["other exclusion rule"] = "it excludes people by another rule"
    if groups < len(_TRAINING_MEANS):
        found["both groups"] = "it has one of the paper's two groups"
    return found


def about_people(settings: SeedsSettings) -> str:
    if not (found := departures(settings)):
        return ABOUT_PEOPLE
    return (
        f"This design differs from the published one: {'; '.join(found)}. Nothing is known of its "
        "effects on people, so the plan borrows those of the paper's interleaved design, which may "
        f"be far from this study's. {ABOUT_PEOPLE}"
    )


def effects(*, tested: bool) -> list[AssumedEffect]:
    """Those of the tests are in standard deviations, since the paper gives no spreads for them."""

    def effect(
        name: str, title: str, different: float, same: float, sd: float = 1
    ) -> AssumedEffect:
        means = {"different": different, "same": same}
        groups = [Group(condition=group, mean=mean, sd=sd) for group, mean in means.items()]
        contrast = (0.5, 0.5) if name.endswith("against_chance") else (1, -1)
        return AssumedEffect(name=name, title=title, groups=groups, contrast=contrast)

    d_per_t, above = sqrt(2 / _GROUP_SIZE), _NEW_AGAINST_CHANCE_T / sqrt(2 * _GROUP_SIZE)
    interaction, old = sqrt(_GROUP_BY_NOVELTY_F) * d_per_t, _OLD_BY_GROUP_T * d_per_t
    title = "Training accuracy, Different against Same"
    return [
        effect("training_accuracy_by_group", title, sd=_TRAINING_SD, **_TRAINING_MEANS),
        effect("test_anova_group_by_novelty", "Test accuracy, group × novelty", interaction, 0),
        effect("test_old_accuracy_by_group", "Old test items, Different against Same", old, 0),
        effect("test_new_accuracy_against_chance", "New test items against chance", above, above),
    ][: 4 if tested else 1]
