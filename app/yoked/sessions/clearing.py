"""Deletes the sessions with which a study was tried out."""

from typing import Literal

from sqlalchemy import ARRAY, BigInteger, Connection, any_, delete, literal, select

from yoked.accounts.audit import audit
from yoked.db.tables import complete_metadata
from yoked.db.tables.sessions import sessions
from yoked.sessions.simulated import stop_simulations
from yoked.studies.store import Study

UnrealKind = Literal["preview", "simulated"]


def clear_sessions(connection: Connection, *, study: Study, kind: UnrealKind, actor: str) -> int:
    """How many went. Real sessions can only be erased."""
    if kind == "simulated":
        stop_simulations(connection, study=study)
    doomed = select(sessions.c.id).where(
        sessions.c.study_id == study.id, sessions.c.kind == kind, sessions.c.kind != "real"
    )
    ids = connection.scalars(doomed.order_by(sessions.c.id).with_for_update()).all()
    any_of_them = any_(literal(list(ids), ARRAY(BigInteger)))
    for table in reversed(complete_metadata().sorted_tables):
        for key in table.foreign_keys:
            if key.references(sessions):
                connection.execute(delete(table).where(key.parent == any_of_them))
    connection.execute(delete(sessions).where(sessions.c.id == any_of_them))
    detail = f"Deleted {len(ids):,} {kind} sessions."
    audit(connection, actor=actor, action="session", study=study.slug, detail=detail)
    return len(ids)
