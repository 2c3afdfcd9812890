"""What a sweep of designs has found: what each model predicts, and how well it is recovered."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import orjson
from sqlalchemy import Connection, Text, cast, select

from yoked.analysis.subjects import ALL_BASELINES
from yoked.db.tables.sweeps import sweep_steps
from yoked.lessons import Floats
from yoked.reports.models.verdict import ENOUGH_TO_TELL
from yoked.stats.prediction import Expected, error_of_mean, future_means, shares_first
from yoked.stats.samples import complete_cases, is_rounding_noise
from yoked.sweeps.designs.grid import CandidateDesign
from yoked.sweeps.designs.store import DesignSweep
from yoked.tasks.records import Json

SIZES = (5, 10, 15, 20, 25, 30, 40, 50, 60, 80, 100, 125, 150, 200)
"""Included people in each condition."""
FEWEST_TO_PREDICT, FEWEST_TO_RECOVER = 10, 5
LEAST_INCLUDED_SHARE = 0.25
# The first size to reach a mark, on the best of many designs, tends to reach it by luck.
_MARGIN_IN_ERRORS = 1.0


class Gap(NamedTuple):
    """Between what two models predict, in standard deviations of all the models' people."""

    size: float
    cell: str
    measure: str
    higher: str
    lower: str


@dataclass(frozen=True, eq=False)
class Tried:
    """One design, with the people who were simulated on it."""

    number: int
    design: CandidateDesign
    models: Sequence[str]
    people: Mapping[str, Sequence[Json]]
    """By cell, each person as every model plays them. One who is excluded is empty."""

    @property
    def rivals(self) -> list[str]:
        """Those that are fitted to each simulated person."""
        return [*self.models, *ALL_BASELINES]

    def included(self, model: str, cell: str) -> list[Json]:
        return [person[model] for person in self.people[cell] if person[model]]

    def included_share(self, models: Sequence[str]) -> float:
        everyone = [p[model] for own in self.people.values() for p in own for model in models]
        return sum(map(bool, everyone)) / max(len(everyone), 1)

    def values(self, model: str, cell: str, measure: str) -> Floats:
        return complete_cases([each["measures"][measure] for each in self.included(model, cell)])

    @cached_property
    def expected(self) -> dict[tuple[str, str, str], Expected]:
        """By measure, cell and model, wherever enough people have the measure."""
        return {
            (measure, cell, model): Expected.of(values)
            for measure in self.design.task.headlines()
            for cell in self.people
            for model in self.models
            if len(values := self.values(model, cell, measure)) >= FEWEST_TO_PREDICT
        }

    @cached_property
    def scores(self) -> dict[str, list[Floats]]:
        """By true model and cell, shaped (people, 1 + rivals, weights): validation, then scores.

        A model is missing if too few of its people are included.
        """
        found = {}
        for model in self.models:
            groups = [self.included(model, cell) for cell in self.people]
            learns = self.included_share([model]) >= LEAST_INCLUDED_SHARE
            if learns and min(map(len, groups)) >= FEWEST_TO_RECOVER:
                found[model] = [
                    np.array([[each["validation"], *each["scores"]] for each in own])
                    for own in groups
                ]
        return found

    def winners(
        self, true: str, people: int | Sequence[int], margin: float = 0
    ) -> dict[str, float]:
        """The chance that each rival comes first, with so many included in each cell.

        The true model's leads are first cut by `margin` of the simulation's standard errors.
        """
        counts = [people] * len(self.people) if isinstance(people, int) else people
        groups, at = self.scores[true], self.models.index(true)
        means = future_means(groups, counts)
        leads = [own[:, [1 + at]] - own[:, 1:] for own in groups]
        means[:, 1:] += margin * error_of_mean(leads, counts)
        # Each study chooses its own weight of the evidence, as a real comparison does.
        scores = means[np.arange(len(means)), 1:, means[:, 0].argmax(axis=1)]
        chances = shares_first(scores, at)
        return dict(zip(self.rivals, chances.tolist(), strict=True))

    def recovery(self, true: str, people: int | Sequence[int], margin: float = 0) -> float:
        return self.winners(true, people, margin)[true] if true in self.scores else 0.0

    def lead(self, cell: str) -> float | None:
        """Of the true model over the next best that learns, averaged over the true models."""
        leads = []
        for true, groups in self.scores.items() if len(self.models) > 1 else ():
            weight = np.concatenate(groups)[:, 0].sum(axis=0).argmax()
            own = groups[list(self.people).index(cell)]
            means = own[:, 1 : 1 + len(self.models), weight].mean(axis=0)
            leads.append(means[at := self.models.index(true)] - np.delete(means, at).max())
        return float(np.mean(leads)) if leads else None

    def gaps(self) -> Iterator[Gap]:
        """The widest for each measure and cell."""
        for measure, cell in dict.fromkeys(key[:2] for key in self.expected):
            own = {m: e for m in self.models if (e := self.expected.get((measure, cell, m)))}
            variance = float(np.mean([each.sd**2 for each in own.values()]))
            means = np.array([each.mean for each in own.values()])
            if len(own) > 1 and not is_rounding_noise(variance, means):
                lower, *_, higher = sorted(own, key=lambda model: own[model].mean)
                size = (own[higher].mean - own[lower].mean) / variance**0.5
                yield Gap(size, cell, measure, higher, lower)


class DesignRecovery(NamedTuple):
    tried: Tried
    people: int | None
    """The fewest in each cell with whom every model is recovered often enough, with a margin."""
    chance: float
    """For the model that is recovered least often: with so many and that margin, if any will do,
    or else at the study's targets."""
    hardest: str
    finishers: int
    """In all, with those who are expected to be excluded."""

    @property
    def hours(self) -> float:
        return self.finishers * self.tried.design.minutes / 60


@dataclass(frozen=True, eq=False)
class Findings:
    sweep: DesignSweep
    tried: Sequence[Tried]

    @cached_property
    def truths(self) -> list[str]:
        """The models that can do the task. Any other would be refuted by people's learning it."""
        models = self.sweep.definition.models
        return [model for model in models if any(model in each.scores for each in self.tried)]

    @cached_property
    def standings(self) -> list[DesignRecovery]:
        """Best first: by the participants' time that they need, or else by their recovery."""
        found = map(self._standing, self.tried) if self.truths else ()
        return sorted(found, key=lambda s: (s.hours if s.people else np.inf, -s.chance, s.hours))

    @property
    def untried(self) -> list[str]:
        return [model for model in self.sweep.definition.models if model not in self.truths]

    def hardest(
        self, tried: Tried, people: int | Sequence[int], margin: float = 0
    ) -> tuple[float, str]:
        return min((tried.recovery(model, people, margin), model) for model in self.truths)

    def _standing(self, tried: Tried) -> DesignRecovery:
        def suffices(people: int) -> bool:
            chances = (tried.recovery(model, people, _MARGIN_IN_ERRORS) for model in self.truths)
            return all(chance >= ENOUGH_TO_TELL for chance in chances)

        needed = next(filter(suffices, SIZES), None)
        counts = [needed or target for target in tried.design.targets.values()]
        finishers = round(sum(counts) / max(tried.included_share(self.truths), 0.01))
        chance, hardest = self.hardest(tried, counts, _MARGIN_IN_ERRORS if needed else 0)
        return DesignRecovery(tried, needed, chance, hardest, finishers)


def read_findings(connection: Connection, sweep: DesignSweep) -> Findings:
    steps = select(
        *sweep_steps.c["design", "person"], cast(sweep_steps.c.results, Text).label("text")
    ).where(sweep_steps.c.sweep_id == sweep.id, sweep_steps.c.results.is_not(None))
    cells = [design.cells for design in sweep.designs]
    people = [{cell: list[Json]() for cell in own} for own in cells]
    for step in connection.execute(steps.order_by(sweep_steps.c.person)):
        own = cells[step.design]
        people[step.design][own[step.person % len(own)]].append(orjson.loads(step.text))
    models = sweep.definition.models
    return Findings(
        sweep, [Tried(at + 1, own, models, people[at]) for at, own in enumerate(sweep.designs)]
    )
