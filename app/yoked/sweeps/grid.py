"""A sweep's grid: checked, laid out point by point, and cut into runs that make short jobs."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, product

from pydantic import ValidationError

from yoked.errors import FieldError, TooLargeError, YokedError
from yoked.tasks.columns import Model
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import TwinSpec
from yoked.tasks.sweeping import AnySweeper, Level

MOST_LEVELS = 40
MOST_POINTS = 4_096
MOST_TWINS = 1_000_000
MOST_HOURS = 2
MOST_JOB_SECONDS = 30

_JOB_SECONDS = 0.5
_MOST_POINTS_PER_RUN = 256


@dataclass(frozen=True, kw_only=True)
class Grid:
    sweeper: AnySweeper
    twin: TwinSpec
    levels: Mapping[str, Sequence[Level]]
    """Of every setting. The last changes fastest from point to point."""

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
    def points(self) -> list[Model]:
        return self.points_in(range(self.size))

    def points_in(self, run: range) -> list[Model]:
        model = self.sweeper.point_model
        combinations = islice(product(*self.levels.values()), run.start, run.stop)
        return [model(**dict(zip(self.levels, each, strict=True))) for each in combinations]

    def title(self, setting: str) -> str:
        return str(self.sweeper.point_model.model_fields[setting].title)

    def runs(self) -> Iterator[range]:
        """Neighbouring points that are trained together."""
        efforts = list(map(self.sweeper.effort, self.points))
        first, seconds = 0, 0.0
        for index, effort in enumerate(efforts):
            seconds += effort.seconds_each
            too_long = seconds > max(_JOB_SECONDS, effort.seconds_per_batch)
            full = too_long or index - first == _MOST_POINTS_PER_RUN
            if index > first and (full or effort.batch != efforts[first].batch):
                yield range(first, index)
                first, seconds = index, effort.seconds_each
        yield range(first, len(efforts))

    def sessions_per_job(self, run: range) -> int:
        fixed, each = self._seconds(run)
        return max(int(max(_JOB_SECONDS, fixed) / each), 1)

    def require_bearable(self, sessions: int) -> None:
        if (twins := self.size * sessions) > MOST_TWINS:
            raise TooLargeError(
                f"{self.size:,} points on {sessions:,} sessions make {twins:,} twins, and a sweep "
                f"may have {MOST_TWINS:,}. Give fewer values."
            )
        hours = 0.0
        for run in self.runs():
            fixed, each = self._seconds(run)
            if fixed + each > MOST_JOB_SECONDS:
                raise TooLargeError(
                    f"One of these twins would take about {fixed + each:.0f} s, and the limit is "
                    f"{MOST_JOB_SECONDS} s. Ask for fewer passes or a smaller network."
                )
            jobs = math.ceil(sessions / self.sessions_per_job(run))
            hours += (jobs * fixed + sessions * each) / 3600
        if hours > MOST_HOURS:
            raise TooLargeError(
                f"This would take one worker about {hours:.1f} hours, and a sweep may take "
                f"{MOST_HOURS}. Give fewer values, fewer passes or smaller networks."
            )

    def _seconds(self, run: range) -> tuple[float, float]:
        """For a job, and for each of its sessions."""
        efforts = list(map(self.sweeper.effort, self.points_in(run)))
        return efforts[0].seconds_per_batch, sum(effort.seconds_each for effort in efforts)


def sweeper_of(task: AnyTask) -> AnySweeper:
    if sweeper := task.sweeper():
        return sweeper
    raise YokedError(f"The {task.name} task does not offer sweeps.")


def make_grid(task: AnyTask, *, twin: str | None, levels: Mapping[str, Sequence[Level]]) -> Grid:
    """`twin` is a twin's key or name. A setting without levels keeps that twin's value."""
    sweeper = sweeper_of(task)
    spec = _find_twin(sweeper, twin)
    own = sweeper.point_of(spec).model_dump()
    checked, problems = {name: [value] for name, value in own.items()}, {}
    for name, given in levels.items():
        if name not in own:
            problems[name] = f"No such setting can be swept. Choose from: {', '.join(own)}."
        elif len(given) > MOST_LEVELS:
            problems[name] = f"Give at most {MOST_LEVELS} values."
        elif given:
            try:
                points = [sweeper.point_model(**own | {name: level}) for level in given]
                checked[name] = sorted({getattr(point, name) for point in points})
            except ValidationError as error:
                first = error.errors()[0]
                problems[name] = f"{first['input']!r:.40} will not do. {first['msg']}."
    if problems:
        raise FieldError(problems)
    grid = Grid(sweeper=sweeper, twin=spec, levels=checked)
    if grid.size > MOST_POINTS:
        raise TooLargeError(
            f"This grid has {grid.size:,} points, and a sweep may have {MOST_POINTS:,}. "
            "Give fewer values."
        )
    return grid


def split_levels(text: str) -> list[str]:
    return text.replace(",", " ").split()


def level_text(level: Level) -> str:
    return f"{level:.12g}" if isinstance(level, float) else str(level)


def _find_twin(sweeper: AnySweeper, wanted: str | None) -> TwinSpec:
    for twin in sweeper.twins():
        if wanted in (None, twin.key, twin.name):
            return twin
    keys = ", ".join(twin.key for twin in sweeper.twins())
    raise FieldError({"twin": f"A sweep can start from: {keys}."})
