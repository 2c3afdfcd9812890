"""What a plant study can expect: twins as the rule shift grows, and tests on simulated people."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import fmean, stdev

import numpy as np
import polars as pl

from yoked.stats.power import Effect, Group
from yoked.tasks.charts import HUMAN_COLOUR, Curve, Guide, curve_chart, twin_label
from yoked.tasks.panels import Figure
from yoked.tasks.planning import Forecast, Planner, curves_table
from yoked.tasks.plants import measures, simulated
from yoked.tasks.plants.palette import twin_colour
from yoked.tasks.plants.schedule import draw_schedule
from yoked.tasks.plants.scoring import RIGHT_ONSET, reveal
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.plants.twin_specs import TWINS
from yoked.tasks.records import Json, SessionData

PEOPLE_PER_CONDITION = 1_000
PEOPLE_PER_SHIFT = 80
TWINS_PER_SHIFT = 24
SHIFTS_DEG = (0, 10, 20, 30, 45, 60, 90, 120, 150, 180)

_PEOPLE_PER_STEP = 200
_PEOPLE = "Simulated people"
_TWINS = [twin for twin in TWINS if twin.protocol == "as_seen" and not twin.fitted]
_COLOURS = {_PEOPLE: HUMAN_COLOUR} | {twin_label(twin): twin_colour(twin) for twin in _TWINS}
_PREDICTED = {"transfer": "Change in winter accuracy", "interference": "Probability of rule B"}
_BY_PROFILE = ("transfer", "generalisation", "summer_accuracy", "onset_recall")
_BY_CONDITION = (
    ("transfer", "same", "far"),
    ("transfer", "near", "far"),
    ("transfer", "same", "near"),
    ("interference", "near", "far"),
)
_FEWEST_FOR_A_SPREAD = 10


def finisher(settings: PlantSettings, condition: str, seed: int) -> SessionData:
    """A simulated participant who does not drop out, with only the columns that measures read."""
    steps = draw_schedule(settings, condition, seed)
    random = np.random.default_rng([seed, 1])
    decisions = simulated.decide(list(map(reveal, steps)), simulated.draw_traits(random), random)
    onsets = (RIGHT_ONSET[step.plant_set] for step in steps)
    angles = {
        "location_rad": [step.location_rad for step in steps],
        "feedback_rad": [step.feedback_rad for step in steps],
        "response_rad": [None if isinstance(each, str) else each for each in decisions],
        "accuracy": [float(each == right) for each, right in zip(decisions, onsets, strict=True)],
    }
    columns = {name: np.array(values, np.float64) for name, values in angles.items()}
    return SessionData(
        participant=f"simulated-{condition}-{seed}",
        condition=condition,
        seed=seed,
        trials=pl.DataFrame({"plant": np.array([step.plant for step in steps]), **columns}),
        answers=simulated.draw_answers(random),
    )


def outcome(settings: PlantSettings, session: SessionData) -> Json:
    """A person's condition, exclusion and measures, with interference only if they learned B."""
    row: Json = {"condition": session.condition, "excluded": measures.exclusion(settings, session)}
    if row["excluded"]:
        return row
    found = measures.summarise(settings, session).measures
    interference = None if measures.failed_b(found) else found["interference"]
    kept = {name: found[name] for name in (*_BY_PROFILE, "learned_b", "profile")}
    return row | kept | {"interference": interference}


class PlantPlanner(Planner):
    def __init__(self, settings: PlantSettings) -> None:
        self.settings = settings

    def steps(self) -> Sequence[Callable[[], Json]]:
        firsts = range(0, PEOPLE_PER_CONDITION, _PEOPLE_PER_STEP)
        batches = [range(PEOPLE_PER_CONDITION)[at : at + _PEOPLE_PER_STEP] for at in firsts]
        return [
            *(partial(self._at_shift, shift_deg) for shift_deg in SHIFTS_DEG),
            *(
                partial(self._people, c, seeds)
                for c in self.settings.conditions
                for seeds in batches
            ),
        ]

    def forecast(self, results: Sequence[Json]) -> Forecast:
        shifts = results[: len(SHIFTS_DEG)]
        people = [row for result in results[len(SHIFTS_DEG) :] for row in result["people"]]
        included = [row for row in people if not row["excluded"]]
        curves = {measure: _curves(measure, shifts) for measure in _PREDICTED}
        return Forecast(
            predictions=[self._figure(measure, own) for measure, own in curves.items()],
            predicted_means=[
                curves_table(own, name=name, title=f"Mean {name}, by rule shift in degrees")
                for name, own in curves.items()
            ],
            effects=list(self._effects(included)),
            included_share=len(included) / len(people),
            assumptions=list(self._assumptions(people)),
        )

    def _people(self, condition: str, seeds: range) -> Json:
        """The conditions share their seeds, so that they differ by the design and not by luck."""
        sessions = (finisher(self.settings, condition, seed) for seed in seeds)
        return {"people": [outcome(self.settings, session) for session in sessions]}

    def _at_shift(self, shift_deg: float) -> Json:
        """For each kind of learner and measure, a value or None for every schedule."""
        from yoked.tasks.plants.twins import train

        changes = {"conditions": ("far",), "far_shift_deg": shift_deg}
        settings = self.settings.model_copy(update=changes)
        sessions = [finisher(settings, "far", seed) for seed in range(PEOPLE_PER_SHIFT)]
        learners = {_PEOPLE: [outcome(settings, session) for session in sessions]}
        for twin in _TWINS:
            trained = train(settings, twin, sessions[:TWINS_PER_SHIFT])
            learners[twin_label(twin)] = [dict(each.summarise().measures) for each in trained]
        return {
            label: {measure: [row.get(measure) for row in rows] for measure in _PREDICTED}
            for label, rows in learners.items()
        }

    def _figure(self, measure: str, curves: Sequence[Curve]) -> Figure:
        shifted = [each for each in self.settings.conditions if each != "same"]
        return Figure(
            name=f"predicted-{measure}",
            title=f"{measure.capitalize()} as rule B moves away from rule A",
            caption=f"Means with 95% intervals, from {TWINS_PER_SHIFT} twins of each kind and "
            f"the included among {PEOPLE_PER_SHIFT} simulated people, at each shift. Twins that "
            "diverged are left out. Dashed lines mark this study's conditions.",
            spec=curve_chart(
                curves,
                x_title="Rule shift (degrees)",
                y_title=_PREDICTED[measure],
                colours=_COLOURS,
                x_domain=(0, 180),
                x_ticks=range(0, 181, 30),
                x_guides=[Guide(self.settings.rule_shift_deg(c), c.capitalize()) for c in shifted],
                points=True,
                width=440,
                height=230,
            ),
        )

    def _effects(self, included: Sequence[Json]) -> Iterator[Effect]:
        conditions = self.settings.conditions
        every = [group for each in conditions if (group := _group(included, "transfer", each))]
        if len(every) > 2:
            title = "Transfer by condition"
            yield Effect(name="transfer_anova", title=title, groups=every, contrast=None)
        for measure, higher, lower in _BY_CONDITION:
            first, second = (_group(included, measure, each) for each in (higher, lower))
            if first and second:
                yield Effect(
                    name=f"{measure}_{higher}_vs_{lower}",
                    title=f"{measure.capitalize()}, {higher.capitalize()} > {lower.capitalize()}",
                    groups=[first, second],
                    one_sided=True,
                )
        for measure in _BY_PROFILE:
            first, second = (_group(included, measure, "near", p) for p in ("lumper", "splitter"))
            if first and second:
                yield Effect(
                    name=f"{measure}_lumpers_vs_splitters",
                    title=f"{measure.replace('_', ' ').capitalize()}, lumpers against splitters",
                    groups=[first, second],
                )

    def _assumptions(self, people: Sequence[Json]) -> Iterator[tuple[str, str]]:
        yield (
            "People",
            f"Means and spreads come from {PEOPLE_PER_CONDITION:,} simulated people in each "
            "condition, who play this study's design. They are calibrated on the 202 people of "
            "Holton et al.'s first sample, at shifts of 0°, 30° and 180°. For any other design "
            "they are an extrapolation.",
        )
        chance, notes = (
            fmean(row["excluded"] == reason for row in people)
            for reason in ("at_chance", "took_notes")
        )
        yield (
            "Exclusions",
            f"Of those who finish, {chance:.0%} are at chance and {notes:.0%} took notes.",
        )
        for condition in self.settings.conditions:
            rows = [row for row in people if row["condition"] == condition]
            if known := [row["learned_b"] for row in rows if row.get("learned_b") is not None]:
                yield (
                    f"Rule B in {condition.capitalize()}",
                    f"{1 - fmean(known):.0%} of the included do not learn it. They are left out of "
                    "the tests of interference and of lumpers against splitters.",
                )


def _curves(measure: str, shifts: Sequence[Json]) -> list[Curve]:
    values = {label: [shift[label][measure] for shift in shifts] for label in _COLOURS}
    return [
        Curve(x=SHIFTS_DEG, values=np.array(rows, float).T, series=label)
        for label, rows in values.items()
    ]


def _group(
    included: Sequence[Json], measure: str, condition: str, profile: str = ""
) -> Group | None:
    """None if the design gives too few such people to say."""
    everyone = [row for row in included if row["condition"] == condition]
    members = [row for row in everyone if not profile or row["profile"] == profile]
    values = [row[measure] for row in members if row[measure] is not None]
    if len(values) < _FEWEST_FOR_A_SPREAD or not (sd := stdev(values)):
        return None
    return Group(condition=condition, mean=fmean(values), sd=sd, share=len(values) / len(everyone))
