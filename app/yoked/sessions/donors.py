"""The finishers whose sequences yoked people play: who is free, and what they were shown.

Nothing marks a donor as used. That follows from the sessions that name them, so a donor is free
again at the moment that their partner stops holding a place.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, or_, select, tuple_, update

from yoked.db.locks import lock
from yoked.db.tables.derived import assessments
from yoked.db.tables.sessions import CELL, recruiter_identities, sessions
from yoked.db.tables.studies import studies, study_versions
from yoked.errors import FieldError
from yoked.sessions.data import load_session_data
from yoked.sessions.identities import read_identity
from yoked.sessions.life import INCLUDED, WITH_ASSESSMENTS
from yoked.sessions.messages import Kind
from yoked.sessions.silence import is_under_way
from yoked.sessions.store import Session, get_session, lock_living
from yoked.studies.spec import StudySpec
from yoked.studies.versions import Version, usable_versions
from yoked.studies.yoking import DonorSource, donor_version, partner_cells, sources_of
from yoked.tasks.columns import Step
from yoked.tasks.factors import cells_of
from yoked.tasks.protocol import AnyTask

_LINK = tuple_(sessions.c.donor_study, sessions.c.yoked_to)


class Donor(NamedTuple):
    id: int
    participant: str
    kind: Kind
    cell: str
    seed: int
    trials: int
    assessed: bool
    """Whether it is settled that they are included. A finisher is, until found otherwise."""


@dataclass(frozen=True, kw_only=True)
class Supply:
    """The usable donors of one yoked cell."""

    free: Sequence[Donor] = ()
    used: int = 0
    """For real people, by any study."""
    paired: int = 0
    """Those of the used who have a usable partner in this cell."""
    problem: str = ""
    """Why the cell can have none."""


def donor_slug(spec: StudySpec) -> str:
    return spec.yoking.study or spec.slug


def lock_donors(connection: Connection, *, version: Version, kind: Kind) -> None:
    """Several studies may draw on one, so a study's own lock does not keep two people apart."""
    if version.spec.yoking:
        lock(connection, f"donors {donor_slug(version.spec)} {kind}")


def count_donors(connection: Connection, *, version: Version, kind: Kind) -> dict[str, Supply]:
    """By yoked cell. Donors are of their own study's current design."""
    if not (yoked := partner_cells(version.spec, version.task)):
        return {}
    try:
        other = donor_version(connection, version.spec)
        sources = sources_of(version.spec, version.task, other)
    except FieldError as error:
        return dict.fromkeys(yoked, Supply(problem=" ".join(error.problems.values())))
    # The mark of a test can be taken back, so its donor must be one that a real person could have.
    kind = "real" if kind == "test" else kind
    donors, partners = _usable(connection, other or version, kind), _held(connection, version, kind)
    return {name: _supply(name, source, donors, partners) for name, source in sources.items()}


def _supply(
    cell: str, source: DonorSource, donors: Sequence[Donor], partners: Mapping[str, set[str]]
) -> Supply:
    own = [donor for donor in donors if donor.cell in source.cells]
    free = [donor for donor in own if donor.participant not in partners]
    paired = sum(cell in partners.get(donor.participant, ()) for donor in own)
    return Supply(free=free, used=len(own) - len(free), paired=paired, problem=source.problem)


def _usable(connection: Connection, version: Version, kind: Kind) -> list[Donor]:
    """Real people get only real donors."""
    assessed = assessments.c.final.is_(True) | sessions.c.override_included.is_(True)
    rows = connection.execute(
        select(
            *sessions.c["id", "participant", "kind"],
            CELL,
            *sessions.c["seed", "trials_stored"],
            assessed,
        )
        .select_from(WITH_ASSESSMENTS.join(study_versions))
        .where(sessions.c.study_id == version.study_id, study_versions.c.design == version.design)
        .where(sessions.c.kind.in_(["real"] if kind == "real" else ["real", "simulated"]))
        .where(INCLUDED, assessments.c.error.is_(None))
    )
    whole = {name: cell.task.phase_ends()[-1] for name, cell in cells_of(version.task).items()}
    return [donor for donor in map(Donor._make, rows) if donor.trials == whole.get(donor.cell)]


def _held(connection: Connection, version: Version, kind: Kind) -> dict[str, set[str]]:
    """The donors in use, each with the cells of this design in which they have a usable partner.

    Real people use a donor up for every study, simulated ones for their own, and previews never.
    """
    if kind == "preview":
        return {}
    partners = [sessions.c.donor_study == donor_slug(version.spec), sessions.c.kind == kind]
    if kind != "real":
        partners.append(sessions.c.study_id == version.study_id)
    theirs = study_versions.c.id.in_(select(sessions.c.version_id).where(*partners))
    under_way = (
        (sessions.c.version_id == each.id) & is_under_way(each)
        for each in usable_versions(connection, theirs).values()
    )
    here = (sessions.c.study_id == version.study_id) & (study_versions.c.design == version.design)
    held: dict[str, set[str]] = {}
    for donor, cell, paired in connection.execute(
        select(sessions.c.yoked_to, CELL, here & INCLUDED)
        .select_from(WITH_ASSESSMENTS.join(study_versions))
        .where(*partners, or_(INCLUDED, *under_way))
    ):
        held.setdefault(donor, set()).update([cell] if paired and cell else [])
    return held


def donated_steps(
    connection: Connection, donor: Donor, *, partner: Session, own_task: AnyTask
) -> list[Step] | None:
    """None if the donor turns out not to be usable for this partner.

    They come from the trials: an imported donor has no schedule, and an adaptive one's holds blocks
    that they never played.
    """
    # Held to the end of the transaction, so that an erasure finds the link that is made from this.
    if not lock_living(connection, [donor.id]) or _is_same_person(connection, donor, partner):
        return None
    task = get_session(connection, donor.id).task
    data = load_session_data(connection, task=task, session_ids=[donor.id])[donor.id]
    if not donor.assessed and task.exclusion(data):
        return None
    return list(map(own_task.yoked_step, data.trials.iter_rows(named=True)))


def _is_same_person(connection: Connection, donor: Donor, partner: Session) -> bool:
    identity, known = read_identity(connection, partner), recruiter_identities.c
    theirs = select(known.recruiter, known.person_id).where(known.session_id == donor.id)
    return bool(
        identity and connection.execute(theirs).first() == (identity.recruiter, identity.person_id)
    )


def in_study(slug: str) -> ColumnElement[bool]:
    study_id = select(studies.c.id).where(studies.c.slug == slug).correlate(None)
    return sessions.c.study_id == study_id.scalar_subquery()


def linked_sessions(connection: Connection, session: Session) -> Sequence[Row[*tuple[Any, ...]]]:
    """A partner's donor, or all of a donor's partners but previews."""
    if session.donor_study:
        linked = in_study(session.donor_study) & sessions.c.participant.in_([session.yoked_to])
    else:
        link = (session.version.spec.slug, session.participant)
        linked = _LINK.in_([link]) & (sessions.c.kind != "preview")
    query = select(studies.c.slug, *sessions.c["id", "participant", "kind"]).join(sessions)
    return connection.execute(query.where(linked).order_by(sessions.c.id)).all()


def unlink_erased_donors(connection: Connection) -> None:
    """For sessions from files, which may have been written before the erasure."""
    names = select(studies.c.slug, sessions.c.participant).join_from(sessions, studies)
    erased = names.where(sessions.c.erased_at.is_not(None)).correlate(None)
    connection.execute(update(sessions).where(_LINK.in_(erased)).values(yoked_to=None))


def dependent_studies(connection: Connection, slug: str) -> Sequence[str]:
    """The others in which a real person is yoked to one of this study's people."""
    yoked = (sessions.c.donor_study == slug, sessions.c.yoked_to.is_not(None))
    return connection.scalars(
        select(studies.c.slug)
        .join(sessions)
        .where(*yoked, sessions.c.kind == "real", ~sessions.c.imported, studies.c.slug != slug)
        .distinct()
        .order_by(studies.c.slug)
    ).all()
