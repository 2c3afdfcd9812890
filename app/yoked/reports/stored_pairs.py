"""The donors of the partners in a study's results, who may be another study's people."""

from sqlalchemy import ColumnElement, Connection, false, func, select

from yoked.db.tables.derived import assessments
from yoked.db.tables.sessions import sessions
from yoked.db.tables.studies import study_versions
from yoked.reports.pairs import Pairing
from yoked.reports.scope import Selection
from yoked.sessions.donors import donor_slug, in_study
from yoked.sessions.life import WITH_ASSESSMENTS
from yoked.studies.versions import Version, usable_versions
from yoked.studies.yoking import partner_cells
from yoked.twins.read import read_people


def read_pairing(connection: Connection, version: Version, selection: Selection) -> Pairing | None:
    """The donors are of one kind: for simulated partners, real only if none is simulated."""
    if not version.spec.yoking:
        return None
    theirs = _donors(version, selection)
    kinds = set(connection.scalars(select(sessions.c.kind).where(theirs).distinct()))
    kind = selection.kind if selection.kind in kinds else "real"
    chosen = theirs & (sessions.c.kind == kind)
    donors = read_people(connection, chosen, version.task, (), detail=False, twins_where=[false()])
    played = study_versions.c.id.in_(select(sessions.c.version_id).where(chosen))
    versions = list(usable_versions(connection, played).values())
    notes = {
        "The donors are real people, and their partners are simulated.": (
            donors and kind != selection.kind
        ),
        "The donors are from more than one design of their study.": (
            len({each.design for each in versions}) > 1
        ),
    }
    links = connection.execute(
        select(sessions.c.participant, sessions.c.yoked_to).where(selection.sessions)
    )
    return Pairing(
        yoking=version.spec.yoking,
        cells=list(partner_cells(version.spec, version.task)),
        yoked_to={row.participant: row.yoked_to for row in links},
        donors=list(donors.values()),
        donors_task=versions[-1].task if versions else None,
        note=" ".join(words for words, applies in notes.items() if applies),
    )


def donors_stamp(connection: Connection, version: Version, selection: Selection) -> str:
    """Changes whenever anything does that the pairs take from the donors."""
    if not version.spec.yoking:
        return ""
    facts = (*sessions.c["uid", "kind", "override_included"], assessments.c.summarised_at)
    total = func.sum(func.hashtextextended(func.concat_ws(" ", *facts), 0))
    query = select(total).select_from(WITH_ASSESSMENTS).where(_donors(version, selection))
    return str(connection.scalar(query))


def _donors(version: Version, selection: Selection) -> ColumnElement[bool]:
    named = select(sessions.c.yoked_to).where(selection.sessions).correlate(None)
    living = in_study(donor_slug(version.spec)) & sessions.c.erased_at.is_(None)
    return living & sessions.c.participant.in_(named)
