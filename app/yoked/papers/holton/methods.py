"""A methods paragraph for a paper, from a study's settings."""

from collections.abc import Collection

from yoked.printing import capitalised
from yoked.tasks.plants.comparisons import contrasts
from yoked.tasks.plants.design import PlantSet, Stretch
from yoked.tasks.plants.measure_columns import absent_measures
from yoked.tasks.plants.schedule import rests
from yoked.tasks.plants.settings import PlantSettings

_FEEDBACK = {"both": "feedback", "summer": "feedback for summer only", "none": "no feedback"}


def methods(settings: PlantSettings) -> str:
    return " ".join([_procedure(settings), _analysis(settings)])


def tests_in_words(settings: PlantSettings, conditions: Collection[str]) -> str:
    made = [each for each in contrasts(settings) if len({*each.groups} & {*conditions}) > 1]
    sides = {each.alternative for each in made}
    t_tests = "one-sided " * ("greater" in sides) + "Student's t-tests"
    tests = " and ".join(["one-way ANOVA"] * (None in sides) + [t_tests] * bool(sides - {None}))
    profiles = "near" in conditions and "profile" not in absent_measures(settings)
    if tests:
        compared = f"Conditions were compared by {tests}"
        compared += ", and lumpers with splitters by two-sided t-tests" * profiles
    elif profiles:
        compared = "Lumpers were compared with splitters by two-sided Student's t-tests"
    else:
        return ""
    return f"{compared}, without correction for multiple comparisons."


def _count(number: int, noun: str) -> str:
    return f"{number} {noun if number == 1 else noun + 's'}"


def _rule(settings: PlantSettings, name: PlantSet) -> str:
    """B's shift has a random direction, so a later rule's side is given against B's."""

    def in_words(condition: str) -> str:
        shift, of_b = (settings.rule_shift_deg(condition, each) for each in (name, "b"))
        sided = name != "b" and shift % 180 and of_b % 180
        side = f" on {'the same side as' if shift * of_b > 0 else 'the other side from'} B"
        return (
            f"differed from it by {abs(shift):g}°{side * bool(sided)}" if shift else "equalled it"
        )

    parts = [f"{in_words(each)} ({capitalised(each)})" for each in settings.shifts_deg]
    return f"rule {name.upper()} {', or '.join(parts)}"


def _papers_phases(settings: PlantSettings) -> str:
    a, b, retest = (_length(stretch) for stretch in settings.design.stretches)
    return (
        f"They learned {settings.plants_per_task} plants in task A for {a}, then "
        f"{settings.plants_per_task} new plants in task B for {b}, and were retested on "
        f"A's plants for {retest}, with feedback for summer only."
    )


def _own_phases(settings: PlantSettings) -> str:
    stretches = (
        f"{' and '.join(map(str.upper, each.sets))}{' interleaved' * (len(each.sets) > 1)} for "
        f"{_length(each)}, with {_FEEDBACK[each.phase.feedback]}"
        for each in settings.design.stretches
    )
    return (
        f"There were {len(settings.design.rules)} sets of {settings.plants_per_task} plants, shown "
        f"in this order: {'; '.join(stretches)}."
    )


def _length(stretch: Stretch) -> str:
    return f"{_count(stretch.phase.blocks, 'block')} ({stretch.stop - stretch.start} trials)"


def _procedure(settings: PlantSettings) -> str:
    design = settings.design
    rules = "; ".join(_rule(settings, name) for name in design.first_met if name != "a")
    sentences = [
        f"In {'' if design.is_papers else 'a variant of '}the task of Holton et al. (2025), "
        "participants learned where plants grow on a circular dial, giving each plant's summer "
        "location and then its winter location.",
        _papers_phases(settings) if design.is_papers else _own_phases(settings),
        *(
            f"The phase {phase.name} began a new visit, {wait[0]:g} to {wait[1]:g} hours later."
            for phase in design.phases
            if (wait := phase.wait_hours)
        ),
        *(
            f"A page announced the change to {stretch.title}."
            for stretch in design.stretches[1:]
            if stretch.phase.cued
        ),
        f"Summer locations were evenly spaced, with Gaussian jitter (SD "
        f"{settings.summer_jitter_deg:g}°), and winter lay a fixed angle, the rule, from summer.",
        f"Rule A had a size between {settings.rule_min_deg:g}° and {settings.rule_max_deg:g}° in "
        f"either direction, and {rules}.",
        f"Feedback showed the true location with Gaussian noise (SD "
        f"{settings.feedback_noise_deg:g}°).",
    ]
    if count := len(settings.own_pictures):
        sentences.append(f"Each participant's plants were dealt from {count} pictures of our own.")
    if settings.held_out_plants:
        held_out = _count(settings.held_out_plants, "plant")
        sentences.append(f"Winter feedback was withheld for {held_out} in each set.")
    if count := len(rests(settings)):
        sentences.append(
            f"Participants were offered {_count(count, 'self-paced rest')}, at least two blocks "
            "from any change of phase."
        )
    if questions := settings.onset_questions:
        sentences.append(f"Last, {questions} questions asked when each plant had first appeared.")
    return " ".join(sentences)


def _analysis(settings: PlantSettings) -> str:
    design, absent = settings.design, absent_measures(settings)
    first = design.stretches[0]
    unlearned = "; participants who had not learned rule B were left out of it"
    before = design.stretches[design.transfers.get("b", 0)]
    rules = "two von Mises distributions, centred on the two rules"
    if len(design.rivals) > 1:
        rules = "von Mises distributions, one centred on each distinct rule that had been taught,"
    definitions = {
        "transfer": "Transfer was winter accuracy in the first block of B minus that in the last "
        f"block of {' and '.join(map(str.upper, before.sets))}.",
        "interference": f"Interference was the weight on rule B in a mixture of {rules} with one "
        "concentration, fitted by maximum likelihood to the rules applied in the retest"
        f"{unlearned * ('learned_b' not in absent)}.",
    }
    later = "Those for later sets were defined in the same way."
    return " ".join(
        [
            "The exclusion criteria were reported use of pen and paper, and errors in the last "
            f"{min(settings.chance_trials, first.stop)} trials of "
            f"{'A' if first.sets == ('a',) else 'the first phase'} that were not below 90° "
            f"(one-sided t-test, α = {settings.chance_alpha:g}). Accuracy was 1 − |error| / 180°.",
            *(words for name, words in definitions.items() if name not in absent),
            *[later] * (len(design.rules) > 2),
        ]
    )
