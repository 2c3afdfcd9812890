"""Starts, lists, cancels and deletes sweeps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

from pydantic import TypeAdapter
from sqlalchemy import (
    ARRAY,
    BigInteger,
    ColumnElement,
    Connection,
    Integer,
    Row,
    delete,
    func,
    insert,
    literal,
    select,
    true,
    update,
)

from yoked.analysis.grid import Grid, Levels, make_grid
from yoked.analysis.settings import twin_digest
from yoked.db.locks import lock
from yoked.db.queue import BACKGROUND, enqueue
from yoked.db.tables.derived import assessments
from yoked.db.tables.sessions import sessions
from yoked.db.tables.sweeps import OF_DESIGNS, sweep_parts, sweep_steps, sweeps
from yoked.errors import ConflictError, NotFoundError
from yoked.reports.scope import Scope, choose_scope
from yoked.sessions.life import INCLUDED, WITH_ASSESSMENTS
from yoked.sessions.store import lock_living
from yoked.studies.store import Study
from yoked.studies.versions import Version, get_version

MOST_KEPT = 50
UPDATED = "Yoked or the model was updated while this sweep ran. Start it again."

STILL_COUNTS = INCLUDED & (sessions.c.kind == sweeps.c.kind)
"""Whether a swept session is still in the results. Select from `SWEPT`."""
SWEPT = sweep_parts.join(sweeps).join(WITH_ASSESSMENTS, sessions.c.id == sweep_parts.c.session_id)

_GRID = TypeAdapter(Grid)

Status = Literal["running", "finished", "cancelled", "failed"]


def status_of(done: bool, stopped: bool, error: str | None) -> Status:
    if done:
        return "finished"
    return "failed" if error else "cancelled" if stopped else "running"


@dataclass(frozen=True, kw_only=True)
class Sweep:
    id: int
    version: Version
    simulated: bool
    grid: Grid
    started_by: str
    started_at: datetime
    stopped: bool
    error: str | None
    twins: int
    """Like the other counts, it covers only the sessions that are in the results now."""
    twins_done: int
    sessions_reached: int
    """Those on which at least one twin has been trained."""
    sessions_left_out: int
    """Excluded, or marked as tests, since it began. Their twins are kept in case that is undone."""

    @property
    def sessions(self) -> int:
        return self.twins // self.grid.size

    @property
    def status(self) -> Status:
        return status_of(self.twins_done == self.twins, self.stopped, self.error)

    @property
    def queued(self) -> bool:
        return self.status == "running" and not self.twins_done


def sweepable_sessions(connection: Connection, scope: Scope) -> Sequence[int]:
    """Those in the results: finished, measured and included."""
    task = scope.design.versions[-1].task
    task.require_lessons()
    query = (
        select(sessions.c.id)
        .select_from(WITH_ASSESSMENTS)
        .where(scope.selection.sessions, INCLUDED, assessments.c.final, assessments.c.failures == 0)
        .where(assessments.c.engine_version == task.engine_version)
        .where(assessments.c.trials_seen >= task.fewest_trials())
    )
    return connection.scalars(query.order_by(sessions.c.id)).all()


def start_sweep(
    connection: Connection,
    *,
    study: Study,
    design: str | None = None,
    twin: str | None = None,
    levels: Levels | None = None,
    actor: str,
) -> Sweep:
    """Without `levels`, on the task's suggested grid."""
    scope = choose_scope(connection, study=study, design=design, exclusions=True)
    version = scope.design.versions[-1]
    grid = make_grid(version.task, study.version.twins, twin=twin, levels=levels)
    if not (session_ids := sweepable_sessions(connection, scope)):
        raise ConflictError(
            "A sweep needs someone who has finished, is included and has been measured. "
            "Wait for participants, or simulate some."
        )
    grid = grid.sized_for(version.task, len(session_ids))
    sweep_id = add_sweep(
        connection,
        version,
        kind=scope.selection.kind,
        twin=grid.twin.key,
        grid=grid.levels,
        definition=_GRID.dump_python(grid, mode="json"),
        digest=twin_digest(version.task, grid.twin),
        started_by=actor,
    )
    _add_parts(
        connection, sweep_id, list(grid.runs(version.task)), lock_living(connection, session_ids)
    )
    return get_sweep(connection, sweep_id)


def add_sweep(connection: Connection, version: Version, **columns: Any) -> int:
    """Of twins or of designs. The caller adds its work in the same transaction."""
    lock(connection, f"sweeps of study {version.study_id}")
    kept = select(func.count()).where(sweeps.c.study_id == version.study_id)
    if connection.execute(kept).scalar_one() >= MOST_KEPT:
        raise ConflictError(f"A study keeps at most {MOST_KEPT} sweeps. Delete one first.")
    enqueue(connection, BACKGROUND)
    new = insert(sweeps).values(
        study_id=version.study_id,
        version_id=version.id,
        engine_version=version.task.engine_version,
        **columns,
    )
    sweep_id: int = connection.execute(new.returning(sweeps.c.id)).scalar_one()
    return sweep_id


def _add_parts(
    connection: Connection, sweep_id: int, runs: Sequence[range], session_ids: Sequence[int]
) -> None:
    firsts, sizes = [run.start for run in runs], list(map(len, runs))
    each_run = (
        func.unnest(literal(firsts, ARRAY(Integer)), literal(sizes, ARRAY(Integer)))
        .table_valued("first_point", "points")
        .render_derived()
    )
    ids = func.unnest(literal(list(session_ids), ARRAY(BigInteger)))
    each_session = ids.table_valued("id").render_derived()
    rows = select(literal(sweep_id), *each_run.c, each_session.c.id).select_from(
        each_run.join(each_session, true())
    )
    columns = ["sweep_id", "first_point", "points", "session_id"]
    connection.execute(insert(sweep_parts).from_select(columns, rows))


def list_sweeps(connection: Connection, *, study: Study) -> list[Sweep]:
    """Newest first."""
    return _select_sweeps(connection, sweeps.c.study_id == study.id)


def get_sweep(connection: Connection, sweep_id: int, *, study: Study | None = None) -> Sweep:
    in_study = sweeps.c.study_id == study.id if study else true()
    if found := _select_sweeps(connection, sweeps.c.id == sweep_id, in_study):
        return found[0]
    raise NotFoundError(f"This study has no sweep {sweep_id}. It may have been deleted.")


def _select_sweeps(connection: Connection, *conditions: ColumnElement[bool]) -> list[Sweep]:
    twins, people = func.sum(sweep_parts.c.points), func.count(sessions.c.id.distinct())
    done = sweep_parts.c.results.is_not(None)
    counts = {
        "twins": twins.filter(STILL_COUNTS),
        "twins_done": twins.filter(STILL_COUNTS, done),
        "sessions_reached": people.filter(STILL_COUNTS, done),
        "sessions_left_out": people.filter(~STILL_COUNTS),
    }
    counted = (
        select(sweep_parts.c.sweep_id, *(count.label(name) for name, count in counts.items()))
        .select_from(SWEPT)
        .where(*conditions)
        .group_by(sweep_parts.c.sweep_id)
        .subquery()
    )
    query = (
        select(sweeps, *(func.coalesce(counted.c[name], 0).label(name) for name in counts))
        .select_from(sweeps.outerjoin(counted, counted.c.sweep_id == sweeps.c.id))
        .where(sweeps.c.kind != OF_DESIGNS, *conditions)
        .order_by(sweeps.c.id.desc())
    )
    return [
        Sweep(
            id=row.id,
            version=(version := get_version(connection, row.version_id)),
            simulated=row.kind == "simulated",
            grid=stored_grid(version, row),
            started_by=row.started_by,
            started_at=row.started_at,
            stopped=row.stopped_at is not None,
            error=row.error,
            twins=row.twins,
            twins_done=row.twins_done,
            sessions_reached=row.sessions_reached,
            sessions_left_out=row.sessions_left_out,
        )
        for row in connection.execute(query).all()
    ]


def stored_grid(version: Version, sweep: Row[*tuple[Any, ...]]) -> Grid:
    if sweep.definition:
        return _GRID.validate_python(sweep.definition)
    # Format 1 kept only the levels, whose order is that of the stored points.
    grid = make_grid(version.task, version.twins, twin=sweep.twin, levels=sweep.grid)
    return replace(grid, levels=dict.fromkeys(sweep.grid, ()) | dict(grid.levels))


def stop_sweep(connection: Connection, sweep_id: int, *, error: str | None = None) -> None:
    """What is done stays. A job that is under way stores nothing more."""
    running = (sweeps.c.id == sweep_id, sweeps.c.stopped_at.is_(None))
    connection.execute(update(sweeps).where(*running).values(stopped_at=func.now(), error=error))


def is_still_running(connection: Connection, sweep_id: int) -> bool:
    """If so, nobody can stop it until this transaction has stored its results."""
    running = select(sweeps.c.id).where(sweeps.c.id == sweep_id, sweeps.c.stopped_at.is_(None))
    return bool(connection.scalar(running.with_for_update(read=True)))


def delete_sweep(connection: Connection, sweep_id: int) -> None:
    stop_sweep(connection, sweep_id)
    for work in (sweep_parts, sweep_steps):
        connection.execute(delete(work).where(work.c.sweep_id == sweep_id))
    connection.execute(delete(sweeps).where(sweeps.c.id == sweep_id))
