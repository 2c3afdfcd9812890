"""Plays a task with no server, for simulations and tests."""

import numpy as np
import polars as pl

from yoked.tasks.columns import table_schema
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import SessionData


def play_offline(task: AnyTask, condition: str, seed: int) -> SessionData:
    """One simulated participant on a fresh schedule. They may drop out."""
    schedule = task.draw_schedule(condition, seed)
    performance = task.simulate(
        [task.reveal(step) for step in schedule], np.random.default_rng([seed, 1])
    )
    trials = [
        vars(task.score(step, response))
        for step, response in zip(schedule, performance.responses, strict=False)
    ]
    return SessionData(
        participant=f"simulated-{condition}-{seed}",
        condition=condition,
        seed=seed,
        trials=pl.DataFrame(trials, schema=table_schema(task.trial_model)),
        answers=performance.answers,
    )
