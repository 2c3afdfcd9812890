"""A researcher's decision to include or exclude a finisher, against the design's own rule."""

from sqlalchemy import Connection, insert, update

from yoked.db.tables.sessions import overrides, sessions
from yoked.errors import ConflictError, FieldError
from yoked.sessions.store import Session

MAX_REASON_LENGTH = 2_000


def override_inclusion(
    connection: Connection, *, session: Session, included: bool | None, reason: str
) -> None:
    """None goes back to the design's rule."""
    reason = reason.replace("\0", "").strip()
    if not 0 < len(reason) <= MAX_REASON_LENGTH:
        raise FieldError({"reason": f"Give a reason, of at most {MAX_REASON_LENGTH} characters."})
    if session.status != "finished":
        raise ConflictError("Only a finished session can be included or excluded.")
    if included and session.trials_stored < session.task.fewest_trials():
        raise ConflictError("This session lacks trials, so its measures cannot be computed.")
    connection.execute(
        update(sessions)
        .where(sessions.c.id == session.id)
        .values(override_included=included, override_reason=reason)
    )
    connection.execute(
        insert(overrides).values(session_id=session.id, included=included, reason=reason)
    )
