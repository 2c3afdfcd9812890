"""Ends one visit of a session, and begins the next."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import Any, Literal

from sqlalchemy import Connection, func, select

from yoked.db.tables.sessions import sessions, trials
from yoked.sessions.life import STANDING, move
from yoked.sessions.state import received_responses
from yoked.sessions.store import Session, get_session

Stage = Literal["early", "due", "lapsed"]

_STAGES: dict[str, Stage] = {"due": "due", "lapsed": "lapsed"}
_MILLISECOND = timedelta(milliseconds=1)
_LATE = timedelta(minutes=10)


def end_visit_if_done(connection: Connection, session: Session) -> bool:
    """Begins a locked session's wait, if one follows and all the visit's trials are stored.

    A time-out asks too, since the page may have been closed just after the last trial.
    """
    if session.visit == len(session.visits) or missing_trials(connection, session):
        return False
    least, most = session.visits[session.visit].wait_hours or (0, 0)
    ended_at = _last_trial_at(connection, session)
    move(
        connection,
        session,
        "waiting",
        first_visit_ended_at=session.first_visit_ended_at or func.now(),
        wait_began_at=ended_at,
        # A preview need not wait.
        opens_at=ended_at + timedelta(hours=least * (session.kind != "preview")),
        closes_at=ended_at + timedelta(hours=most),
    )
    return True


def missing_trials(connection: Connection, session: Session) -> int:
    return session.visits[session.visit - 1].stop - len(received_responses(connection, session))


def stage_of_wait(connection: Connection, session: Session) -> Stage:
    return _STAGES.get(standing_of(connection, session), "early")


def standing_of(connection: Connection, session: Session) -> str:
    return str(connection.scalar(select(STANDING).where(sessions.c.id == session.id)))


def begin_next_visit(connection: Connection, *, session: Session) -> None:
    """For a locked session. Nothing changes unless it is due, whatever the study's status."""
    if standing_of(connection, session) == "due":
        _begin(connection, session)


def follow_trials(connection: Connection, session: Session, items: Sequence[Any]) -> Session:
    """Trials of the next visit show that it had begun, though a restore has since undone that."""
    if session.status != "waiting" or standing_of(connection, session) == "waiting":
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
    timed = [
        (arrived - received_at, max(last_ms - onset_ms, 0) * _MILLISECOND)
        for received_at, run, onset_ms in rows
        if run == last_run and None not in (onset_ms, last_ms)
    ]
    for (arriving, playing), (by_server, by_browser) in pairwise(timed):
        if by_server > _LATE:
            # A browser's clock stops while its computer sleeps. So it is believed only if the
            # trials since came in a rush, and not at the pace at which they were played.
            held_up = arriving <= playing / 2
            delay: timedelta = max(by_server - by_browser, timedelta(0))
            return arrived - delay if held_up else arrived
    return arrived
