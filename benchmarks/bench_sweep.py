"""Linear twins in a sweep against the plain PyTorch loop, and two workers against one.

The baseline trains one twin of 36,000 steps and measures nothing. A sweep's time for one such twin
is that of whole jobs on one thread: claiming parts, reading trials from Postgres, training, taking
every measure and storing it. Workers are real processes, timed from the start of a sweep to its
end, once they have loaded their engines. The study holds simulated people of all three conditions.
"""

from collections.abc import Callable, Iterator
from functools import partial
from time import perf_counter

import numpy as np
from sqlalchemy import exists, select

from benchmarks.figure import Figure
from benchmarks.load import prepare_player
from benchmarks.plain_plant_loop import plain_twin_seconds
from tests.support.rig import Rig, open_rig, wait_until
from yoked.db.tables.sweeps import sweep_parts
from yoked.sessions.finish import finish
from yoked.sessions.record import record_upload
from yoked.sessions.store import get_session
from yoked.studies.store import Study
from yoked.sweeps.store import start_sweep
from yoked.sweeps.work import advance_sweeps
from yoked.twins.advance import advance_now

_PEOPLE = 48
_TARGET_RATIO = 30_000
_TARGET_SPEED_UP = 1.7
_SCALES = np.geomspace(0.001, 2, 32).tolist()


def run() -> Iterator[Figure]:
    plain = plain_twin_seconds()
    with open_rig() as rig:
        study = _finished_study(rig)
        seconds_each = partial(_seconds_each, rig, study)
        here = min(seconds_each(8, partial(_train_here, rig, study)) for _ in range(3))
        yield Figure(
            "Each linear twin of a sweep, read, trained, measured and stored",
            f"{here * 1e3:.3f} ms, {plain / here:,.0f}× faster than {plain:.1f} s",
            f"{_TARGET_RATIO:,}×",
            plain / here >= _TARGET_RATIO,
        )

        timings = []
        for _ in range(2):
            rig.start("worker")
            seconds_each(32, partial(_wait_for_workers, rig))
            timings.append(seconds_each(40, partial(_wait_for_workers, rig)))
        one, two = timings
        yield Figure(
            "A sweep on two workers, against one",
            f"{one / two:.2f}× ({1 / two:,.0f} and {1 / one:,.0f} twins a second)",
            f"{_TARGET_SPEED_UP}×",
            one / two >= _TARGET_SPEED_UP,
        )


def _finished_study(rig: Rig) -> Study:
    study, random = rig.add_study(slug="plants", task="plants"), np.random.default_rng(0)
    players = [prepare_player(rig.engine, study, random) for _ in range(_PEOPLE)]
    with rig.engine.begin() as connection:
        for player in players:
            items = [response.model_dump() for response in player.responses]
            session = partial(get_session, connection, player.session_id)
            record_upload(connection, session=session(), trial_items=items)
            finish(connection, session=session(), answers=player.answers)
        advance_now(connection, session_ids=[each.session_id for each in players])
    return study


def _seconds_each(rig: Rig, study: Study, rates: int, see_through: Callable[[], None]) -> float:
    levels = {"init_scale": _SCALES, "learning_rate": np.geomspace(0.001, 0.01, rates).tolist()}
    with rig.engine.begin() as connection:
        sweep = start_sweep(
            connection, study=study, twin="rich/published", levels=levels, actor="benchmark"
        )
    start = perf_counter()
    see_through()
    return (perf_counter() - start) / sweep.twins


def _train_here(rig: Rig, study: Study) -> None:
    while advance_sweeps(rig.engine, study_id=study.id):
        pass


def _wait_for_workers(rig: Rig) -> None:
    done = select(~exists().where(sweep_parts.c.results.is_(None)))
    with rig.engine.connect() as connection:
        wait_until(lambda: connection.scalar(done))
