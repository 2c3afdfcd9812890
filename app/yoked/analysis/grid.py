"""A sweep's grid: checked, laid out point by point, and cut into runs that make short pieces."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, islice, product
from typing import Any, Self

import numpy as np
from pydantic import ValidationError

from yoked.analysis.sandbox import contained
from yoked.analysis.settings import (
    MOST_TWIN_SECONDS,
    Speed,
    about_setting,
    description_of,
    library_speed,
    schema_for,
    steps_of,
)
from yoked.analysis.speed import batching_for, speed_of
from yoked.analysis.training import Swept, train_points
from yoked.errors import FieldError, TooLargeError
from yoked.models.contract import Setting
from yoked.models.registry import find_model
from yoked.models.running import LANES, Batching
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import SessionData
from yoked.tasks.twins import Twin

MOST_LEVELS = 40
MOST_POINTS = 4_096
MOST_TWINS = 1_000_000
MOST_HOURS = 2

_JOB_SECONDS = 0.5
_MOST_SESSIONS_PER_JOB = 32
_COMPILING_SECONDS = 120

Levels = Mapping[str, Sequence[Setting]]
Point = dict[str, Setting]


@dataclass(frozen=True, kw_only=True)
class Grid:
    """It is stored whole with its sweep, which can then be read though the model has gone."""

    twin: Twin
    """With all its settings written out."""
    levels: Levels
    """Of every setting. The last changes fastest from point to point."""
    about: Mapping[str, tuple[str, str]]
    """Each setting's title and description."""
    siblings: Sequence[Twin] = ()
    """The study's other twins of this model. A point with one's settings has its random start."""
    timed: Speed | None = None
    """For a lab's model."""
    batching: Batching = None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.levels.values()))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def varied(self) -> list[str]:
        return [name for name, levels in self.levels.items() if len(levels) > 1]

    @cached_property
    def points(self) -> list[Point]:
        return self.points_in(range(self.size))

    def points_in(self, run: range) -> list[Point]:
        combinations = islice(product(*self.levels.values()), run.start, run.stop)
        return [dict(zip(self.levels, each, strict=True)) for each in combinations]

    def title(self, setting: str) -> str:
        return self.about[setting][0]

    def runs(self, task: AnyTask) -> Iterator[range]:
        """Neighbouring points that differ only in decimals, and are trained together."""
        first = 0
        for _, group in groupby(
            self.points, lambda p: [v for v in p.values() if type(v) is not float]
        ):
            alike = list(group)
            size = LANES
            while (
                size > 1
                and not self.batching
                and self._seconds(task, alike[0], size) > self._job_seconds(task, alike[0])
            ):
                size //= 2
            end = first + len(alike)
            yield from (range(at, min(at + size, end)) for at in range(first, end, size))
            first = end

    def sessions_per_job(self, task: AnyTask, run: range) -> int:
        if self.batching:
            return max(LANES // len(run), 1)
        seconds = self._seconds(task, self.points_in(run[:1])[0], len(run))
        return min(max(int(_JOB_SECONDS / seconds), 1), _MOST_SESSIONS_PER_JOB)

    def sized_for(self, task: AnyTask, sessions: int) -> Self:
        """Ready to be run on so many sessions. Raises if that is past a limit."""
        if (twins := self.size * sessions) > MOST_TWINS:
            raise TooLargeError(
                f"{self.size:,} points on {sessions:,} sessions make {twins:,} twins, and a sweep "
                f"may have {MOST_TWINS:,}. Give fewer values."
            )
        grid, source = self, find_model(self.twin.model)
        if not source.is_ours:
            speed = speed_of(task, source, self.twin, self.points[0], self.points[-1])
            seconds = speed.seconds(steps_of(task, self.points[-1]), self.size, sessions)
            grid = replace(self, timed=speed, batching=batching_for(speed, twins, seconds))
        runs = [(self.points[run.start], len(run)) for run in grid.runs(task)]
        if (longest := max(grid._seconds(task, point, 1) for point, _ in runs)) > MOST_TWIN_SECONDS:
            raise TooLargeError(
                f"One of these twins would take about {longest:.0f} s, and the limit is "
                f"{MOST_TWIN_SECONDS} s. Ask for fewer passes or a smaller network."
            )
        if (hours := sum(grid._seconds(task, *run, sessions) for run in runs) / 3600) > MOST_HOURS:
            raise TooLargeError(
                f"This would take one worker about {hours:.1f} hours, and a sweep may take "
                f"{MOST_HOURS}. Give fewer values, fewer passes or smaller networks."
            )
        return grid

    def train(self, task: AnyTask, sessions: Sequence[SessionData], run: range) -> list[Swept]:
        """Raises `ModelError`."""
        points, source = self.points_in(run), find_model(self.twin.model)
        owners = (self.twin, *self.siblings)
        streams = [next((t for t in owners if t.settings == p), self.twin).stream for p in points]
        allowance = 3 * self._seconds(task, points[0], len(run), len(sessions))
        allowance += _COMPILING_SECONDS * (self.batching == "compiled")
        work = contained(source, train_points, subject=self.twin.recipe, seconds=allowance)
        pairs = list(zip(points, streams, strict=True))
        return work(task, source, self.twin, sessions, pairs, self.batching)

    def _seconds(self, task: AnyTask, point: Point, points: int, sessions: int = 1) -> float:
        speed = self.timed or library_speed(task, find_model(self.twin.model), point)
        return speed.seconds(steps_of(task, point), points, sessions)

    def _job_seconds(self, task: AnyTask, point: Point) -> float:
        return max(_JOB_SECONDS, 2 * self._seconds(task, point, 1))


def sweepable(task: AnyTask, twins: Sequence[Twin]) -> list[Twin]:
    """The usual one first."""
    usual = task.suggested_sweep[0]
    return sorted((twin for twin in twins if not twin.fitted), key=lambda twin: twin.name != usual)


def make_grid(
    task: AnyTask, twins: Sequence[Twin], *, twin: str | None, levels: Levels | None
) -> Grid:
    """`twin` is a key or a name. A setting without levels keeps that twin's value.

    Without any `levels`, the grid is the suggested one.
    """
    chosen = _find_twin(sweepable(task, twins), twin)
    schema = schema_for(task, chosen.model)

    def in_full(each: Twin, **changes: Any) -> Twin:
        return replace(each, settings=vars(schema(**{**each.settings, **changes})))

    try:
        own = in_full(chosen)
    except ValidationError as error:
        raise FieldError(
            {"twin": f"Its settings need mending. {FieldError.from_validation(error)}"}
        ) from None
    # Points that differ only in decimals are trained together, so those come last.
    names = sorted(own.settings, key=lambda name: isinstance(own.settings[name], float))
    checked, problems = {name: [own.settings[name]] for name in names}, {}
    for name, given in (_suggested(task, own) if levels is None else levels).items():
        if name not in names:
            problems[name] = f"No such setting can be swept. Choose from: {', '.join(names)}."
        elif len(given) > MOST_LEVELS:
            problems[name] = f"Give at most {MOST_LEVELS} values."
        elif given:
            try:
                checked[name] = sorted({in_full(own, **{name: v}).settings[name] for v in given})
            except ValidationError as error:
                first = error.errors()[0]
                problems[name] = f"{first['input']!r:.40} will not do. {first['msg']}."
    if problems:
        raise FieldError(problems)
    kin = (t for t in twins if t.model == own.model and not (t.fitted or t.added or t is chosen))
    grid = Grid(
        twin=own,
        levels=checked,
        about={name: about_setting(name, schema.model_fields[name]) for name in names},
        siblings=list(map(in_full, kin)) if find_model(own.model).is_ours else [],
    )
    if grid.size > MOST_POINTS:
        raise TooLargeError(
            f"This grid has {grid.size:,} points, and a sweep may have {MOST_POINTS:,}. "
            "Give fewer values."
        )
    return grid


def _suggested(task: AnyTask, twin: Twin) -> Levels:
    """The task's grid if it is for this model, or else a spread of the model's first parameter."""
    usual, levels = task.suggested_sweep
    if any(each.name == usual and each.model == twin.model for each in task.default_twins):
        return levels
    for parameter in description_of(find_model(twin.model)).parameters:
        if span := parameter.fitted_range:
            return {parameter.name: [float(f"{v:.3g}") for v in span.at(np.linspace(0, 1, 7))]}
    return {}


def split_levels(text: str) -> list[str]:
    return text.replace(",", " ").split()


def level_text(level: Setting) -> str:
    return f"{level:.12g}" if isinstance(level, float) else str(level)


def _find_twin(twins: Sequence[Twin], wanted: str | None) -> Twin:
    for twin in twins:
        if wanted in (None, twin.key, twin.name):
            return twin
    raise FieldError({"twin": f"A sweep can start from: {', '.join(t.key for t in twins)}."})
