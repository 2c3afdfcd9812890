"""A study of each task with a few made-up people, and the same study with each of them copied."""

import asyncio
from pathlib import Path

import numpy as np
import polars as pl
import tomli_w
from sqlalchemy import select

from benchmarks.bench_hosted_crowd import Guest
from benchmarks.copies import EXPORTED, copy_sessions
from tests.support.experiments import MAP, experiment, make_hosted
from tests.support.rig import Rig
from yoked.db.tables.derived import fits
from yoked.db.tables.sessions import sessions
from yoked.studies.store import get_study

SLUG = "study"
TABLE_FILE, MAP_FILE = "table.csv", "map.toml"

_TABLE_TRIALS, _TABLE_TEST_TRIALS = 400, 100
_HOSTED_CHOICES = 100
_TABLE_MAP = {
    "participant": "subject",
    "condition": "group",
    "order": "trial",
    "phase": "stage",
    "inputs": ["size", "colour"],
    "response": "choice",
    "correct": "best",
    "held_out": ["test"],
}


def write_table(folder: Path, people: int) -> None:
    """A table of one's own, with its map. Everyone is right four times in five."""
    random, rows = np.random.default_rng(0), people * _TABLE_TRIALS
    subject, trial = np.divmod(np.arange(rows), _TABLE_TRIALS)
    size, right = random.integers(1, 7, rows), random.random(rows) < 0.8
    columns = {
        "subject": subject,
        "group": np.where(subject % 2, "blocked", "mixed"),
        "trial": trial,
        "stage": np.where(trial < _TABLE_TRIALS - _TABLE_TEST_TRIALS, "training", "test"),
        "size": size,
        "colour": random.choice(["red", "green", "blue"], rows),
        "best": np.where(size > 3, "take", "leave"),
        "choice": np.where((size > 3) == right, "take", "leave"),
    }
    pl.DataFrame(columns).write_csv(folder / TABLE_FILE)
    (folder / MAP_FILE).write_text(tomli_w.dumps(_TABLE_MAP))


def fill_hosted(rig: Rig, url: str, people: int) -> None:
    make_hosted(rig.engine, experiment("initJsPsych()"), map=MAP, targets={"all": people})
    guests = [Guest(seed, choices=_HOSTED_CHOICES, pace=0) for seed in range(people)]

    async def play() -> None:
        await asyncio.gather(*(each.take_part(url, []) for each in guests))

    asyncio.run(play())


def multiply(rig: Rig, times: int) -> None:
    """With their trials, measures, twins and fits."""
    with rig.engine.begin() as connection:
        study = get_study(connection, SLUG)
        ids = connection.scalars(select(sessions.c.id).filter_by(study_id=study.id)).all()
        copy_sessions(connection, ids, into=study, copies=times - 1, tables=(*EXPORTED, fits))
