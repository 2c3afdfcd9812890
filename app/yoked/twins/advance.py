"""Brings sessions' measures and twins up to date, a lane and a short batch at a time."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from time import monotonic

from sqlalchemy import ColumnElement, Connection, Engine, delete, func, select, text
from sqlalchemy.exc import OperationalError

from yoked.db.engine import among
from yoked.db.locks import try_lock
from yoked.db.queue import BACKGROUND, Lane, mark_due
from yoked.db.tables.derived import due
from yoked.db.tables.sessions import sessions
from yoked.tasks.records import SessionData
from yoked.twins.backlog import Backlog, Wanted, read_backlogs
from yoked.twins.derive import (
    RecentTrials,
    follow_kept_twins,
    load_trials,
    measure_person,
    train_twin,
)
from yoked.twins.write import Row, assessment_row, twin_row, write_derived

_MARKS_PER_BATCH = {Lane.LIVE: 600, Lane.LAB: 100, Lane.FIT: 16}
_USUAL_BATCH, _READ_TOGETHER = 64, 16
_BATCH_SECONDS = 1
_MARKED = due.outerjoin(sessions, sessions.c.id == due.c.session_id)
_TRAINED_BY = {
    Lane.MEASURES: (),
    Lane.LIVE: (Lane.LIVE,),
    Lane.LAB: (Lane.LAB,),
    Lane.PHASE: (Lane.LIVE, Lane.LAB, Lane.PHASE),
    Lane.FIT: (Lane.FIT,),
}


def marked_studies(connection: Connection, *lanes: Lane) -> Sequence[int]:
    """0 stands for sessions that have since been deleted."""
    studies = select(func.coalesce(sessions.c.study_id, 0)).select_from(_MARKED).distinct()
    return connection.scalars(studies.where(due.c.lane.in_([lane.name for lane in lanes]))).all()


def advance_lane(
    engine: Engine, lane: Lane, recent: RecentTrials | None = None, *, study_id: int | None = None
) -> int:
    """Do one batch of the lane's marked sessions, and say how many were done.

    The marks go in the transaction that stores the results, so a killed worker loses nothing.
    """
    with engine.begin() as connection:
        # Derived rows need not wait for the disk: if they are lost, so is the removal of the marks.
        connection.execute(text("SET LOCAL synchronous_commit = off"))
        # `due` swings from empty to thousands of rows, so no plan that is kept would suit it.
        connection.execute(text("SET LOCAL plan_cache_mode = force_custom_plan"))
        chosen, only = [due.c.lane == lane.name], None
        if lane is Lane.LAB:
            study_id, only = _take_one_twin(connection)
            chosen.append(due.c.twin == only)
        if study_id is not None:
            chosen.append(func.coalesce(sessions.c.study_id, 0) == study_id)
        if not (marks := _claim(connection, chosen, _MARKS_PER_BATCH.get(lane, _USUAL_BATCH))):
            return 0

        def trains(wanted: Wanted) -> bool:
            return wanted.lane in _TRAINED_BY[lane] and only in (None, wanted.twin.key)

        def work(ids: Sequence[int]) -> set[int]:
            found = {b.session_id: b for b in read_backlogs(connection, among(sessions.c.id, ids))}
            backlogs, measures = [found[i] for i in ids if i in found], lane is Lane.MEASURES
            left = _advance(connection, backlogs, trains, measures, recent, _BATCH_SECONDS)
            _hand_on(connection, lane, [each for each in backlogs if each.session_id not in left])
            return left

        left = _despite_faults(connection, work, list(marks))
        done = [mark for session_id, own in marks.items() if session_id not in left for mark in own]
        connection.execute(delete(due).where(among(due.c.id, done)))
    return len(marks) - len(left)


def _despite_faults(
    connection: Connection, work: Callable[[Sequence[int]], set[int]], ids: Sequence[int]
) -> set[int]:
    """Passes over a session that its task cannot handle, so that it holds up no other."""
    try:
        with connection.begin_nested():
            return work(ids)
    except OperationalError:
        raise
    except Exception:
        if len(ids) > 1:
            return {left for each in ids for left in _despite_faults(connection, work, [each])}
        logging.getLogger(__name__).exception("Session %d was passed over", *ids)
        return set()


def _take_one_twin(connection: Connection) -> tuple[int, str]:
    """One that nobody else has in hand, so that a model which hangs holds up only itself."""
    study = func.coalesce(sessions.c.study_id, 0)
    waiting = select(study, due.c.twin).select_from(_MARKED).where(due.c.lane == Lane.LAB.name)
    oldest_first = waiting.group_by(sessions.c.study_id, due.c.twin).order_by(func.min(due.c.id))
    for study_id, key in connection.execute(oldest_first).all():
        if try_lock(connection, f"twin {study_id} {key}"):
            return study_id, key
    return -1, ""


def _claim(
    connection: Connection, chosen: Sequence[ColumnElement[bool]], most: int
) -> dict[int, list[int]]:
    """All the marks of some sessions. Studies take turns, each with its oldest."""
    turn = func.row_number().over(partition_by=sessions.c.study_id, order_by=due.c.id)
    turns = select(due.c.id, turn.label("turn")).select_from(_MARKED).where(*chosen).subquery()
    first = (
        select(due.c.session_id)
        .join(turns, turns.c.id == due.c.id)
        .order_by(turns.c.turn, due.c.id)
    )
    first = first.limit(most).with_for_update(of=due, skip_locked=True)
    marks: dict[int, list[int]] = {session_id: [] for session_id in connection.scalars(first)}
    if marks:
        every = select(due.c.id, due.c.session_id).select_from(_MARKED)
        every = every.where(*chosen, among(due.c.session_id, marks))
        for mark, session_id in connection.execute(every.with_for_update(of=due, skip_locked=True)):
            marks[session_id].append(mark)
    return marks


def _advance(
    connection: Connection,
    backlogs: Sequence[Backlog],
    trains: Callable[[Wanted], bool],
    measures: bool,
    recent: RecentTrials | None = None,
    seconds: float = math.inf,
) -> set[int]:
    """Gives the sessions that there was no time for. Only a live lane has `recent` trials."""
    needed = {b.session_id: list(filter(trains, b.needed_twins())) for b in backlogs}
    each_twin = [(b, wanted) for b in backlogs for wanted in needed[b.session_id]]
    ready = {} if recent is None else follow_kept_twins(connection, each_twin)
    assessed: list[Row] = []
    trained: list[Row] = []
    for backlog, wanted in each_twin:
        if record := ready.get((backlog.session_id, wanted.twin.key)):
            trained.append(twin_row(backlog, wanted, record))
            needed[backlog.session_id].remove(wanted)
    rest = [b for b in backlogs if needed[b.session_id] or (measures and b.needs_assessment())]
    deadline, left = monotonic() + seconds, {backlog.session_id for backlog in rest}
    for backlog, session in _with_trials(connection, rest, needed, recent):
        if session:
            if measures and backlog.needs_assessment():
                person = measure_person(connection, backlog, session)
                assessed.append(assessment_row(backlog, person))
            for wanted in needed[backlog.session_id]:
                record = train_twin(backlog, wanted, session, keep=recent is not None)
                trained.append(twin_row(backlog, wanted, record))
        left.remove(backlog.session_id)
        if monotonic() > deadline:
            break
    write_derived(connection, assessment_rows=assessed, twin_rows=trained)
    return left


def _with_trials(
    connection: Connection,
    backlogs: Sequence[Backlog],
    needed: Mapping[int, Sequence[Wanted]],
    recent: RecentTrials | None,
) -> Iterator[tuple[Backlog, SessionData | None]]:
    """A few at a time, so that few are read in vain when the time runs out."""
    for start in range(0, len(backlogs), _READ_TOGETHER):
        some = backlogs[start : start + _READ_TOGETHER]
        # Ends of phases are too far apart for trials to be worth keeping in memory between them.
        at_ends = [b for b in some if all(map(b.needs_summary, needed[b.session_id]))]
        loaded = load_trials(connection, at_ends)
        loaded |= load_trials(connection, [b for b in some if b.session_id not in loaded], recent)
        yield from ((backlog, loaded.get(backlog.session_id)) for backlog in some)


def _hand_on(connection: Connection, lane: Lane, backlogs: Sequence[Backlog]) -> None:
    """Marks each session in the lanes that are to do the rest."""
    marks: dict[tuple[Lane, str | None], list[int]] = defaultdict(list)
    for backlog in backlogs:
        to: set[tuple[Lane, str | None]] = set()
        if lane is Lane.LIVE and backlog.needs_assessment():
            to.add((Lane.MEASURES, None))
        for twin, _, own in backlog.needed_twins():
            if lane is Lane.LIVE and own is Lane.LAB:
                to.add((Lane.LAB, twin.key))
            elif lane is Lane.PHASE and own is Lane.FIT:
                to.add((Lane.FIT, None))
            elif lane not in (own, Lane.PHASE, Lane.FIT) and (lane, own) != (Lane.LAB, Lane.LIVE):
                to.add((Lane.PHASE, None))
        for place in to:
            marks[place].append(backlog.session_id)
    for (next_lane, key), session_ids in marks.items():
        if next_lane.job is BACKGROUND:
            session_ids = _without_waiting(connection, next_lane, session_ids)
        mark_due(connection, next_lane, session_ids, twin=key)


def _without_waiting(connection: Connection, lane: Lane, session_ids: Sequence[int]) -> list[int]:
    """While the background is behind, each trial would otherwise add another mark to its queue.

    A mark that a worker has in hand does not count, since that worker may have read too early.
    """
    marked = select(due.c.session_id).where(
        due.c.lane == lane.name, among(due.c.session_id, session_ids)
    )
    waiting = set(connection.scalars(marked.with_for_update(read=True, skip_locked=True)))
    return [each for each in session_ids if each not in waiting]


def advance_now(
    connection: Connection,
    *,
    session_ids: Collection[int],
    lanes: Collection[Lane] = tuple(Lane),
    seconds: float = math.inf,
) -> set[int]:
    """Measure and train here and now, for commands that must not depend on a worker.

    Gives the sessions that there was no time for.
    """
    backlogs = list(read_backlogs(connection, sessions.c.id.in_(session_ids)))
    return _advance(connection, backlogs, lambda each: each.lane in lanes, True, None, seconds)


def catch_up(
    engine: Engine,
    session_ids: Sequence[int],
    *,
    lanes: Collection[Lane] = tuple(Lane),
    progress: Callable[[int], None] = lambda _sessions: None,
) -> None:
    """The same in short transactions, so that what is done stays if the rest is abandoned."""
    for start in range(0, len(session_ids), _USUAL_BATCH):
        left = set(session_ids[start : start + _USUAL_BATCH])
        while before := len(left):
            with engine.begin() as connection:
                left = advance_now(connection, session_ids=left, lanes=lanes, seconds=5)
            progress(before - len(left))
