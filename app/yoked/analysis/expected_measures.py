"""A measure as it would come out, if a person gave certain answers to a session's lessons."""

from functools import lru_cache

import numpy as np

from yoked.analysis.situations import unanswered
from yoked.lessons import Floats, Lessons, Mask, Run, Trace
from yoked.tasks.defaults import numeric_measures
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import SessionData

_TRIES = 8


def teachable_measures(task: AnyTask) -> list[str]:
    """Those that follow from the answers alone."""
    both = numeric_measures(task.measures_model).keys() & task.twin_measures_model.model_fields
    return [
        name
        for name in task.measures_model.model_fields
        if name in both - {*task.absent_measures()}
    ]


def measure_of(
    task: AnyTask, name: str, session: SessionData, lessons: Lessons, answers: Floats
) -> Floats:
    """For each row of answers. NaN where it does not apply."""
    stages, _ = task.watch(session, lessons, 1, task.encoding_model(), detailed=False)
    traces = [
        Trace(lessons.layout.as_outputs(own), own, np.zeros((len(own), 1)))
        for own in (answers[:, stage.rows] for stage in stages)
    ]
    run = Run(lessons=lessons, stages=stages, traces=traces, hidden=[], anchored=True)
    found = task.measure_twins(session, run, None).get(name, np.full(len(answers), np.nan))
    return np.asarray(found, np.float64)


@lru_cache(maxsize=256)
def trials_behind(task: AnyTask, name: str, condition: str) -> Mask:
    """The trials on whose answers the measure rests, found by changing them and looking.

    They are taken in parts: each phase's adaptive trials, and the rest of it.
    """
    steps = [step.model_dump(mode="json") for step in task.draw_schedule(condition, 0)]
    trials = unanswered(task, steps, 0)
    session = SessionData(participant="", condition=condition, seed=0, trials=trials)
    lessons, parts = (
        task.lessons(trials),
        2 * np.searchsorted(task.phase_ends(), range(len(steps)), "right"),
    )
    parts += adaptive_trials(task)
    top = {"choice": lessons.layout.size, "angle": 2 * np.pi, "number": 1}[lessons.layout.kind]
    usual, other = top * np.random.default_rng(0).random((2, _TRIES, len(lessons)))
    if lessons.layout.kind == "choice":
        usual, other = np.floor(usual), np.floor(other)
    before, behind = measure_of(task, name, session, lessons, usual), np.zeros(len(steps), np.bool_)
    for part in np.unique(parts):
        answers = np.where(parts[lessons.trial] == part, other, usual)
        after = measure_of(task, name, session, lessons, answers)
        behind[parts == part] = not np.allclose(before, after, equal_nan=True)
    return behind


def adaptive_trials(task: AnyTask) -> Mask:
    chosen = [index for block in task.remix.blocks for index in block.trials]
    return np.isin(np.arange(task.phase_ends()[-1]), chosen)
