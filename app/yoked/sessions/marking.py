"""A researcher's mark on a session that came through the study's link but was only a test."""

from sqlalchemy import Connection, func, select, update

from yoked.accounts.audit import audit
from yoked.db.tables.sessions import sessions
from yoked.errors import ConflictError
from yoked.sessions.store import Session


def mark_session(connection: Connection, *, session: Session, as_test: bool, actor: str) -> str:
    """For a locked session. Gives a sentence on the outcome. A repeat changes nothing.

    Kinds never mix, so the kind alone takes a test out of counts, results, exports and debts.
    """
    if session.kind not in ("real", "test"):
        raise ConflictError(f"A {session.kind} session never counts, so it needs no mark.")
    kind = "test" if as_test else "real"
    detail = f"Marked {session.participant} as {'a test' if as_test else 'a real participant'}."
    if session.kind != kind:
        connection.execute(update(sessions).where(sessions.c.id == session.id).values(kind=kind))
        slug = session.version.spec.slug
        audit(connection, actor=actor, action="session", study=slug, detail=detail)
    return detail


def count_tests(connection: Connection, *, study_id: int) -> int:
    tests = select(func.count()).where(sessions.c.study_id == study_id, sessions.c.kind == "test")
    return connection.execute(tests).scalar_one()


def notes_on_tests(count: int) -> list[str]:
    """What every report and export says of them."""
    if count == 1:
        return ["1 session was marked as a test by a researcher, and is left out."]
    words = f"{count:,} sessions were marked as tests by a researcher, and are left out."
    return [words] if count else []
