"""A session's statuses, and what follows from them."""

from typing import Any

from sqlalchemy import Connection, and_, case, exists, func, select, update

from yoked.analysis.people import INCOMPLETE as INCOMPLETE
from yoked.db.tables.derived import assessments
from yoked.db.tables.sessions import sessions, trials
from yoked.errors import ConflictError
from yoked.sessions.messages import Status
from yoked.sessions.store import Session

TRANSITIONS: dict[Status, tuple[Status, ...]] = {
    "started": ("running", "screened_out", "withdrawn"),
    "running": ("timed_out", "waiting", "finished", "withdrawn"),
    "timed_out": ("running", "waiting", "finished", "withdrawn"),
    "waiting": ("running", "withdrawn"),
    "finished": ("withdrawn",),
    "screened_out": ("withdrawn",),
    "withdrawn": (),
}
TAKES_NEW_TRIALS: tuple[Status, ...] = ("running", "timed_out")

_WAITING = sessions.c.status == "waiting"
EARLY = _WAITING & (func.now() < sessions.c.opens_at)
LAPSED = _WAITING & (func.now() > sessions.c.closes_at)
DUE = _WAITING & ~EARLY & ~LAPSED
"""By the clock, so that no worker is needed for a window to open or close."""
STANDING = case((DUE, "due"), (LAPSED, "lapsed"), else_=sessions.c.status)
"""The status, but for those whose window has opened."""

PAID_FROM = func.coalesce(sessions.c.first_visit_ended_at, sessions.c.finished_at)
"""When they earned the recruiter's reward, if they have."""

BY_RESEARCHER = "by_researcher"

WITH_ASSESSMENTS = sessions.outerjoin(assessments)

INCLUDED = and_(
    sessions.c.status == "finished",
    func.coalesce(sessions.c.override_included, assessments.c.exclusion_reason.is_(None)),
)
"""Select from `WITH_ASSESSMENTS`. A finisher counts as included until found otherwise."""

EXCLUSION_REASON = case(
    (INCLUDED, None),
    (sessions.c.status != "finished", INCOMPLETE),
    (sessions.c.override_included.is_(False), BY_RESEARCHER),
    else_=assessments.c.exclusion_reason,
)
EXCLUSION_REASONS = {
    INCOMPLETE: "Not every trial is stored.",
    BY_RESEARCHER: "Excluded by a researcher, who gave a reason.",
}
"""Each task adds its own."""

_index = func.generate_series(0, sessions.c.trials_stored).column_valued("wanted")
_stored = exists().where(trials.c.session_id == sessions.c.id, trials.c.trial_index == _index)

UNBROKEN_TRIALS = case(
    (sessions.c.trials_stored == sessions.c.trials_reached, sessions.c.trials_stored),
    else_=select(func.min(_index))
    .where(~_stored.correlate_except(trials))
    .correlate(sessions)
    .scalar_subquery(),
)
"""How many trials are stored before the first gap."""


def exclusion_reason(
    *, status: str, override_included: bool | None, design_reason: str | None
) -> str | None:
    """`EXCLUSION_REASON` for what is not stored: files, and measures newer than a snapshot."""
    if status != "finished":
        return INCOMPLETE
    if override_included is None:
        return design_reason
    return None if override_included else BY_RESEARCHER


def move(connection: Connection, session: Session, status: Status, **changes: Any) -> None:
    """Change the status of a session that the caller has locked."""
    if status not in TRANSITIONS[session.status]:
        raise ConflictError(f"A session that is {session.status} cannot become {status}.")
    connection.execute(
        update(sessions).where(sessions.c.id == session.id).values(status=status, **changes)
    )
