"""A methods paragraph for a paper, from a study's settings."""

from yoked.tasks.plants.schedule import rests
from yoked.tasks.plants.settings import PlantSettings


def methods(settings: PlantSettings) -> str:
    return " ".join([_procedure(settings), _analysis(settings)])


def _count(number: int, noun: str) -> str:
    return f"{number} {noun if number == 1 else noun + 's'}"


def _procedure(settings: PlantSettings) -> str:
    rules = [
        f"differed from it by {shift:g}° ({condition.capitalize()})"
        if (shift := settings.rule_shift_deg(condition))
        else f"equalled it ({condition.capitalize()})"
        for condition in settings.conditions
    ]
    lengths = [
        f"{_count(blocks, 'block')} ({blocks * settings.block_trials} trials)"
        for blocks in (settings.blocks_a, settings.blocks_b, settings.blocks_retest)
    ]
    sentences = [
        "In the task of Holton et al. (2025), participants learned where plants grow on a "
        "circular dial, giving each plant's summer location and then its winter location.",
        f"They learned {settings.plants_per_task} plants in task A for {lengths[0]}, then "
        f"{settings.plants_per_task} new plants in task B for {lengths[1]}, and were retested on "
        f"A's plants for {lengths[2]}, with feedback for summer only.",
        f"Summer locations were evenly spaced, with Gaussian jitter (SD "
        f"{settings.summer_jitter_deg:g}°), and winter lay a fixed angle, the rule, from summer.",
        f"Rule A had a size between {settings.rule_min_deg:g}° and {settings.rule_max_deg:g}° in "
        f"either direction, and rule B {', or '.join(rules)}.",
        f"Feedback showed the true location with Gaussian noise (SD "
        f"{settings.feedback_noise_deg:g}°).",
    ]
    if settings.held_out_plants:
        held_out = _count(settings.held_out_plants, "plant")
        sentences.append(f"Winter feedback was withheld for {held_out} in each task.")
    if count := len(rests(settings)):
        sentences.append(
            f"Participants were offered {_count(count, 'self-paced rest')}, at least two blocks "
            "from any change of phase."
        )
    if settings.onset_repeats:
        questions = 2 * settings.plants_per_task * settings.onset_repeats
        sentences.append(f"Last, {questions} questions asked when each plant had first appeared.")
    return " ".join(sentences)


def _analysis(settings: PlantSettings) -> str:
    last_trials = min(settings.chance_trials, settings.blocks_a * settings.block_trials)
    unlearned = "; participants who had not learned rule B were left out of it"
    return (
        "The exclusion criteria were reported use of pen and paper, and errors in the last "
        f"{last_trials} trials of A that were not below 90° (one-sided t-test, "
        f"α = {settings.chance_alpha:g}). Accuracy was 1 − |error| / 180°. Transfer was winter "
        "accuracy in the first block of B minus that in the last block of A. Interference was the "
        "weight on rule B in a mixture of two von Mises distributions, centred on the two rules "
        "with one concentration, fitted by maximum likelihood to the rules applied in the retest"
        f"{unlearned if settings.blocks_b > 1 else ''}. Conditions were compared by "
        "one-way ANOVA and one-sided Student's t-tests, and lumpers with splitters by two-sided "
        "ones, without correction for multiple comparisons."
    )
