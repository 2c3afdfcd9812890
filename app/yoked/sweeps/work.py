"""One short job of a sweep.

A worker claims parts with locks that last as long as its transaction. So no two workers train the
same part, and the parts of a worker that is killed are free again at once.
"""

from collections.abc import Sequence
from itertools import islice

import numpy as np
from sqlalchemy import Connection, Engine, bindparam, exists, select, update

from yoked.analysis.grid import Grid
from yoked.analysis.settings import twin_digest
from yoked.analysis.training import Swept
from yoked.db.locks import try_lock
from yoked.db.queue import BACKGROUND, wake
from yoked.db.tables.sweeps import sweep_parts, sweeps
from yoked.errors import YokedError
from yoked.sessions.data import load_session_data
from yoked.sessions.store import lock_living
from yoked.studies.versions import get_version
from yoked.sweeps.store import stop_sweep, stored_grid
from yoked.tasks.protocol import AnyTask

RESULT_TYPE = np.dtype("<f4")

_UNDONE = sweep_parts.c.results.is_(None)
_RUNNING = sweeps.c.stopped_at.is_(None) & exists().where(
    sweep_parts.c.sweep_id == sweeps.c.id, _UNDONE
)


def sweeping_studies(connection: Connection) -> Sequence[int]:
    return connection.scalars(select(sweeps.c.study_id).where(_RUNNING)).all()


def advance_sweeps(engine: Engine, *, study_id: int, only: int | None = None) -> bool:
    """Trains some parts of the study's oldest sweep that has any free. False if none has."""
    with engine.begin() as connection:
        running = select(sweeps).where(_RUNNING, sweeps.c.study_id == study_id)
        for row in connection.execute(running.order_by(sweeps.c.id)).all():
            if only not in (None, row.id):
                continue
            try:
                version = get_version(connection, row.version_id)
                task, grid = version.task, stored_grid(version, row)
                if task.engine_version != row.engine_version or row.digest not in (
                    None,
                    twin_digest(task, grid.twin),
                ):
                    raise YokedError(
                        "Yoked or the model was updated while this sweep ran. Start it again."
                    )
                if not (claim := _claim(connection, row.id, task, grid)):
                    continue
                # Before the training, so that an idle worker can join in.
                with engine.begin() as apart:
                    wake(apart, BACKGROUND)
                run, session_ids = claim
                loaded = load_session_data(connection, task=task, session_ids=session_ids)
                swept = grid.train(task, list(loaded.values()), run)
            except YokedError as error:  # It would fail again, and hold up later sweeps.
                stop_sweep(connection, row.id, error=str(error))
            else:
                _store(connection, row.id, run, dict(zip(loaded, swept, strict=True)))
            return True
    return False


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
    running = select(sweeps.c.id).where(sweeps.c.id == sweep_id, sweeps.c.stopped_at.is_(None))
    if not living or not connection.scalar(running.with_for_update(read=True)):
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
