"""What one more trial costs a live twin of each built-in model, with its default settings.

It is the time of `train` for a twin that the worker has kept, so it includes making the lesson and
the record, but not the database. A late trial is one of the last 40 with feedback, and the figure
is their median. For growth, each task's design is made four times as long, and those trials are
set against the 40 that follow the first 10. The two are timed in turn, so that a change in the
machine's pace meets both.
"""

from collections.abc import Iterator
from time import perf_counter

import numpy as np

from benchmarks.figure import Figure
from benchmarks.plain_plant_loop import whole_session
from benchmarks.twins import train_each
from yoked.models.registry import LIBRARY
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.plants.task import PlantsTask
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import SessionData
from yoked.tasks.seeds.settings import SeedsSettings
from yoked.tasks.seeds.task import SeedsTask

_TRIALS, _EARLY, _LONGER = 40, 10, 4
_TARGET_MS, _MOST_GROWTH = 1, 1.2
_GROWS_ITSELF = ("exemplar",)


def run() -> Iterator[Figure]:
    plants, seeds = PlantSettings(), SeedsSettings()
    blocks = {name: _LONGER * getattr(plants, name) for name in ("blocks_a", "blocks_b")}
    repetitions = {"training_repetitions": _LONGER * seeds.training_repetitions}
    pairs: list[tuple[AnyTask, AnyTask]] = [
        (PlantsTask(plants), PlantsTask(PlantSettings.model_validate(blocks))),
        (SeedsTask(seeds), SeedsTask(SeedsSettings.model_validate(repetitions))),
    ]
    for pair in pairs:
        usual, long = ((task, whole_session(task, task.conditions()[-1], 0)) for task in pair)
        for model in LIBRARY:
            late_ms = _early_and_late_ms(*usual, model)[1]
            early_ms, latest_ms = _early_and_late_ms(*long, model)
            growth, may_grow = latest_ms / early_ms, model in _GROWS_ITSELF
            yield Figure(
                f"`{model}` on {pair[0].name}: a late trial; late against early in a long design",
                f"{late_ms:.2f} ms; {growth:.2f}×",
                f"{_TARGET_MS} ms" + ("" if may_grow else f"; at most {_MOST_GROWTH}×"),
                late_ms < _TARGET_MS and (may_grow or growth <= _MOST_GROWTH),
            )


def _early_and_late_ms(task: AnyTask, session: SessionData, model: str) -> list[float]:
    twin, lessons = task.twins({"timed": {"model": model}})[-1], task.lessons(session.trials)
    taught = lessons.trial[~np.isnan(lessons.targets).all(axis=1)].tolist()
    stretches = (taught[_EARLY : _EARLY + _TRIALS + 1], taught[-_TRIALS - 1 :])
    seconds = np.empty((_TRIALS + 1, 2))
    for at, which in np.ndindex(seconds.shape):
        so_far, start = session.first(stretches[which][at] + 1), perf_counter()
        train_each(task, twin, [so_far], kept_as=(task, which))
        seconds[at, which] = perf_counter() - start
    medians: list[float] = (1000 * np.median(seconds[1:], axis=0)).tolist()
    return medians
