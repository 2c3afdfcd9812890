"""Seed-task sessions in which a test decides every answer."""

import polars as pl

from yoked.papers.menghi.task import MenghiTask
from yoked.tasks.columns import table_schema
from yoked.tasks.records import SessionData
from yoked.tasks.seeds import stimuli
from yoked.tasks.seeds.columns import SeedResponse, SeedTrial
from yoked.tasks.seeds.settings import SeedsSettings

FORMER_SETS = {
    "conceptual_training": stimuli.FORMER_CONCEPTUAL,
    "spatial_training": stimuli.FORMER_SPATIAL,
    "test": stimuli.FORMER_TEST,
}
_IN_BOTH_BANDS, _IN_NEITHER = (50, 50), (1, 50)


def seeds_task(**settings):
    return MenghiTask(SeedsSettings.model_validate(settings))


def answer(step, *, right=True):
    grow = (step.outcome == "grow") == right
    if step.phase == "navigation":
        return dict(zip(("end_f1", "end_f2"), _IN_BOTH_BANDS if grow else _IN_NEITHER, strict=True))
    return {"choice": "grow" if grow else "die"}


def play(task, respond=lambda index, step: answer(step), *, condition="same", seed=0):
    """`respond` gives each trial's response fields; none at all is a miss."""
    trials = [
        vars(task.score(step, SeedResponse(trial_index=index, **respond(index, step))))
        for index, step in enumerate(task.draw_schedule(condition, seed))
    ]
    return SessionData(
        participant=f"{condition}-{seed}",
        condition=condition,
        seed=seed,
        trials=pl.DataFrame(trials, schema=table_schema(SeedTrial)),
    )
