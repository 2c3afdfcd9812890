"""Erasure: the one way in which stored trials are ever removed."""

from collections.abc import Collection
from pathlib import Path
from uuid import UUID

from sqlalchemy import Connection, delete, func, select, tuple_, update

from yoked.accounts.sent_forms import forget_outcomes
from yoked.db.tables.choices import choices
from yoked.db.tables.derived import assessments, fits, twins
from yoked.db.tables.sessions import (
    events,
    overrides,
    questionnaires,
    schedules,
    sessions,
    set_aside,
    trials,
)
from yoked.db.tables.studies import studies
from yoked.db.tables.sweeps import sweep_parts, sweep_steps
from yoked.sessions.crashes import CRASHED, LOST_MS
from yoked.sessions.erasure_ledger import note_erasures, noted_erasures
from yoked.sessions.identities import forget_identities
from yoked.sessions.store import Session

_ERASED_TABLES = (
    trials,
    set_aside,
    events,
    questionnaires,
    overrides,
    schedules,
    choices,
    assessments,
    twins,
    fits,
    sweep_parts,
    sweep_steps,
)


def withdraw(
    connection: Connection, *, session: Session, ledger: Path, by_researcher: bool = False
) -> None:
    """Erase a session. The ledger is written first, so that no restore can bring it back."""
    if session.erased_at is None:
        note_erasures(ledger, [session.uid])
        theirs = [session.uid] if by_researcher else []
        note_erasures(ledger, theirs, "by_researcher")
        _erase_sessions(connection, [session.uid], by_researcher=theirs)


def erase_again(connection: Connection, *, ledger: Path) -> int:
    """Undo what an older backup has brought back, and say how many sessions that was."""
    forget_identities(connection, uids=noted_erasures(ledger, "identity"))
    theirs = noted_erasures(ledger, "by_researcher")
    return _erase_sessions(connection, noted_erasures(ledger), by_researcher=theirs)


def _erase_sessions(
    connection: Connection, uids: Collection[UUID], *, by_researcher: Collection[UUID]
) -> int:
    """What stays is what is owed: points, times, any crash and the recruiter's identifiers.

    The tokens stay too, so that a browser which still holds trials is told to drop them.
    """
    # The strongest lock, which a worker that is about to store twins must also wait for.
    doomed = select(sessions.c.id).where(sessions.c.uid.in_(uids), sessions.c.erased_at.is_(None))
    ids = connection.scalars(doomed.order_by(sessions.c.id).with_for_update()).all()
    connection.execute(
        update(sessions)
        .where(sessions.c.id.in_(ids))
        .values(
            status="withdrawn",
            erased_at=func.now(),
            erased_by_researcher=sessions.c.uid.in_(by_researcher),
            crashed_when_erased=CRASHED,
            lost_ms_when_erased=LOST_MS,
            condition=None,
            arm=None,
            seed=None,
            device=None,
            wrong_checks=None,
            trials_stored=0,
            trials_reached=0,
            done_twice=False,
            override_included=None,
            override_reason=None,
            donor_study=None,
            yoked_to=None,
        )
    )
    for table in _ERASED_TABLES:
        connection.execute(delete(table).where(table.c.session_id.in_(ids)))
    donors = select(studies.c.slug, sessions.c.participant).join_from(sessions, studies)
    link = tuple_(sessions.c.donor_study, sessions.c.yoked_to)
    theirs = link.in_(donors.where(sessions.c.id.in_(ids)).correlate(None))
    connection.execute(update(sessions).where(theirs).values(yoked_to=None))
    if ids:
        forget_outcomes(connection)
    return len(ids)
