"""Brings what is newer than the backup from the replaced database into the restored one.

One rule holds for every table that is not named here, and so for any that is added later: what the
replaced database says about a study, a session or an account takes the place of what the backup
says. A study, session or account that only the backup has comes back, with all its rows.
"""

from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Table,
    TableClause,
    and_,
    delete,
    exists,
    func,
    or_,
    select,
    true,
    tuple_,
    update,
)
from sqlalchemy.dialects.postgresql import insert

from yoked.db.tables.accounts import audit_log
from yoked.db.tables.base import metadata
from yoked.db.tables.choices import choices
from yoked.db.tables.derived import assessments, due, fits, twins
from yoked.db.tables.operations import restores
from yoked.db.tables.predictions import frozen_predictions
from yoked.db.tables.recruitment import (
    payment_batches,
    payment_checks,
    payments,
    reconciliations,
    sona_credits,
    time_payments,
)
from yoked.db.tables.sessions import (
    events,
    overrides,
    questionnaires,
    recruiter_identities,
    schedules,
    sessions,
    set_aside,
    trials,
)
from yoked.db.tables.studies import studies, study_files, study_versions
from yoked.db.tables.sweeps import plans, sweep_parts, sweep_steps, sweeps
from yoked.operations.backup import PASSING_TABLES
from yoked.operations.restore.replaced import Replaced
from yoked.recruitment.retiring import remove_study_rows
from yoked.sessions.life import UNBROKEN_TRIALS

_AS_IN_THE_BACKUP = (sweeps, sweep_parts, sweep_steps, plans, due, fits)
_ONLY_ADDED_TO = (
    trials,
    schedules,
    questionnaires,
    events,
    set_aside,
    study_versions,
    study_files,
    frozen_predictions,
    audit_log,
    restores,
)
"""A row that is missing or different in the replaced database was damaged: the backup's stays."""
_NEVER_DELETED = (choices, overrides, payment_checks, reconciliations, sona_credits, time_payments)
"""Short of an erasure, which the list of erasures repeats. A row that is missing was lost."""


def is_collected_here(rows: Table | TableClause) -> ColumnElement[bool]:
    """Whether a session is a person's, which unlike the others could not be made again."""
    return and_(rows.c.kind.not_in(("preview", "simulated")), ~rows.c.imported)


def prolific_study_id(spec: dict[str, Any]) -> str | None:
    """Read here, because Postgres cannot look inside JSON that holds a NUL."""
    study_id: str | None = spec.get("recruiter", {}).get("prolific_study_id")
    return study_id


def carry_over(connection: Connection, replaced: Replaced) -> None:
    carried = {
        table: old
        for table, old in replaced.copies.items()
        if table not in _AS_IN_THE_BACKUP and table.name not in PASSING_TABLES
    }
    owners = {key.column.table for table in metadata.sorted_tables for key in table.foreign_keys}
    _delete_studies_again(connection, carried)
    for table, old in carried.items():
        if table not in owners and table not in (*_ONLY_ADDED_TO, *_NEVER_DELETED):
            superseded = _has_owners(table, table, among=carried)
            connection.execute(delete(table).where(superseded, _may_have_been_deleted(table, old)))
        rows = select(old).where(_has_owners(table, old), _is_wanted(connection, table, carried))
        statement = insert(table).from_select(old.c.keys(), rows)
        if table in _ONLY_ADDED_TO:
            statement = statement.on_conflict_do_nothing(constraint=table.primary_key)
        else:
            newer = {name: statement.excluded[name] for name in old.c.keys()}  # noqa: SIM118
            statement = statement.on_conflict_do_update(constraint=table.primary_key, set_=newer)
        connection.execute(statement)
    _count_trials_again(connection)
    _forget_what_lost_trials_gave(connection)


def _may_have_been_deleted(table: Table, old: TableClause) -> ColumnElement[bool]:
    """Any other missing row was lost, and without it someone would be paid twice, or never."""
    if table is payments:
        cancelled = select(payment_batches.c.id).where(payment_batches.c.status == "not_paid")
        return payments.c.batch_id.in_(cancelled)
    if table is recruiter_identities:
        turned_away = select(sessions.c.id).where(sessions.c.screen_out_reason == "study_full")
        person = ("study_id", "recruiter", "person_id")
        enrolled_now = tuple_(*table.c[person]).in_(select(*old.c[person]))
        return table.c.session_id.in_(turned_away) | enrolled_now
    return true()


def _has_owners(
    table: Table, rows: Table | TableClause, *, among: dict[Table, TableClause] | None = None
) -> ColumnElement[bool]:
    """Whether all that a row refers to is in the restored tables, or else in those given."""
    conditions: list[ColumnElement[bool]] = []
    for key in table.foreign_keys:
        owners = key.column.table if among is None else among.get(key.column.table)
        if owners is not None and key.parent.name in rows.c:
            reference = rows.c[key.parent.name]
            known = reference.in_(select(owners.alias().c[key.column.name]))
            conditions.append(or_(reference.is_(None), known))
    return and_(true(), *conditions)


def _is_wanted(
    connection: Connection, table: Table, carried: dict[Table, TableClause]
) -> ColumnElement[bool]:
    """A new session is kept if it is a person's; a new study if people or a recruiter know it."""
    old = carried[table]
    if table is sessions:
        return or_(old.c.id.in_(select(sessions.c.id)), is_collected_here(old))
    if table is not studies:
        return true()
    holders: list[Any] = [select(studies.c.id)]
    for other, rows in carried.items():
        if other is sessions:
            holders.append(select(rows.c.study_id).where(is_collected_here(rows)))
        elif other is study_versions:
            specs = connection.execute(select(*rows.c["study_id", "spec"]))
            holders.append({study_id for study_id, spec in specs if prolific_study_id(spec)})
        elif "study_id" in rows.c and other is not study_files:
            holders.append(select(rows.c.study_id))
    return or_(*map(old.c.id.in_, holders))


def _delete_studies_again(connection: Connection, carried: dict[Table, TableClause]) -> None:
    """Only those that the log says were deleted. One that was merely lost must come back."""
    if (log := carried.get(audit_log)) is None:
        return
    deleted = exists().where(
        log.c.action == "deletion", log.c.study == studies.c.slug, log.c.at > studies.c.created_at
    )
    for study_id in connection.scalars(select(studies.c.id).where(deleted)).all():
        remove_study_rows(connection, study_id)


def _count_trials_again(connection: Connection) -> None:
    """A session's counts may cover trials that neither database has any longer."""
    theirs = trials.c.session_id == sessions.c.id
    stored = select(func.count()).where(theirs).scalar_subquery()
    last = select(func.max(trials.c.trial_index)).where(theirs).scalar_subquery()
    connection.execute(
        update(sessions)
        .where(sessions.c.trials_stored != stored)
        .values(trials_stored=stored, trials_reached=func.coalesce(last + 1, 0))
    )


def _forget_what_lost_trials_gave(connection: Connection) -> None:
    """The worker never replaces a row by one from fewer trials, so these would stand for ever."""
    for table in (assessments, twins):
        own = table.c.session_id == sessions.c.id
        connection.execute(delete(table).where(own, table.c.trials_seen > UNBROKEN_TRIALS))
