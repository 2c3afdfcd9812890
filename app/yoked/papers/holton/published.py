"""The values that Holton et al. (2025) give, to show beside a study's own.

People came in a discovery and a replication sample. The paper's networks follow the `published`
protocol, and those of its Figs. 2 and 3 are rich. Signs follow our order of subtraction.
"""

from yoked.printing import capitalised
from yoked.tasks.cohorts import Published
from yoked.tasks.plants.settings import PlantSettings

_TESTS = {
    ("human", "transfer_anova"): (
        "Discovery: F(2, 148) = 18.69, η² = 0.20. Replication: F(2, 151) = 29.34, η² = 0.28."
    ),
    ("human", "transfer_same_vs_far"): (
        "Discovery: t(99) = 6.12, d = 1.23. Replication: t(101) = 7.23, d = 1.43."
    ),
    ("human", "transfer_near_vs_far"): (
        "Discovery: t(98) = 3.85, d = 0.78. Replication: t(100) = 5.52, d = 1.10."
    ),
    ("human", "interference_near_vs_far"): (
        "Discovery: t(86) = 2.56, d = 0.55. Replication: t(84) = 2.27, d = 0.50. On the paper's "
        "own discovery sample Yoked gets 2.45, not 2.56, because the authors' fit of each person's "
        "mixture stops early and Yoked's goes on to the best fit."
    ),
    ("human", "transfer_lumpers_vs_splitters"): "t(78) = 3.95, d = 0.89",
    ("human", "generalisation_lumpers_vs_splitters"): "t(78) = 2.74, d = 0.62",
    ("human", "summer_accuracy_lumpers_vs_splitters"): "t(78) = −3.40, d = −0.76",
    ("human", "onset_recall_lumpers_vs_splitters"): "t(78) = −3.69, d = −0.81",
    ("rich/published", "transfer_same_vs_far"): "t(202) = 605.79, difference 0.94",
    ("rich/published", "transfer_near_vs_far"): "t(200) = 444.95, difference 0.80 to 0.81",
    ("rich/published", "transfer_same_vs_near"): "t(202) = 79.43, difference 0.13 to 0.14",
    ("rich/published", "interference_rich_vs_lazy"): "t(200) = 32.8, difference 0.75 to 0.84",
    ("rich/published", "transfer_rich_vs_lazy"): "t(200) = 20.97, difference 0.24 to 0.29",
    ("rich/published", "generalisation_rich_vs_lazy"): "t(200) = 12.72, difference 0.30 to 0.40",
    ("rich/published", "summer_accuracy_rich_vs_lazy"): "t(200) = −3.60, difference −0.07 to −0.02",
    ("rich/published", "principal_angle_deg_rich_vs_lazy"): (
        "t(200) = −125.50, difference −75.8 to −73.4"
    ),
}

_MEANS: dict[tuple[str, str, str | None], float] = {
    ("human", "transfer", "splitter"): -0.21,
    ("human", "transfer", "lumper"): -0.06,
    ("human", "generalisation", "splitter"): 0.69,
    ("human", "generalisation", "lumper"): 0.81,
    ("human", "summer_accuracy", "splitter"): 0.671,
    ("human", "summer_accuracy", "lumper"): 0.600,
    ("rich/published", "principal_angle_deg", "same"): 0.0,
    ("rich/published", "principal_angle_deg", "near"): 0.0,
    ("rich/published", "principal_angle_deg", "far"): 90.0,
}

PUBLISHED = Published(_TESTS, _MEANS, groups=3)

LAST_BLOCK_WINTER_ACCURACY = {
    "A": {"same": 0.81, "near": 0.85, "far": 0.82},
    "B": {"same": 0.84, "near": 0.87, "far": 0.82},
}
LUMPERS, SPLITTERS = 38, 42
NETWORKS = {"same": 103, "near": 101, "far": 101}

_SHIFTS_DEG = {"same": 0, "near": 30, "far": 180}
_OF_NO_CONSEQUENCE = {
    *("conditions", "near_shift_deg", "far_shift_deg", "phases", "sets"),
    *("own_pictures", "onset_points", "points_window_deg", "points_scale", "max_points"),
    "adaptive",
}
"""Those about points change no trial and no measure. The rest are judged by what they come to."""


def departures(settings: PlantSettings) -> list[str]:
    usual = PlantSettings()
    changed = settings.model_dump(mode="json", exclude_defaults=True, exclude=_OF_NO_CONSEQUENCE)
    found = [f"{name} is {value}" for name, value in changed.items()]
    for name in settings.shifts_deg:
        if (shift := settings.rule_shift_deg(name)) != _SHIFTS_DEG.get(name):
            found.append(f"{capitalised(name)} has a shift of {shift:g}°")
    if settings.adaptive.phases:
        found.append("its blocks are chosen for each person")
    if settings.own_pictures:
        found.append("its pictures are its own")
    if settings.phases not in ((), usual.design.phases):
        found.append("its phases are its own")
    return found
