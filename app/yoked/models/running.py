"""Starts a population of any model, and takes it through stages of lessons."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from yoked.lessons import Floats, Layout, Lessons, Mask, Probes, Run, Stage, Trace
from yoked.models.contract import Setting, construct, is_torch_module
from yoked.models.plain import PlainPopulation, as_batch
from yoked.models.population import Population, Starts, Taught

Point = Mapping[str, Setting]
"""A value for each of a model's parameters."""
LANES = 256
"""How many members of a torch module are trained in one batch."""
Batching = Literal["eager", "compiled"] | None
"""For a torch module. Batches agree with its plain loop to within rounding. Compiling them takes
some seconds, so it pays only for long work."""


def start(
    model: type, layout: Layout, points: Sequence[Point], starts: Starts, batching: Batching = None
) -> Population:
    """The points may differ only in decimal parameters."""
    if is_torch_module(model):
        from yoked.models.torch_batch import start_modules

        return start_modules(model, layout, points, starts, batching)
    if issubclass(model, Population):
        population: Population = construct(model, layout=layout, starts=starts, **as_batch(points))
        return population
    return PlainPopulation(model, layout, points, starts)


class Curriculum(NamedTuple):
    """What one population is to go through."""

    lessons: Lessons
    stages: Sequence[Stage]
    probes: Probes | None = None


def go_through(populations: Sequence[Population], courses: Sequence[Curriculum]) -> list[Run]:
    """Several courses must have stages of the same shapes, as whole sessions of one design do."""
    anchored = populations[0].anchored
    traces: list[list[Trace]] = [[] for _ in courses]
    hidden: list[list[Floats]] = [[] for _ in courses]
    for stages in zip(*(course.stages for course in courses), strict=True):
        parts = [course.lessons[stage.rows] for course, stage in zip(courses, stages, strict=True)]
        given = list(map(_from_anchors, parts)) if anchored else parts
        taught = []
        for stretch in zip(*map(_stretches, given, stages), strict=True):
            if stretch[0].recorded.size:
                pieces = [(each.lessons, each.recorded) for each in stretch]
                taught.append(populations[0].teach_together(populations, pieces))
            for population, course, stage, seen in zip(
                populations, courses, stages, hidden, strict=True
            ):
                if stretch[0].ends_in_look and (probes := stage.probes or course.probes):
                    activity = population.hidden(probes)
                    seen += [] if activity is None else [activity]
        for own, lessons, stage, *pieces_taught in zip(traces, parts, stages, *taught, strict=True):
            own.append(_trace(lessons, stage, pieces_taught, anchored=anchored))
    return [
        Run(
            lessons=course.lessons, stages=course.stages, traces=own, hidden=seen, anchored=anchored
        )
        for course, own, seen in zip(courses, traces, hidden, strict=True)
    ]


def go_once(population: Population, lessons: Lessons) -> Floats:
    """The outputs of one plain pass, without the bookkeeping that would cost more than a trial."""
    once, layout = np.ones((1, len(lessons)), np.bool_), lessons.layout
    if not population.anchored or np.isnan(lessons.anchors).all():
        return population.teach(lessons, once)[0]
    outputs, _ = population.teach(_from_anchors(lessons), once)
    return _moved(layout, outputs, _offsets(layout, lessons.anchors))


class InTurn:
    """Takes populations of one model each once through its own rows of the same lessons.

    It gives what `go_through` would, but does the work around the teaching once for them all.
    """

    def __init__(self, lessons: Lessons) -> None:
        self._lessons, self._given, self._anchored = lessons, lessons, False
        self._rows: list[int] = []
        self._outputs: list[Floats] = []

    def teach(self, population: Population, start: int, stop: int) -> slice:
        """Gives the place of those lessons in the run."""
        if population.anchored and not self._anchored:
            self._given, self._anchored = _from_anchors(self._lessons), True
        if count := stop - start:
            once = np.ones((1, count), np.bool_)
            self._outputs.append(population.teach(self._given[start:stop], once)[0])
            self._rows += range(start, stop)
        return slice(len(self._rows) - count, len(self._rows))

    def run(self) -> Run | None:
        """All that has been taught, as if to one population. It has no losses."""
        if not self._rows:
            return None
        lessons, anchored = self._lessons[np.array(self._rows)], self._anchored
        stage = Stage(slice(None), np.ones((1, len(lessons)), np.bool_))
        taught = np.concatenate(self._outputs, axis=1), np.full((1, 1), np.nan)
        trace = _trace(lessons, stage, [taught], anchored=anchored)
        return Run(lessons=lessons, stages=[stage], traces=[trace], hidden=[], anchored=anchored)


def has_run_away(population: Population, run: Run) -> Mask:
    totals = sum(trace.answers.sum(axis=1) for trace in run.traces)
    return np.asarray(population.diverged() | ~np.isfinite(totals))


def answers_of(layout: Layout, outputs: Floats) -> Floats:
    """The answer that each row of outputs favours, and NaN if they are not all finite."""
    if layout.kind == "angle" and outputs.dtype == np.float32:
        from yoked.models.kernels.directions import directions

        return directions(outputs)
    with np.errstate(invalid="ignore"):
        spoiled = 0 * (outputs @ np.ones(layout.size))
    if layout.kind == "angle":
        return np.asarray(np.arctan2(outputs[..., 1], outputs[..., 0]) + spoiled)
    favoured = outputs.argmax(axis=-1) if layout.kind == "choice" else outputs[..., 0]
    return np.asarray(favoured + spoiled)


class _Stretch(NamedTuple):
    lessons: Lessons
    recorded: Mask
    ends_in_look: bool


def _stretches(lessons: Lessons, stage: Stage) -> Iterator[_Stretch]:
    """The stage, cut wherever the hidden layer is looked at."""
    steps = stage.recorded.size
    for at, (first, last) in enumerate(pairwise([0, *stage.looks, steps])):
        look = at < len(stage.looks)
        if last - first == steps:
            yield _Stretch(lessons, stage.recorded, look)
        elif look or last > first:
            rows = np.arange(first, last) % len(lessons)
            yield _Stretch(lessons[rows], stage.recorded.reshape(1, -1)[:, first:last], look)


def _trace(lessons: Lessons, stage: Stage, pieces: Sequence[Taught], *, anchored: bool) -> Trace:
    outputs, loss = pieces[0]
    if len(pieces) > 1:
        outputs = np.concatenate([each for each, _ in pieces], axis=1)
        loss = np.full((len(outputs), len(stage.recorded)), np.nan)
    if anchored:
        anchors = lessons.anchors[np.nonzero(stage.recorded)[1]]
        outputs = _moved(lessons.layout, outputs, _offsets(lessons.layout, anchors))
    return Trace(outputs, answers_of(lessons.layout, outputs), loss)


def _from_anchors(lessons: Lessons) -> Lessons:
    offsets = _offsets(lessons.layout, lessons.anchors)
    targets = _moved(lessons.layout, lessons.targets, -offsets).astype(np.float32)
    return replace(lessons, targets=targets, responses=lessons.responses - offsets)


def _offsets(layout: Layout, anchors: Floats) -> Floats:
    """A model that knows nothing thereby answers with the anchor, or anywhere for an angle."""
    return np.where(np.isnan(anchors), 0, anchors - layout.neutral)


def _moved(layout: Layout, outputs: Floats, offsets: Floats) -> Floats:
    if layout.kind != "angle":
        return outputs + offsets[:, None]
    cosine, sine, x, y = np.cos(offsets), np.sin(offsets), outputs[..., 0], outputs[..., 1]
    return np.stack([x * cosine - y * sine, x * sine + y * cosine], axis=-1)
