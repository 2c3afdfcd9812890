"""Brings sessions' measures and twins level with their trials.

A twin is always trained from the start, so the stored one is the one that a rebuild would give.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

from sqlalchemy import Connection, Engine, delete, select, text

from yoked.db.queue import Lane, mark_due
from yoked.db.tables.derived import due
from yoked.db.tables.sessions import sessions
from yoked.sessions.data import load_session_data
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import TwinSpec
from yoked.twins.backlog import Standing, read_standings
from yoked.twins.derive import first_trials
from yoked.twins.recent import RecentTrials
from yoked.twins.rows import Case, Row, assessment_rows, twin_rows
from yoked.twins.write import write_derived

# Small enough that a batch of one lane keeps more urgent jobs waiting for only a moment.
_MARKS_PER_BATCH = {Lane.LIVE: 200, Lane.PHASE: 64, Lane.FIT: 8}
_NEXT_LANE = {Lane.LIVE: Lane.PHASE, Lane.PHASE: Lane.FIT}


def _trains(lane: Lane, twin: TwinSpec) -> bool:
    if lane is Lane.LIVE:
        return twin.pace == "trial"
    return lane is Lane.FIT or not twin.fitted


def advance_lane(engine: Engine, lane: Lane, recent: RecentTrials | None = None) -> int:
    """Do one batch of the lane's marked sessions, and say how many there were.

    The marks go in the transaction that stores the results, so a killed worker loses nothing.
    """
    with engine.begin() as connection:
        # Derived rows need not wait for the disk: if they are lost, so is the removal of the marks.
        connection.execute(text("SET LOCAL synchronous_commit = off"))
        session_ids = _claim(connection, lane)
        if session_ids:
            advance_sessions(connection, session_ids=session_ids, lane=lane, recent=recent)
    return len(session_ids)


def _claim(connection: Connection, lane: Lane) -> set[int]:
    """The sessions with the oldest marks. All their marks go, as one look will cover them."""
    in_lane = due.c.lane == lane.name
    oldest = select(due.c.session_id).where(in_lane).order_by(due.c.id)
    chosen = set(
        connection.scalars(oldest.limit(_MARKS_PER_BATCH[lane]).with_for_update(skip_locked=True))
    )
    if chosen:
        marks = select(due.c.id).where(in_lane, due.c.session_id.in_(chosen))
        connection.execute(delete(due).where(due.c.id.in_(marks.with_for_update(skip_locked=True))))
    return chosen


def advance_sessions(
    connection: Connection,
    *,
    session_ids: Collection[int],
    lane: Lane,
    recent: RecentTrials | None = None,
) -> None:
    by_task: dict[AnyTask, list[Standing]] = defaultdict(list)
    for standing in read_standings(connection, sessions.c.id.in_(session_ids)):
        by_task[standing.task].append(standing)
    assessed: list[Row] = []
    trained: list[Row] = []
    handed_on = set()
    for task, standings in by_task.items():
        session_ids = [standing.session_id for standing in standings]
        data = load_session_data(connection, task=task, session_ids=session_ids, known=recent)
        if recent is not None:
            recent.keep(data)
        # Trials may have arrived since the standings were read, or an erasure.
        cases = [
            Case(standing, first_trials(data[standing.session_id], standing.logged))
            for standing in standings
            if standing.session_id in data
        ]
        assessed += assessment_rows(connection, [c for c in cases if c.standing.needs_assessment()])
        for twin in task.twins():
            needy = [case for case in cases if case.standing.needs(twin)]
            if _trains(lane, twin):
                trained += twin_rows(task, twin, needy)
            else:
                handed_on |= {standing.session_id for standing, _ in needy}
    write_derived(connection, assessment_rows=assessed, twin_rows=trained)
    if handed_on:
        mark_due(connection, _NEXT_LANE[lane], sorted(handed_on))


def sessions_behind(connection: Connection, *, study_id: int, fitted: bool = False) -> list[int]:
    standings = read_standings(connection, sessions.c.study_id == study_id)
    return [standing.session_id for standing in standings if standing.is_behind(fitted=fitted)]


def advance_now(
    connection: Connection,
    *,
    session_ids: Sequence[int],
    fitted: bool = False,
    progress: Callable[[int], None] = lambda _sessions: None,
) -> None:
    """Train here and now, for commands that must not depend on a worker."""
    lane = Lane.FIT if fitted else Lane.PHASE
    size = _MARKS_PER_BATCH[lane]
    for start in range(0, len(session_ids), size):
        batch = session_ids[start : start + size]
        advance_sessions(connection, session_ids=batch, lane=lane)
        progress(len(batch))
