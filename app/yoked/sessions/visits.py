"""Ends one visit of a session, and begins the next."""

from datetime import datetime, timedelta
from typing import Literal

from sqlalchemy import Connection, case, func, select

from yoked.db.tables.sessions import sessions, trials
from yoked.sessions.life import DUE, LAPSED, move
from yoked.sessions.store import Session


def end_visit(connection: Connection, session: Session) -> None:
    """For a locked session that has all the visit's trials. A preview need not wait."""
    least, most = session.visits[session.visit].wait_hours or (0, 0)
    ended_at = _last_trial_at(connection, session)
    move(
        connection,
        session,
        "waiting",
        first_visit_ended_at=session.first_visit_ended_at or func.now(),
        opens_at=ended_at + timedelta(hours=least * (session.kind != "preview")),
        closes_at=ended_at + timedelta(hours=most),
    )


def stage_of_wait(connection: Connection, session: Session) -> Literal["early", "due", "lapsed"]:
    stage = case((DUE, "due"), (LAPSED, "lapsed"), else_="early")
    found: Literal["early", "due", "lapsed"] = connection.execute(
        select(stage).where(sessions.c.id == session.id)
    ).scalar_one()
    return found


def begin_next_visit(connection: Connection, *, session: Session) -> None:
    """For a locked session. Nothing changes unless it is due, whatever the study's status."""
    if session.status != "waiting" or stage_of_wait(connection, session) != "due":
        return
    waited = dict(session.waited_hours or {})
    if session.kind != "preview":
        elapsed = connection.execute(select(func.now())).scalar_one() - _last_trial_at(
            connection, session
        )
        waited[str(session.visits[session.visit].start)] = elapsed / timedelta(hours=1)
    changes = {"waited_hours": waited, "opens_at": None, "last_seen_at": func.now()}
    move(connection, session, "running", visit=session.visit + 1, **changes)


def _last_trial_at(connection: Connection, session: Session) -> datetime:
    """Not when the visit was ended, which a closed tab can put off until the person returns."""
    latest = select(func.max(trials.c.received_at)).where(trials.c.session_id == session.id)
    found: datetime = connection.execute(
        select(func.coalesce(latest.scalar_subquery(), func.now()))
    ).scalar_one()
    return found
