"""Ends one visit of a session, and begins the next."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from sqlalchemy import Connection, case, func, select

from yoked.db.tables.sessions import sessions, trials
from yoked.sessions.life import DUE, LAPSED, move
from yoked.sessions.state import received_responses
from yoked.sessions.store import Session, get_session

_MILLISECOND = timedelta(milliseconds=1)
_LATE = timedelta(minutes=10)


def end_visit(connection: Connection, session: Session) -> None:
    """For a locked session that has all the visit's trials. A preview need not wait."""
    least, most = session.visits[session.visit].wait_hours or (0, 0)
    ended_at = _last_trial_at(connection, session)
    move(
        connection,
        session,
        "waiting",
        first_visit_ended_at=session.first_visit_ended_at or func.now(),
        wait_began_at=ended_at,
        opens_at=ended_at + timedelta(hours=least * (session.kind != "preview")),
        closes_at=ended_at + timedelta(hours=most),
    )


def end_visit_if_done(connection: Connection, session: Session) -> None:
    """For someone who closed the page between their last trial and its word to end the visit."""
    if session.visit < len(session.visits) and not missing_trials(connection, session):
        end_visit(connection, session)


def missing_trials(connection: Connection, session: Session) -> int:
    return session.visits[session.visit - 1].stop - len(received_responses(connection, session))


def stage_of_wait(connection: Connection, session: Session) -> Literal["early", "due", "lapsed"]:
    stage = case((DUE, "due"), (LAPSED, "lapsed"), else_="early")
    found: Literal["early", "due", "lapsed"] = connection.execute(
        select(stage).where(sessions.c.id == session.id)
    ).scalar_one()
    return found


def begin_next_visit(connection: Connection, *, session: Session) -> None:
    """For a locked session. Nothing changes unless it is due, whatever the study's status."""
    if session.status == "waiting" and stage_of_wait(connection, session) == "due":
        _begin(connection, session)


def follow_trials(connection: Connection, session: Session, items: Sequence[Any]) -> Session:
    """Trials of the next visit show that it had begun, though a restore has since undone that."""
    if session.status != "waiting" or stage_of_wait(connection, session) == "early":
        return session
    indices = (item.get("trial_index") for item in items if isinstance(item, dict))
    if any(type(each) is int and each >= session.visits[session.visit].start for each in indices):
        _begin(connection, session)
    return get_session(connection, session.id)


def _begin(connection: Connection, session: Session) -> None:
    changes = {"visit": session.visit + 1, "opens_at": None, "last_seen_at": func.now()}
    move(connection, session, "running", **changes)


def _last_trial_at(connection: Connection, session: Session) -> datetime:
    """Last trials that stayed in the browser are dated from one that did not, by its clock."""
    data, first = trials.c.data, session.visits[session.visit - 1].start
    rows = connection.execute(
        select(trials.c.received_at, data["run"].as_integer(), data["onset_ms"].as_float())
        .where(trials.c.session_id == session.id, trials.c.trial_index >= first)
        .order_by(trials.c.trial_index.desc())
    ).all()
    if not rows:
        return datetime.now(UTC)
    arrived: datetime = rows[0].received_at
    _, last_run, last_ms = rows[0]
    for received_at, run, onset_ms in rows:
        if run == last_run and None not in (onset_ms, last_ms) and arrived - received_at > _LATE:
            since_ms = min(max(last_ms - onset_ms, 0), (arrived - received_at) / _MILLISECOND)
            dated: datetime = received_at + since_ms * _MILLISECOND
            return dated
    return arrived
