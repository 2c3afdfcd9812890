"""Plant-task sessions whose answers a test decides."""

import math

import polars as pl
from hypothesis import strategies as st

from yoked.papers.holton.task import HoltonTask
from yoked.tasks.columns import table_schema
from yoked.tasks.plants.columns import PlantResponse, PlantTrial
from yoked.tasks.plants.scoring import RIGHT_ONSET
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.records import SessionData

TASK = HoltonTask(PlantSettings())

conditions = st.sampled_from(TASK.conditions())
seeds = st.integers(0, 2**48)
designs = st.builds(
    PlantSettings,
    plants_per_task=st.integers(3, 6),
    blocks_a=st.integers(1, 4),
    blocks_b=st.integers(1, 4),
    blocks_retest=st.integers(1, 4),
    onset_repeats=st.integers(0, 3),
    held_out_plants=st.integers(0, 2),
    near_shift_deg=st.floats(0, 180),
    feedback_noise_deg=st.floats(0, 45),
)


def perfectly(step):
    return step.location_rad


def play(place=perfectly, *, task=TASK, condition="near", seed=1, answers=None, **reported):
    """A whole session that puts each plant at `place(step)` and recalls every onset."""
    trials = []
    for index, step in enumerate(task.draw_schedule(condition, seed)):
        if step.season:
            answer = {"response_rad": place(step) % math.tau}
        else:
            answer = {"onset_choice": RIGHT_ONSET[step.plant_set]}
        trials.append(
            vars(task.score(step, PlantResponse(trial_index=index, **answer, **reported)))
        )
    return SessionData(
        participant="tested",
        condition=condition,
        seed=seed,
        trials=pl.DataFrame(trials, schema=table_schema(PlantTrial)),
        answers=answers or {},
    )


def twin(key, **settings):
    """One of the task's twins, in a study that gives it these settings."""
    twins = TASK.twins({key.partition("/")[0]: settings})
    return next(each for each in twins if each.key == key)
