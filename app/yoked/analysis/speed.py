"""How fast a twin's model is. The library's are known, and a lab's is timed."""

from collections.abc import Mapping
from time import perf_counter
from typing import Any

import numpy as np

from yoked.analysis.players import finisher
from yoked.analysis.sandbox import contained
from yoked.analysis.settings import Speed, library_speed
from yoked.analysis.training import Setup
from yoked.models.registry import Source
from yoked.models.running import Batching
from yoked.tasks.factors import arms_of
from yoked.tasks.protocol import AnyTask
from yoked.tasks.twins import Twin

_TIMED_STEPS = 20
_FEWEST_FOR_A_BATCH = 8
_SECONDS_WORTH_COMPILING = 20

_timed: dict[tuple[Source, str, str], Speed] = {}


def speed_of(task: AnyTask, source: Source, twin: Twin, *points: Mapping[str, Any]) -> Speed:
    """Each point has all of the twin's settings. For a grid, give its first and its last.

    A lab's model is timed with the twin's own settings, and is batched if those points can be.
    """
    if source.is_ours:
        return library_speed(task, source, points[0])
    decimals = [{n: v for n, v in point.items() if isinstance(v, float)} for point in points]
    if (key := (source, f"{twin.recipe} {decimals}", task.name)) not in _timed:
        _timed[key] = contained(source, _time, subject=twin.recipe)(task, source, twin, decimals)
    return _timed[key]


def batching_for(speed: Speed, twins: int, seconds: float) -> Batching:
    """From the size of the whole work, so that all its parts are done alike."""
    if speed.shared_by != "lanes" or twins < _FEWEST_FOR_A_BATCH:
        return None
    return "compiled" if seconds > _SECONDS_WORTH_COMPILING else "eager"


def _time(task: AnyTask, source: Source, twin: Twin, changes: list[dict[str, float]]) -> Speed:
    task = max(arms_of(task).values(), key=lambda arm: arm.phase_ends()[-1])
    setup, session = Setup.of(task, source, twin), finisher(task, task.conditions()[0], 0)
    lessons, alone = setup.lessons(session), setup.start(session, [setup.point], [0])
    # The first steps load libraries, and are not timed.
    alone.teach(lessons[:2], np.ones((1, len(lessons[:2])), np.bool_))
    began, lessons = perf_counter(), lessons[:_TIMED_STEPS]
    alone.teach(lessons, np.ones((1, len(lessons)), np.bool_))
    seconds = (perf_counter() - began) / len(lessons)
    points = [Setup.of(task, source, twin, **each).point for each in changes]
    return Speed(seconds, setup.start(session, points, [0] * len(points), "eager").shared_by)
