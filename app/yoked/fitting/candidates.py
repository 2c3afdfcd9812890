"""A model made ready for fitting, and a person made ready to be fitted."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from yoked.errors import YokedError
from yoked.fitting.readouts import Aims, Ask, Readout
from yoked.fitting.samples import spread
from yoked.lessons import Floats, Indices, Layout, Lessons, Mask
from yoked.models.contract import Range, Setting, describe, is_torch_module
from yoked.models.population import Population, Starts
from yoked.models.running import LANES, Batching, Point, go_once, start

_MOST_MEMBERS, _FEWEST_MEMBERS, _UNBATCHED_MEMBERS = 256, 32, 64
_LESSON_SECONDS = 5e-5
"""What all the members of one of the library's models may take for a lesson."""


@dataclass(frozen=True, kw_only=True)
class Subject:
    """One person's lessons so far, and how they are to be scored."""

    lessons: Lessons
    held_out: Mask
    practised: Mask
    """People guess far more at first, so earlier lessons have readout settings of their own."""
    readout: Readout

    @cached_property
    def groups(self) -> Indices:
        """Lessons of one group share the readout's settings."""
        return 2 * self.lessons.question + self.practised

    @cached_property
    def shown(self) -> Lessons:
        """What a model or a readout may be given: no held-out response."""
        hidden = np.where(self.held_out, np.nan, self.lessons.responses)
        return replace(self.lessons, responses=hidden)

    def first(self, lessons: int) -> Self:
        held_out, practised = self.held_out[:lessons], self.practised[:lessons]
        return replace(self, lessons=self.lessons[:lessons], held_out=held_out, practised=practised)

    def answering(self, responses: Floats) -> Self:
        return replace(self, lessons=replace(self.lessons, responses=responses))

    def aims(self, ask: Ask, since: int = 0, *, anchored: bool | Mask) -> Aims:
        return self.readout.aims(ask, self.shown, since, anchored=anchored)

    def aims_and_outputs(self, ask: Ask, *, anchored: bool) -> tuple[Aims, Floats]:
        """The outputs are for the lessons as the readout asks them, which may be more than once."""
        outputs = []

        def ask_and_keep(lessons: Lessons) -> Floats:
            outputs.append(ask(lessons))
            return outputs[-1]

        return self.aims(ask_and_keep, anchored=anchored), outputs[0]


def asking(population: Population) -> Ask:
    def ask(lessons: Lessons) -> Floats:
        outputs = go_once(population, lessons)
        # A member that has diverged counts as guessing, but a model with no others has a fault.
        suspect = len(outputs) > 1 and not np.isfinite(outputs[0]).all()
        if suspect and not np.isfinite(outputs).all(axis=(1, 2)).any():
            raise YokedError(
                "The model predicted NaN or infinity at every setting. A target or a response is "
                "NaN wherever there was none."
            )
        return outputs

    return ask


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A model at a fixed sample of its parameters. The sample is the same for every person."""

    model: type
    layout: Layout
    ranges: Mapping[str, Range]
    points: Sequence[Point]
    starts: int = 1
    """The random starts of each point, over which an answer's density is averaged."""

    @classmethod
    def of(cls, model: type, layout: Layout, **fixed: Setting) -> Self:
        parameters = describe(model).parameters
        ranges = {p.name: p.fitted_range for p in parameters if p.fitted_range}
        usual = {each.name: each.default for each in parameters} | fixed
        values = spread(ranges, count := _sample_size(model, layout, usual))
        for each in parameters:
            if each.range and each.name in values:
                values[each.name] = values[each.name].clip(each.range.low, each.range.high)
        points = [usual | {n: float(own[at]) for n, own in values.items()} for at in range(count)]
        return cls(model=model, layout=layout, ranges=ranges, points=points)

    def values(self, name: str) -> Floats:
        return np.array([point[name] for point in self.points])

    @property
    def hears_answers(self) -> bool:
        """Whether it is handed the person's answers, as a plain class is."""
        plain = not is_torch_module(self.model) and not issubclass(self.model, Population)
        return plain or getattr(self.model, "hears_answers", False)

    @property
    def anchored(self) -> bool:
        return self._untrained.anchored

    def start(self) -> Population:
        return deepcopy(self._untrained)

    def start_some(self, members: Sequence[int]) -> Population:
        starts, points = (
            Starts([(at * self.starts,) for at in members]),
            [self.points[at] for at in members],
        )
        return start(self.model, self.layout, points, starts, "eager" if points[1:] else None)

    @cached_property
    def coarse(self) -> Self:
        """With the first quarter of the points, which are spread as evenly as all are."""
        return replace(self, points=self.points[: max(len(self.points) // 4, _FEWEST_MEMBERS // 2)])

    @cached_property
    def _untrained(self) -> Population:
        members = [point for point in self.points for _ in range(self.starts)]
        batching: Batching = "compiled" if len(members) >= LANES else "eager"
        starts = Starts([(member,) for member in range(len(members))])
        return start(self.model, self.layout, members, starts, batching)


def _sample_size(model: type, layout: Layout, point: Point) -> int:
    """It depends on no timing, so that a fit is the same on any machine."""
    if getattr(model, "is_baseline", False):
        return 1
    if not (cost := getattr(model, "step_seconds", None)):
        batched = is_torch_module(model) or getattr(model, "batched", False)
        return _MOST_MEMBERS if batched else _UNBATCHED_MEMBERS
    affordable = 2 ** int(np.log2(_LESSON_SECONDS / cost(layout, point)) // 1)
    return int(np.clip(affordable, _FEWEST_MEMBERS, _MOST_MEMBERS))
