"""A study's frozen predictions, what has changed since, and their part of its results."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC
from textwrap import shorten

from sqlalchemy import ColumnElement, Connection, func, select

from yoked import __version__
from yoked.analysis.model_people import code_behind
from yoked.db.tables.predictions import frozen_predictions
from yoked.db.tables.sessions import sessions
from yoked.errors import NotFoundError
from yoked.reports.frozen.file import FrozenFile
from yoked.reports.frozen.record import Record
from yoked.reports.frozen.scoring import sample_changes, scored_panels
from yoked.reports.scope import Selection
from yoked.sessions.marking import count_tests
from yoked.studies.history import read_history
from yoked.studies.store import Study, get_study_by_id
from yoked.studies.versions import Version
from yoked.tasks.panels import Panel
from yoked.tasks.records import Person

_LONGEST_QUOTATION = 200


@dataclass(frozen=True)
class Frozen:
    number: int
    name: str
    digest: str
    record: Record


def list_frozen(connection: Connection, study_id: int) -> list[Frozen]:
    """Newest first. That is the one that is scored."""
    columns = frozen_predictions.c
    query = select(*columns["number", "name", "digest", "record"]).filter_by(study_id=study_id)
    return [
        Frozen(row.number, row.name, row.digest, Record.model_validate(row.record))
        for row in connection.execute(query.order_by(columns.number.desc()))
    ]


def read_file(connection: Connection, study_id: int, number: int) -> FrozenFile:
    query = select(*frozen_predictions.c["name", "digest", "file"])
    if row := connection.execute(query.filter_by(study_id=study_id, number=number)).first():
        return FrozenFile(*row)
    raise NotFoundError(f"This study has no frozen predictions with the number {number}.")


def changes_since(connection: Connection, study: Study, record: Record) -> list[tuple[str, str]]:
    """What changed, and how. An edit that was later undone is still listed."""
    return [
        *_edits(connection, study, record),
        *_in_code(study, record),
        *_in_sample(connection, study, record),
    ]


def _edits(connection: Connection, study: Study, record: Record) -> Iterator[tuple[str, str]]:
    for edit in read_history(connection, study, with_codes=False):
        version = edit.version
        saved = f"in version {version.number}, on {version.created_at.astimezone(UTC):%Y-%m-%d}"
        for change in edit.changes if version.number > record.version else ():
            before, after = (
                f"“{shorten(text, _LONGEST_QUOTATION)}”" if text else "nothing"
                for text in (change.before, change.after)
            )
            yield change.path, f"From {before} to {after}, {saved}."


def _in_code(study: Study, record: Record) -> Iterator[tuple[str, str]]:
    if record.yoked_version != __version__:
        yield "Yoked", f"From version {record.yoked_version} to {__version__}."
    now = code_behind(study.version.task, record.models)
    for name, digest in record.code.items():
        # One that the design no longer uses has been listed with the edit.
        if (own := now.get(name, digest)) != digest:
            how = f"Its digest was {digest}, and is {own}." if own else "It has been removed."
            yield f"The code of {name}", how


def _in_sample(connection: Connection, study: Study, record: Record) -> Iterator[tuple[str, str]]:
    count = func.count()
    counts = select(
        count.filter(~_began_after(record)),
        count.filter(sessions.c.override_included.is_(False)),
        count.filter(sessions.c.override_included),
        count.filter(sessions.c.erased_by_researcher),
    ).where(sessions.c.study_id == study.id, sessions.c.kind == "real")
    early, excluded, included, erased = connection.execute(counts).one()
    tests = count_tests(connection, study_id=study.id)
    yield from sample_changes(
        record, early=early, excluded=excluded, included=included, tests=tests
    )
    # Erasing frees a place, as excluding does, and leaves no other trace in the results.
    if erased:
        yield "Erasures", f"Sessions that researchers have erased: {erased:,}."


def _began_after(record: Record) -> ColumnElement[bool]:
    return func.coalesce(sessions.c.consented_at >= record.frozen_at, False)


def frozen_stamp(connection: Connection, version: Version) -> str:
    """Changes whenever the panels would, unless the people do too."""
    if not (frozen := list_frozen(connection, version.study_id)):
        return ""
    study = get_study_by_id(connection, version.study_id)
    return repr((frozen[0].digest, changes_since(connection, study, frozen[0].record)))


def frozen_panels(
    connection: Connection, version: Version, selection: Selection, people: Mapping[int, Person]
) -> list[Panel]:
    """`people` are the selection's, by session id. The exclusions always apply, as was frozen."""
    if not (frozen := list_frozen(connection, version.study_id)):
        return []
    record, study = frozen[0].record, get_study_by_id(connection, version.study_id)
    later = select(sessions.c.id).where(selection.sessions)
    ids = set(
        connection.scalars(later if selection.simulated else later.where(_began_after(record)))
    )
    return scored_panels(
        frozen[0].digest,
        record,
        version.task,
        [each for at, each in people.items() if at in ids],
        simulated=selection.simulated,
        same_design=version.design == record.design_key,
        changes=changes_since(connection, study, record),
    )
