"""Who is where in a study. Each count is of one kind of session."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, Row, exists, func, or_, select

from yoked.db.tables.derived import assessments
from yoked.db.tables.sessions import CELL, recruiter_identities, sessions
from yoked.db.tables.studies import study_versions
from yoked.sessions.life import (
    DUE,
    EARLY,
    EXCLUSION_REASON,
    INCLUDED,
    LAPSED,
    STANDING,
    WITH_ASSESSMENTS,
)
from yoked.sessions.messages import Kind
from yoked.studies.store import Study

Group = Literal[
    "all",
    "usable",
    "running",
    "excluded",
    "timed_out",
    "waiting",
    "due",
    "lapsed",
    "started",
    "screened_out",
    "withdrawn",
    "erased",
    "flagged",
]
Tally = dict[Group, int]

_status = sessions.c.status
GROUPS: dict[Group, ColumnElement[bool]] = {
    "all": _status.is_not(None),
    "usable": INCLUDED,
    "running": _status == "running",
    "excluded": (_status == "finished") & ~INCLUDED,
    "timed_out": _status == "timed_out",
    "waiting": EARLY,
    "due": DUE,
    "lapsed": LAPSED,
    "started": _status == "started",
    "screened_out": _status == "screened_out",
    "withdrawn": (_status == "withdrawn") & ~sessions.c.erased_by_researcher,
    "erased": sessions.c.erased_by_researcher.is_(True),
    "flagged": or_(sessions.c.done_twice, func.json_array_length(assessments.c.flags) > 0),
}


def tally(connection: Connection, *, study: Study) -> dict[Kind, Tally]:
    """Over all of the study's designs."""
    counts = (func.count().filter(member) for member in GROUPS.values())
    rows = connection.execute(
        select(sessions.c.kind, *counts)
        .select_from(WITH_ASSESSMENTS)
        .where(sessions.c.study_id == study.id)
        .group_by(sessions.c.kind)
    )
    tallies: dict[Kind, Tally] = defaultdict(lambda: dict.fromkeys(GROUPS, 0))
    tallies.update({kind: dict(zip(GROUPS, numbers, strict=True)) for kind, *numbers in rows})
    return tallies


def has_real_sessions(connection: Connection, *, study: Study) -> bool:
    real = exists().where(sessions.c.study_id == study.id, sessions.c.kind == "real")
    return bool(connection.scalar(select(real)))


def overview(connection: Connection, studies: Sequence[Study]) -> dict[int, Row[*tuple[Any, ...]]]:
    """By study id, for those with sessions. `usable` counts the latest design, as targets do."""
    count, real = func.count(), sessions.c.kind == "real"
    latest = study_versions.alias()
    rows = connection.execute(
        select(
            sessions.c.study_id,
            count.filter(real, INCLUDED, study_versions.c.design == latest.c.design).label(
                "usable"
            ),
            count.filter(real, GROUPS["running"]).label("running"),
            count.filter(sessions.c.kind == "simulated").label("simulated"),
            func.max(sessions.c.last_seen_at).filter(real).label("last_seen_at"),
        )
        .select_from(WITH_ASSESSMENTS.join(study_versions))
        .join(latest, latest.c.study_id == sessions.c.study_id)
        .where(latest.c.id.in_([study.version.id for study in studies]))
        .group_by(sessions.c.study_id)
    )
    return {row.study_id: row for row in rows}


def roster_page(
    connection: Connection,
    *,
    study: Study,
    kind: Kind,
    group: Group,
    condition: str,
    search: str,
    by_identifier: bool,
    offset: int,
    limit: int,
) -> tuple[Sequence[Row[*tuple[Any, ...]]], int]:
    """Some of the matching sessions, those under way first, and how many match.

    `search` is part of a participant's code or, with `by_identifier`, a recruiter's whole ID.
    """
    wanted = [sessions.c.study_id == study.id, sessions.c.kind == kind, GROUPS[group]]
    if condition:
        wanted.append(CELL.in_([condition]))
    if search:
        found = sessions.c.participant.icontains(search, autoescape=True)
        wanted.append(or_(found, _is_identified_as(search)) if by_identifier else found)
    matching = select(func.count()).select_from(WITH_ASSESSMENTS).where(*wanted)
    rows = connection.execute(
        select(
            sessions,
            CELL,
            STANDING.label("standing"),
            assessments.c.flags,
            assessments.c.final,
            INCLUDED.label("included"),
            EXCLUSION_REASON.label("exclusion_reason"),
        )
        .select_from(WITH_ASSESSMENTS)
        .where(*wanted)
        .order_by(GROUPS["running"].desc(), sessions.c.id.desc())
        .offset(offset)
        .limit(limit)
    )
    return rows.all(), connection.execute(matching).scalar_one()


def ids_to_invite(connection: Connection, *, study: Study, visit: int) -> Sequence[str]:
    """The recruiter's. Those who began the visit uninvited still need its study, to be paid.

    Nobody who has withdrawn is invited, except to a visit that they had completed.
    """
    theirs = select(recruiter_identities.c.person_id).join(sessions)
    own = sessions.c
    ended_it = (own.visit > visit) | own.opens_at.is_not(None) | own.finished_at.is_not(None)
    began = (own.visit >= visit) & (ended_it | (_status != "withdrawn"))
    wanted = (DUE & (own.visit == visit - 1)) | began
    due = theirs.where(sessions.c.study_id == study.id, sessions.c.kind == "real", wanted)
    return connection.scalars(due.order_by(sessions.c.closes_at)).all()


def _is_identified_as(identifier: str) -> ColumnElement[bool]:
    identity = recruiter_identities.c
    # A lab's subject codes are stored in capitals.
    spellings = [identifier, identifier.upper()]
    named = or_(identity.person_id.in_(spellings), identity.submission_id == identifier)
    return sessions.c.id.in_(select(identity.session_id).where(named))
