"""Which measures a plant design puts first, and the tests that it makes of them."""

from collections.abc import Iterator

from yoked.printing import capitalised
from yoked.stats.result import Alternative
from yoked.tasks.cohorts import Contrast
from yoked.tasks.plants.measure_columns import absent_measures, of_set, winter_accuracies
from yoked.tasks.plants.settings import PlantSettings

_HEADLINES = {
    "transfer": "Transfer",
    "interference": "Interference",
    "lumper": "Share of lumpers",
    "generalisation": "Generalisation",
    "summer_accuracy": "Summer accuracy",
    "dimensions_after_a": "Dimensions after A",
    "dimensions_after_b": "Dimensions after B",
    "principal_angle_deg": "Principal angle (degrees)",
}
_PREDICTED_ORDER = (
    ("transfer", "same", "far"),
    ("transfer", "near", "far"),
    ("transfer", "same", "near"),
    ("interference", "near", "far"),
)
# Interference is what defines the two profiles, so a test of it would be circular.
_BY_PROFILE = ("transfer", "generalisation", "summer_accuracy", "onset_recall")


def headlines(settings: PlantSettings) -> dict[str, str]:
    """The paper's always come first, since a stored sweep has its measures in this order."""
    if not settings.phases:
        return _HEADLINES
    later = {
        of_set(measure, name): f"{capitalised(measure)} {word} {name.upper()}"
        for name in list(settings.design.first_met)[2:]
        for measure, word in (("transfer", "to"), ("interference", "from"))
    }
    absent = absent_measures(settings)
    titles = _HEADLINES | later | _test_accuracies(settings)
    return {
        name: title
        for name, title in titles.items()
        if {"lumper": "profile"}.get(name, name) not in absent
    }


def _test_accuracies(settings: PlantSettings) -> dict[str, str]:
    """In the phases without winter feedback or, if there are none, in the last."""
    phases = settings.design.phases
    return {
        name: f"Winter accuracy{f' for {sets[0].upper()}' * (sets != phase.sets)} in {phase.name}"
        for phase in [each for each in phases if each.feedback != "both"] or phases[-1:]
        for name, sets in winter_accuracies(phase).items()
    }


def main_measures(settings: PlantSettings) -> list[str]:
    papers = [name for name in _HEADLINES if name not in ("transfer", "interference")]
    return [name for name in headlines(settings) if name not in papers]


def conditions_with(settings: PlantSettings, measure: str) -> list[str]:
    """There is no interference from a rule that is the same as rule A."""
    rival = {of_set("interference", name): name for name in settings.design.rivals}.get(measure)
    return [
        each for each in settings.shifts_deg if not rival or settings.rule_shift_deg(each, rival)
    ]


def misleading_names(settings: PlantSettings) -> dict[str, str]:
    """By the setting at fault, where Same, Near and Far do not describe their rules."""
    rules = settings.design.rules
    varied = next((name for name, rule in rules.items() if rule.condition_shifts), "b")
    sizes = {name: abs(settings.rule_shift_deg(name, varied)) for name in settings.shifts_deg}
    rule, rename = f"rule {varied.upper()}", "or give the conditions names of your own."
    if sizes.get("same"):
        return {
            "settings.sets": f"In Same, {rule} would lie {sizes['same']:g}° from rule A. Make "
            f"its shift_deg 0, {rename}"
        }
    if not {"near", "far"} <= sizes.keys() or sizes["near"] < sizes["far"]:
        return {}
    need = "Near needs a smaller shift than Far, since the tests between them are one-sided."
    if settings.shifts_deg["near"] < settings.shifts_deg["far"]:
        return {
            "settings.sets": f"{need} But {rule} would lie {sizes['near']:g}° from rule A in Near, "
            f"and {sizes['far']:g}° in Far. Change that rule, {rename}"
        }
    papers = {"near", "far"} <= {*settings.conditions}
    path = "settings.near_shift_deg" if papers else "settings.conditions"
    return {path: f"{need} Swap the two, {rename}"}


def shift_sizes_deg(settings: PlantSettings) -> dict[str, float]:
    """By condition, how far from rule A the first rule lies that the conditions vary, if any."""
    for plant_set in settings.design.rules:
        sizes = {
            name: abs(settings.rule_shift_deg(name, plant_set)) for name in settings.shifts_deg
        }
        if len(set(sizes.values())) > 1:
            return sizes
    return {}


def contrasts(settings: PlantSettings) -> Iterator[Contrast]:
    titles, main = headlines(settings), main_measures(settings)
    ordered = [
        each
        for each in _PREDICTED_ORDER
        if each[0] in main and {*each[1:]} <= {*settings.shifts_deg}
    ]
    for name in main:
        groups = conditions_with(settings, name)
        paired = any(measure == name for measure, *_ in ordered)
        if len(groups) > 2 or (len(groups) == 2 and (name == "transfer" or not paired)):
            title = f"{titles[name][0].lower()}{titles[name][1:]} by condition"
            yield Contrast(f"{name}_anova", title, name, groups, None)
    for name, higher, lower in ordered:
        # The paper's prediction is that a larger shift of rule B lowers both.
        near, far = (abs(settings.rule_shift_deg(each)) for each in (higher, lower))
        predicted = near < far and not (higher == "same" and near)
        title = f"{name}, {capitalised(higher)} {'>' if predicted else '−'} {capitalised(lower)}"
        side: Alternative = "greater" if predicted else "two-sided"
        yield Contrast(f"{name}_{higher}_vs_{lower}", title, name, (higher, lower), side)
    absent = absent_measures(settings)
    for name in () if "profile" in absent else [each for each in _BY_PROFILE if each not in absent]:
        title = f"{name.replace('_', ' ')}, lumpers − splitters"
        yield Contrast(f"{name}_lumpers_vs_splitters", title, name, ("lumper", "splitter"))
