"""Puts a study away: archives any, and deletes one that no real person's data or pay hangs on."""

from sqlalchemy import ColumnElement, Connection, Table, delete, func, select, update

from yoked.accounts.audit import audit
from yoked.accounts.sent_forms import forget_outcomes
from yoked.db.locks import lock
from yoked.db.tables import complete_metadata
from yoked.db.tables.sessions import sessions
from yoked.db.tables.studies import studies
from yoked.errors import ConflictError
from yoked.recruitment.identifiers import loose_ends
from yoked.recruitment.ledger import read_ledger
from yoked.sessions.donors import dependent_studies
from yoked.sessions.simulated import stop_simulations
from yoked.studies.store import Study, get_study_by_id, set_status


def set_archived(connection: Connection, *, study: Study, archived: bool, actor: str) -> Study:
    """Archiving takes a study off the list, and closes it if it was open or paused."""
    lock(connection, f"edit study {study.id}")
    study = get_study_by_id(connection, study.id)
    if archived == study.archived:
        return study
    detail = "Archived the study." if archived else "Took the study out of the archive."
    if archived and study.status in ("open", "paused"):
        set_status(connection, study=study, status="closed")
        detail = f"Changed from {study.status} to closed, and archived the study."
    this = update(studies).where(studies.c.id == study.id)
    connection.execute(this.values(archived_at=func.now() if archived else None))
    audit(connection, actor=actor, action="status", study=study.slug, detail=detail)
    return get_study_by_id(connection, study.id)


def reasons_to_keep(connection: Connection, study: Study) -> list[str]:
    """Empty if the study can be deleted. Imported sessions still exist where they came from."""
    collected = select(func.count()).where(
        sessions.c.study_id == study.id, sessions.c.kind == "real", ~sessions.c.imported
    )
    people = connection.scalar(collected)
    reasons = [f"sessions collected here from real people: {people:,}"] if people else []
    if yoked := dependent_studies(connection, study.slug):
        reasons.append(f"real people who are yoked to its people, in {', '.join(yoked)}")
    return reasons + loose_ends(connection, study, read_ledger(connection, study))


def refuse_if_needed(connection: Connection, study: Study) -> None:
    if reasons := reasons_to_keep(connection, study):
        raise ConflictError(
            f"{study.slug} cannot be deleted, because of {'; '.join(reasons)}. Archive it instead."
        )


def delete_study(connection: Connection, *, study: Study, actor: str) -> None:
    """With everything that it holds. Only its entries in the audit log stay."""
    lock(connection, f"edit study {study.id}")
    stop_simulations(connection, study=study)
    this, its_sessions = studies.c.id == study.id, sessions.c.study_id == study.id
    # With these locks nobody can enrol, and no test can turn real, between the check and the end.
    connection.execute(select(studies.c.id).where(this).with_for_update())
    locked = select(sessions.c.id).where(its_sessions).order_by(sessions.c.id).with_for_update()
    count = len(connection.scalars(locked).all())
    study = get_study_by_id(connection, study.id)
    refuse_if_needed(connection, study)
    remove_study_rows(connection, study.id)
    detail = f"Deleted the study “{study.version.spec.title}”. Sessions in it: {count:,}."
    audit(connection, actor=actor, action="deletion", study=study.slug, detail=detail)


def remove_study_rows(connection: Connection, study_id: int) -> None:
    """With no check and no entry in the audit log."""
    _delete_with_dependants(connection, studies, studies.c.id == study_id)
    forget_outcomes(connection)


def _delete_with_dependants(
    connection: Connection, table: Table, rows: ColumnElement[bool]
) -> None:
    for dependant in reversed(complete_metadata().sorted_tables):
        for key in dependant.foreign_keys:
            if key.references(table):
                referring = key.parent.in_(select(key.column).where(rows))
                _delete_with_dependants(connection, dependant, referring)
    connection.execute(delete(table).where(rows))
