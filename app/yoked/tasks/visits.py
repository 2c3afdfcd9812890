"""A session's visits. Each phase that has `wait_hours` begins a new one."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from statistics import fmean

import numpy as np
import polars as pl

from yoked.lessons import Lessons
from yoked.tasks.protocol import AnyTask

WAITED = "waited_hours"


@dataclass(frozen=True, kw_only=True)
class Visit:
    start: int
    stop: int
    wait_hours: tuple[float, float] | None
    """Before it. The first has none."""
    minutes: int
    """About how long its trials take."""


@lru_cache(maxsize=512)
def visits_of(task: AnyTask) -> tuple[Visit, ...]:
    """For one arm."""
    phases, edges = task.phases(), [0, *task.phase_ends()]
    firsts = [at for at, phase in enumerate(phases) if phase.wait_hours or not at]
    if len(firsts) == 1:
        return (Visit(start=0, stop=edges[-1], wait_hours=None, minutes=task.minutes()),)
    seconds = [phase.trials * task.seconds_per_trial(phase.name) for phase in phases]
    return tuple(
        Visit(
            start=edges[first],
            stop=edges[last],
            wait_hours=phases[first].wait_hours,
            minutes=math.ceil(sum(seconds[first:last]) / 60),
        )
        for first, last in zip(firsts, [*firsts[1:], len(phases)], strict=True)
    )


def with_elapsed_hours(task: AnyTask, trials: pl.DataFrame, lessons: Lessons) -> Lessons:
    """For all the lessons of a session so far. One that did not wait gets the window's middle."""
    if not (later := visits_of(task)[1:]):
        return lessons
    waits = np.zeros(len(trials))
    for visit in later:
        if visit.start < len(trials):
            real = trials[WAITED][visit.start] if WAITED in trials else None
            waits[visit.start] = fmean(visit.wait_hours or ()) if real is None else real
    return replace(lessons, elapsed_hours=np.diff(waits.cumsum()[lessons.trial], prepend=0))
