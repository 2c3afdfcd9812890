"""What a study can expect: its twins' predictions, and its tests' effects on simulated people."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import repeat
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from yoked.analysis.failures import gist
from yoked.analysis.players import finisher
from yoked.analysis.sandbox import contained
from yoked.analysis.settings import schema_for, steps_of
from yoked.analysis.speed import batching_for, speed_of
from yoked.analysis.training import train_points
from yoked.errors import YokedError
from yoked.models.registry import find_model
from yoked.printing import capitalised
from yoked.stats.power import AssumedEffect, Group
from yoked.stats.samples import complete_cases, mean_with_margin
from yoked.tasks.charts import HUMAN_COLOUR, MEANS_KEY, Curve, Sample, curve_chart, means_chart
from yoked.tasks.cohorts import Cohort, is_companion, measure_limits, title_without
from yoked.tasks.factors import cells_of
from yoked.tasks.panels import Figure, Table
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Json, Scalar, SessionData, Summary
from yoked.tasks.twins import Twin

MOST_STEP_SECONDS = 60

_PEOPLE = "Simulated people"
_PEOPLE_PER_STEP = 100
_PEOPLE_PER_LEVEL = 80
_FEWEST_FOR_A_SPREAD = 10


@dataclass(frozen=True, kw_only=True)
class Forecast:
    predictions: Sequence[Figure]
    predicted_means: Sequence[Table]
    effects: Sequence[AssumedEffect]
    """The main tests, as people are expected to meet them."""
    included_share: float
    """Of those who finish."""
    assumptions: Sequence[tuple[str, str]]
    """Each with a word or two that name it."""


class _Point(NamedTuple):
    """The learners of one point of a figure."""

    task: AnyTask
    condition: str
    level: float | None
    twin: Twin | None


class Planner:
    def __init__(self, task: AnyTask, twins: Sequence[Twin]) -> None:
        task.require_schedule()
        self.task, self.outlook, axis = task, task.outlook(), task.outlook().axis
        self.twins = list(filter(is_companion, twins))
        self.measures = self.outlook.measures or list(task.headlines())
        # A setting of the twins makes no difference to people.
        learners = [*self.twins] if axis and axis.setting else [None, *self.twins]
        designs = (
            {level: axis.design(level) if axis.design else task for level in axis.levels}
            if axis
            else {None: task}
        )
        self.cells = [
            _Point(design, condition, level, learner)
            for level, design in designs.items()
            for condition in design.conditions()
            for learner in learners
        ]

    def steps(self) -> list[Callable[[], Json]]:
        """The simulations, in short pieces. Each gives the same result every time."""
        draws = range(self.outlook.people)
        return [
            *(partial(self._predict, cell) for cell in self.cells),
            *(
                partial(self._people, self.task, condition, draws[first : first + _PEOPLE_PER_STEP])
                for condition in self.task.conditions()
                for first in draws[::_PEOPLE_PER_STEP]
            ),
        ]

    def forecast(self, results: Sequence[Json]) -> Forecast:
        """From the result of each step, in order. It trains nothing."""
        found = list(zip(self.cells, results, strict=False))
        lost = {c.twin.label: each["problem"] for c, each in found if c.twin and "problem" in each}
        found = [
            (cell, each) for cell, each in found if not (cell.twin and cell.twin.label in lost)
        ]
        people = [row for result in results[len(self.cells) :] for row in result["people"]]
        included = [(row["condition"], Summary(row)) for row in people if not row["excluded"]]
        drawn = [self._drawn(measure, found) for measure in self.measures if found]
        cohort, effects = Cohort(self.task, None, included), self.outlook.effects
        return Forecast(
            predictions=[figure for figure, _ in drawn],
            predicted_means=[table for _, table in drawn],
            effects=list(self._effects(cohort)) if effects is None else effects,
            included_share=len(included) / len(people),
            assumptions=[*self._assumptions(people, cohort), *lost.items()],
        )

    def _people(self, task: AnyTask, condition: str, draws: range) -> Json:
        """The conditions share their random seeds, so they differ by design and not by luck."""
        cell = cells_of(task)[condition]
        subgroups = (measure for _, measure in task.subgroups.values())
        kept = {*self.measures, *subgroups, *(each.measure for each in task.contrasts())}
        rows: list[Json] = []
        for session in (_finisher(task, condition, seed) for seed in draws):
            rows.append({"condition": condition, "excluded": cell.task.exclusion(session)})
            if not rows[-1]["excluded"]:
                measures = task.counted(cell.task.summarise(session).measures)
                rows[-1] |= {name: measures.get(name) for name in sorted(kept)}
        return {"people": rows}

    def _predict(self, cell: _Point) -> Json:
        """A list of values for each measure, or the problem with a twin."""
        task, condition, level, twin = cell
        if twin is None:
            people = self._people(task, condition, range(_PEOPLE_PER_LEVEL))["people"]
            return {name: [row.get(name) for row in people] for name in self.measures}
        axis, count = self.outlook.axis, self.outlook.schedules
        changes = {axis.setting: level} if axis and axis.setting else {}
        try:
            source = find_model(twin.model)
            settings = vars(schema_for(task, twin.model)(**{**twin.settings, **changes}))
            speed = speed_of(task, source, twin, settings)
            if (seconds := speed.seconds(steps_of(task, settings), 1, count)) > MOST_STEP_SECONDS:
                points = sum(each.twin is twin for each in self.cells)
                raise YokedError(f"It would take about {points * seconds / 60:,.0f} minutes.")
            sessions = [_finisher(task, condition, seed) for seed in range(count)]
            work = contained(source, train_points, subject=twin.recipe, seconds=3 * seconds)
            batching = batching_for(speed, count, 0)
            swept = work(task, source, twin, sessions, [(changes, twin.stream)], batching)
        except (YokedError, ValueError) as error:
            return {"problem": f"This twin is left out of the predictions. {gist(str(error))}"}
        columns = np.concatenate([each.measures for each in swept]).round(4).T.tolist()
        values = dict(zip(task.headlines(), columns, strict=True))
        return {name: [v if v == v else None for v in values[name]] for name in self.measures}

    def _drawn(self, measure: str, found: Sequence[tuple[_Point, Json]]) -> tuple[Figure, Table]:
        axis, title = self.outlook.axis, self.task.headlines()[measure]
        limits = measure_limits(self.task, measure)
        lines: dict[tuple[str, str], list[Any]] = {}
        for cell, result in found:
            line = (cell.twin.label if cell.twin else _PEOPLE, capitalised(cell.condition))
            lines.setdefault(line, []).append(result[measure])
        values = {line: np.array(rows, np.float64).T for line, rows in lines.items()}
        colours = {_PEOPLE: HUMAN_COLOUR} | {twin.label: twin.colour for twin in self.twins}
        apart = len({condition for _, condition in values}) > 1
        caption = f"Each point has {self.outlook.schedules} twins, less any that diverged."
        if axis is None:
            samples = [
                Sample(values=v[:, 0], group=c, series=who, facet=who, limits=limits)
                for (who, c), v in values.items()
            ]
            spec, caption = (
                means_chart(samples, y_title=title, colours=colours),
                f"{caption} {MEANS_KEY}",
            )
        else:
            # Conditions are what is being compared, so where there are several they share a frame.
            curves = [
                Curve(
                    x=axis.levels,
                    values=v,
                    series=c if apart else who,
                    facet=who * apart,
                    limits=limits,
                )
                for (who, c), v in values.items()
            ]
            spec = curve_chart(
                curves,
                x_title=axis.title,
                y_title=title,
                colours=None if apart else colours,
                x_domain=(axis.levels[0], axis.levels[-1]),
                x_guides=axis.guides,
                points=True,
                width=220 if apart else 440,
                height=220,
            )
            caption += " Bands are 95% intervals." + " Dashed lines mark this study." * bool(
                axis.guides
            )
        rows: list[list[Scalar]] = []
        for (who, condition), own in values.items():
            means, _, counts = mean_with_margin(own)
            shown = (float(mean) if n else None for mean, n in zip(means, counts, strict=True))
            rows.append([f"{who}, {condition}" if apart else who, *shown])
        header = ["Learner", *([f"{level:g}" for level in axis.levels] if axis else ["Mean"])]
        heading = f"{title}, by {axis.title[0].lower() + axis.title[1:] if axis else 'condition'}"
        name = f"predicted-{measure.replace('_', '-')}"
        figure = Figure(name=name, title=heading, caption=caption, spec=spec)
        return figure, Table(name=measure, title=heading, header=header, rows=rows, folded=True)

    def _effects(self, people: Cohort) -> Iterator[AssumedEffect]:
        """Not those for which the design gives too few people to say."""
        for each in self.task.contrasts():
            groups = []
            for name, levels in zip(each.groups, each.crossing or repeat(()), strict=False):
                values = complete_cases(people.values(each.measure, name))
                condition = self.task.subgroups.get(name, (name,))[0]
                if len(values) >= _FEWEST_FOR_A_SPREAD and (sd := float(values.std(ddof=1))):
                    share = len(values) / len(people.groups[condition])
                    groups.append(
                        Group(
                            condition=condition,
                            mean=fmean(values),
                            sd=sd,
                            share=share,
                            levels=levels,
                        )
                    )
            title = title_without(each, [group.levels for group in groups])
            effect = AssumedEffect(name=each.name, title=capitalised(title), groups=groups)
            if each.crossing:
                yield replace(effect, contrast=None, factors=each.effect)
            elif each.alternative and len(groups) == 2:
                contrast = (-1, 1) if each.alternative == "less" else (1, -1)
                yield replace(effect, contrast=contrast, one_sided=each.alternative != "two-sided")
            elif len(groups) > 2:
                yield replace(effect, contrast=None)

    def _assumptions(self, people: Sequence[Json], included: Cohort) -> Iterator[tuple[str, str]]:
        played = f"{self.outlook.people:,} simulated people in each condition"
        origin = f"Means and spreads come from {played}, who play this study's design. "
        yield "People", origin * (self.outlook.effects is None) + self.outlook.about_people
        shares = [
            f"{reason.replace('_', ' ')} {fmean(row['excluded'] == reason for row in people):.0%}"
            for reason in self.task.exclusion_reasons
        ]
        if shares:
            yield "Exclusions", f"The shares excluded, among {played}: {', '.join(shares)}."
        parts = {}
        for each in self.task.contrasts() if self.outlook.effects is None else ():
            for name in each.groups:
                condition = self.task.subgroups.get(name, (name,))[0]
                count, whole = included.count(each.measure, name), included.groups.get(condition)
                if whole and 0 < count < len(whole):
                    who = each.measure.replace("_", " ") if name == condition else name
                    share = f"{count / len(whole):.0%} of {capitalised(condition)}"
                    parts[who, condition] = f"{who}, {share}"
        if listed := "; ".join(parts.values()):
            yield "Who is tested", f"Some tests take a share of the included: {listed}."


def _finisher(task: AnyTask, condition: str, seed: int) -> SessionData:
    cell = cells_of(task)[condition]
    settings = cell.task.settings.model_dump_json()
    return replace(_kept_finisher(type(cell.task), settings, cell.condition, seed), arm=cell.arm)


@lru_cache(maxsize=256)
def _kept_finisher(kind: type[AnyTask], settings: str, condition: str, seed: int) -> SessionData:
    """Kept, since every twin is trained on the same schedules."""
    return finisher(kind(kind.settings_model.model_validate_json(settings)), condition, seed)
