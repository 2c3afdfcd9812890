"""A methods paragraph, written from a study's settings."""

from collections.abc import Collection

from yoked.tasks.seeds.exclusion import guesser_pass_rate, rule_in_words
from yoked.tasks.seeds.schedule import phases
from yoked.tasks.seeds.settings import SeedsSettings


def methods(settings: SeedsSettings) -> str:
    return " ".join([_task(settings), _procedure(settings), _analysis(settings)])


def tests_in_words(conditions: Collection[str]) -> str:
    if len(conditions) == 1:
        return (
            f"Only the {min(conditions)}-structure group was run. Accuracy was analysed with "
            "two-sided paired and one-sample t-tests, uncorrected for multiple comparisons."
        )
    return (
        "Accuracy was analysed with mixed ANOVAs (group × task in training; group × task × novelty "
        "in any tests) and two-sided t-tests, uncorrected for multiple comparisons."
    )


def _task(settings: SeedsSettings) -> str:
    width = settings.band_half_width
    origin = "Yoked's" if settings.stimuli.are_yokeds else "this study's own"
    return (
        "Following Menghi et al. (2025), participants predicted whether a seed would grow or die. "
        "Each trial showed four features from 1 to 100: the opacities of a water drop and a sun, "
        "which decided for one seed (the conceptual task), and a dot's x and y on a map, which "
        f"decided for the other (the spatial task). The conceptual seed grew when |water − sun| ≤ "
        f"{width}. The spatial seed grew when |x − y| ≤ {width} in the same-structure group, and "
        f"when |x + y − 101| ≤ {width} in the different-structure group. The stimulus "
        f"coordinates were {origin}, not those of the original study. A trial showed a fixation "
        f"cross for {settings.fixation_ms} ms, the seed for {settings.seed_ms} ms, and the "
        f"features until the response or for {settings.response_limit_ms} ms; in training, "
        f"feedback followed for {settings.feedback_ms} ms. Response sides were counterbalanced."
    )


def _procedure(settings: SeedsSettings) -> str:
    sets, lengths = settings.stimuli, settings.lengths

    def each(phase: str, configurations: int, repetitions: int) -> str:
        if settings.phase_trials_limit or phase in settings.adaptive.phases:
            return f"drawn from {configurations} configurations per task"
        return f"{configurations} configurations per task, {repetitions} times each"

    order = (
        "interleaved" if settings.regime == "interleaved" else "blocked, in counterbalanced order"
    )
    sentences = {
        "training": f"Training had {{}} trials "
        f"({each('training', len(sets.conceptual_training), settings.training_repetitions)}), "
        f"with the tasks {order}.",
        "test_1": "An interleaved test without feedback had {} trials "
        f"({each('test_1', len(sets.test), lengths.test_repetitions)}).",
        "navigation": "In {} navigation trials without feedback, participants moved a seed's two "
        "features from a random start so that it would grow or die, as asked.",
        "test_2": "A closing interleaved test without feedback had {} trials "
        f"({each('test_2', len(sets.test), lengths.second_test_repetitions)}).",
    }
    return " ".join(sentences[phase.name].format(phase.trials) for phase in phases(settings))


def _analysis(settings: SeedsSettings) -> str:
    rule = "Nobody was excluded for low accuracy."
    if settings.threshold_for_each_seed != 0:
        rule = (
            f"The exclusion criterion removed anyone {rule_in_words(settings)}, and a guessing "
            f"participant escapes it {100 * guesser_pass_rate(settings):.3g}% of the time."
        )
    return (
        f"Missed trials counted as wrong. {rule} Twins did not learn from trials that the "
        "participant missed, or after training."
    )
