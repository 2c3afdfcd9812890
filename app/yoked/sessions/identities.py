"""Who a recruiter says a participant is. Kept in its own table, apart from their data."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, fields
from datetime import timedelta
from uuid import UUID

from sqlalchemy import (
    ARRAY,
    Connection,
    Uuid,
    any_,
    delete,
    exists,
    func,
    insert,
    literal,
    select,
)

from yoked.db.tables.sessions import recruiter_identities, sessions
from yoked.sessions.store import Session, find_session
from yoked.studies.store import Study

_identity = recruiter_identities.c
# It outlasts the window, for someone who did the visit by their own link and now needs its code.
_COMING_BACK = _identity.session_id.in_(
    select(sessions.c.id)
    .where(func.now() < sessions.c.closes_at + timedelta(days=7))
    .correlate(None)
)


@dataclass(frozen=True, kw_only=True)
class Identity:
    recruiter: str
    person_id: str
    submission_id: str | None = None
    """Set only where it cannot be guessed, nor `person_id` with it: they resume the session."""
    project_id: str | None = None


def store_identity(
    connection: Connection, *, session_id: int, study_id: int, identity: Identity
) -> None:
    connection.execute(
        insert(recruiter_identities).values(
            session_id=session_id, study_id=study_id, **asdict(identity)
        )
    )


def forget_identities(connection: Connection, *, uids: Collection[UUID]) -> None:
    theirs = select(sessions.c.id).where(sessions.c.uid == any_(literal(list(uids), ARRAY(Uuid))))
    connection.execute(delete(recruiter_identities).where(_identity.session_id.in_(theirs)))


def read_identity(connection: Connection, session: Session) -> Identity | None:
    columns = (_identity[field.name] for field in fields(Identity))
    row = connection.execute(select(*columns).where(_identity.session_id == session.id)).first()
    return Identity(**row._asdict()) if row else None


def find_by_link(connection: Connection, *, study: Study, identity: Identity) -> Session | None:
    """Locked. A link that can be guessed finds only a session that holds nothing but consent."""
    # A recruiter runs a later visit as a study of its own, with another submission. A person's ID
    # is known to every lab that has recruited them, but that study's only to those it invites.
    invited = identity.project_id in study.version.spec.recruiter.later_study_ids
    owner = select(_identity.session_id).where(
        _identity.study_id == study.id,
        _identity.recruiter == identity.recruiter,
        _identity.person_id == identity.person_id,
        (_identity.submission_id == identity.submission_id) | (_COMING_BACK & invited),
    )
    session = find_session(connection, sessions.c.id == owner.scalar_subquery(), lock=True)
    return session if session and (identity.submission_id or session.status == "started") else None


def is_coming_back(connection: Connection, *, identity: Identity, study_id: int) -> bool:
    """Whether this person has done a visit here, and may be here for another."""
    theirs = exists().where(
        _identity.study_id == study_id,
        _identity.recruiter == identity.recruiter,
        _identity.person_id == identity.person_id,
        _COMING_BACK,
    )
    return bool(connection.scalar(select(theirs)))


def has_taken_part(connection: Connection, *, identity: Identity, study_id: int | None) -> bool:
    """In the study given or, with None, for real in any."""
    seen = exists().where(
        _identity.recruiter == identity.recruiter, _identity.person_id == identity.person_id
    )
    if study_id is None:
        seen = seen.where(_identity.session_id == sessions.c.id, sessions.c.kind == "real")
    else:
        seen = seen.where(_identity.study_id == study_id)
    return bool(connection.scalar(select(seen)))
