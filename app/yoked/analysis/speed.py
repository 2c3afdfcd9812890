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
from yoked.tasks.protocol import AnyTask
from yoked.tasks.twins import Twin

_TIMED_STEPS = 20
_FEWEST_FOR_A_BATCH = 8
_SECONDS_WORTH_COMPILING = 20

_timed: dict[tuple[Source, str, str], Speed] = {}


def speed_of(task: AnyTask, source: Source, twin: Twin, settings: Mapping[str, Any]) -> Speed:
    """`settings` are all of the twin's. A lab's model is timed once, with the twin's own."""
    if source.is_ours:
        return library_speed(task, source, settings)
    if (key := (source, twin.recipe, task.name)) not in _timed:
        _timed[key] = contained(source, _time, subject=twin.recipe)(task, source, twin)
    return _timed[key]


def batching_for(speed: Speed, twins: int, seconds: float) -> Batching:
    """From the size of the whole work, so that all its parts are done alike."""
    if speed.shared_by != "lanes" or twins < _FEWEST_FOR_A_BATCH:
        return None
    return "compiled" if seconds > _SECONDS_WORTH_COMPILING else "eager"


def _time(task: AnyTask, source: Source, twin: Twin) -> Speed:
    setup, session = Setup.of(task, source, twin), finisher(task, task.conditions()[0], 0)
    lessons, alone = setup.lessons(session), setup.start(session, [setup.point], [0])
    # The first steps load libraries, and are not timed.
    alone.teach(lessons[:2], np.ones((1, len(lessons[:2])), np.bool_))
    began, lessons = perf_counter(), lessons[:_TIMED_STEPS]
    alone.teach(lessons, np.ones((1, len(lessons)), np.bool_))
    seconds = (perf_counter() - began) / len(lessons)
    return Speed(seconds, setup.start(session, [setup.point], [0], "eager").shared_by)
