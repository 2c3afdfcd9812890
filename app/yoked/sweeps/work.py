"""One piece of a sweep.

A worker claims parts with locks that last as long as its transaction. So no two workers train the
same part, and the parts of a worker that is killed are free again at once.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from sqlalchemy import Connection, Engine, Row, bindparam, exists, select, update

from yoked.analysis.grid import Grid
from yoked.analysis.settings import twin_digest
from yoked.analysis.training import Swept
from yoked.db.locks import try_lock
from yoked.db.queue import BACKGROUND, wake
from yoked.db.tables.sweeps import OF_DESIGNS, sweep_parts, sweep_steps, sweeps
from yoked.errors import YokedError
from yoked.sessions.data import load_session_data
from yoked.sessions.store import lock_living
from yoked.studies.versions import Version, get_version
from yoked.sweeps.designs.store import Definition
from yoked.sweeps.designs.work import UNDONE_STEPS, claim_step, take_step
from yoked.sweeps.store import UPDATED, is_still_running, stop_sweep, stored_grid
from yoked.tasks.protocol import AnyTask

RESULT_TYPE = np.dtype("<f4")

_Row = Row[*tuple[Any, ...]]
_Work = Callable[[], None]

_UNDONE = sweep_parts.c.results.is_(None)
_RUNNING = sweeps.c.stopped_at.is_(None) & (
    exists().where(sweep_parts.c.sweep_id == sweeps.c.id, _UNDONE)
    | exists().where(sweep_steps.c.sweep_id == sweeps.c.id, UNDONE_STEPS)
)


def sweeping_studies(connection: Connection) -> Sequence[int]:
    return connection.scalars(select(sweeps.c.study_id).where(_RUNNING)).all()


def advance_sweeps(engine: Engine, *, study_id: int, only: int | None = None) -> bool:
    """Does some work of the study's oldest sweep that has any free. False if none has."""
    with engine.begin() as connection:
        running = select(sweeps).where(_RUNNING, sweeps.c.study_id == study_id)
        for row in connection.execute(running.order_by(sweeps.c.id)).all():
            if only not in (None, row.id):
                continue
            claim = _claim_design if row.kind == OF_DESIGNS else _claim_twins
            try:
                if not (work := claim(connection, row, get_version(connection, row.version_id))):
                    continue
                # Before the work, so that an idle worker can join in.
                with engine.begin() as apart:
                    wake(apart, BACKGROUND)
                work()
            except YokedError as error:  # It would fail again, and hold up later sweeps.
                stop_sweep(connection, row.id, error=str(error))
            return True
    return False


def _claim_design(connection: Connection, row: _Row, version: Version) -> _Work | None:
    step, definition = claim_step(connection, row.id), Definition.model_validate(row.definition)
    return partial(take_step, connection, version, definition, step) if step else None


def _claim_twins(connection: Connection, row: _Row, version: Version) -> _Work | None:
    task, grid = version.task, stored_grid(version, row)
    digests = (None, twin_digest(task, grid.twin))
    if task.engine_version != row.engine_version or row.digest not in digests:
        raise YokedError(UPDATED)

    def train(run: range, session_ids: list[int]) -> None:
        loaded = load_session_data(connection, task=task, session_ids=session_ids)
        swept = grid.train(task, list(loaded.values()), run)
        _store(connection, row.id, run, dict(zip(loaded, swept, strict=True)))

    claim = _claim(connection, row.id, task, grid)
    return partial(train, *claim) if claim else None


def _claim(
    connection: Connection, sweep_id: int, task: AnyTask, grid: Grid
) -> tuple[range, list[int]] | None:
    """A run of points, and sessions on which nobody has trained it or is training it."""
    undone = (sweep_parts.c.sweep_id == sweep_id, _UNDONE)
    runs = select(*sweep_parts.c["first_point", "points"]).where(*undone).order_by("first_point")
    after = -1
    while found := connection.execute(
        runs.where(sweep_parts.c.first_point > after).limit(1)
    ).first():
        after = found.first_point
        run = range(after, after + found.points)
        waiting = (
            select(sweep_parts.c.session_id)
            .where(*undone, sweep_parts.c.first_point == after)
            .order_by(sweep_parts.c.session_id)
        )
        free = (
            session_id
            for session_id in connection.scalars(waiting).all()
            if try_lock(connection, f"sweep {sweep_id} {after} {session_id}")
        )
        mine = list(islice(free, grid.sessions_per_job(task, run)))
        # Another worker may have finished some between the look and the lock.
        if mine := list(connection.scalars(waiting.where(sweep_parts.c.session_id.in_(mine)))):
            return run, mine
    return None


def _store(connection: Connection, sweep_id: int, run: range, swept: dict[int, Swept]) -> None:
    living = lock_living(connection, list(swept))
    if not living or not is_still_running(connection, sweep_id):
        return
    statement = update(sweep_parts).where(
        sweep_parts.c.sweep_id == sweep_id,
        sweep_parts.c.first_point == run.start,
        sweep_parts.c.session_id == bindparam("session"),
    )
    connection.execute(
        statement, [{"session": each, "results": _packed(swept[each])} for each in living]
    )


def _packed(swept: Swept) -> bytes:
    return np.column_stack([swept.diverged, swept.measures]).astype(RESULT_TYPE).tobytes()
