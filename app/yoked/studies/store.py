"""Creates, edits and finds studies."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sqlalchemy import ColumnElement, Connection, select, update
from sqlalchemy.dialects.postgresql import insert

from yoked.db.locks import lock
from yoked.db.tables.studies import studies, study_versions
from yoked.errors import ConflictError, FieldError, NotFoundError, UnavailableError
from yoked.studies.designs import installed_sources, whole_design
from yoked.studies.file_store import File, secure_files, store_files
from yoked.studies.spec import SLUG_PATTERN, StudySpec
from yoked.studies.validation import NO_TARGET, bind_task
from yoked.studies.versions import (
    Version,
    latest_version_id,
    list_versions,
    select_versions,
    targets_of,
    usable_versions,
)

StudyStatus = Literal["draft", "open", "paused", "closed"]

NEXT_STATUSES: dict[StudyStatus, tuple[StudyStatus, ...]] = {
    "draft": ("open", "closed"),
    "open": ("paused", "closed"),
    "paused": ("open", "closed"),
    "closed": ("open",),
}


@dataclass(frozen=True)
class Study:
    id: int
    slug: str
    status: StudyStatus
    created_at: datetime
    version: Version
    """The latest, which new sessions get."""
    archived: bool


def _select_studies(connection: Connection, *conditions: ColumnElement[bool]) -> list[Study]:
    """A study that is asked for raises if its task is not installed. A listing leaves it out."""
    query = select(studies, latest_version_id(studies.c.id).label("version_id")).where(*conditions)
    rows = connection.execute(query.order_by(studies.c.id)).all()
    wanted = study_versions.c.id.in_([row.version_id for row in rows])
    if conditions:
        versions = {version.id: version for version in select_versions(connection, wanted)}
    else:
        versions = usable_versions(connection, wanted)
    return [
        Study(
            row.id,
            row.slug,
            row.status,
            row.created_at,
            versions[row.version_id],
            archived=row.archived_at is not None,
        )
        for row in rows
        if row.version_id in versions
    ]


def list_studies(connection: Connection) -> list[Study]:
    return _select_studies(connection)


def unusable_studies(connection: Connection) -> dict[str, str]:
    """Why each of the studies that `list_studies` leaves out cannot be opened, by its slug."""
    usable, problems = [study.id for study in list_studies(connection)], {}
    for slug in connection.scalars(select(studies.c.slug).where(studies.c.id.not_in(usable))).all():
        try:
            get_study(connection, slug)
        except UnavailableError as error:
            problems[slug] = f"{error} Its data are safe. Install the task, and restart Yoked."
    return problems


def get_study(connection: Connection, slug: str) -> Study:
    if re.fullmatch(SLUG_PATTERN, slug) and (
        found := _select_studies(connection, studies.c.slug == slug)
    ):
        return found[0]
    raise NotFoundError(f"No study is called {slug!r}. Check the name or the link.")


def get_study_by_id(connection: Connection, study_id: int) -> Study:
    if found := _select_studies(connection, studies.c.id == study_id):
        return found[0]
    raise NotFoundError("This study has been deleted.")


def create_study(
    connection: Connection,
    *,
    spec: StudySpec,
    status: StudyStatus = "draft",
    author: str | None = None,
    files: Iterable[File] = (),
    sources: Mapping[str, str] | None = None,
) -> Study:
    """`files` are the contents that `spec` names, and that no study on this server has yet."""
    # A page that shows a refusal still commits, so nothing of the study may be left.
    with connection.begin_nested():
        study_id = connection.scalar(
            insert(studies)
            .values(slug=spec.slug, status=status)
            .on_conflict_do_nothing()
            .returning(studies.c.id)
        )
        if study_id is None:
            raise FieldError({"slug": f"A study called {spec.slug!r} exists. Choose another name."})
        store_files(connection, study_id, files)
        return add_version(connection, study_id, spec, number=1, author=author, sources=sources)


def lock_for_editing(connection: Connection, study: Study) -> Study:
    """As it is once every other edit has ended."""
    lock(connection, f"edit study {study.id}")
    return get_study_by_id(connection, study.id)


def edit_study(
    connection: Connection,
    *,
    study: Study,
    spec: StudySpec,
    author: str | None = None,
    from_file: bool = False,
) -> Study:
    """Store `spec` as a new version, unless nothing changed or someone else edited first."""
    refuse_another_study(study.version, spec)
    if not spec.targets and study.version.spec.targets:
        _refuse_to_reset_targets(study, spec)
    if lock_for_editing(connection, study).version.id != study.version.id:
        raise ConflictError("Someone else has just edited this study. Reload it and try again.")
    # As text, in which the order of a question's options counts.
    if spec.model_dump_json() == study.version.spec.model_dump_json():
        return study
    return add_version(
        connection,
        study.id,
        spec,
        number=study.version.number + 1,
        author=author,
        from_file=from_file,
    )


def refuse_another_study(version: Version, spec: StudySpec) -> None:
    for fixed in ("slug", "task"):
        if getattr(spec, fixed) != getattr(version.spec, fixed):
            raise FieldError({fixed: "This cannot change. Copy the study instead."})


def _refuse_to_reset_targets(study: Study, spec: StudySpec) -> None:
    """The default is for a new study. In an edit it would change the sample unasked."""
    if targets_of(spec, bind_task(spec)) != study.version.targets:
        raise FieldError({"targets": NO_TARGET})


def add_version(
    connection: Connection,
    study_id: int,
    spec: StudySpec,
    *,
    number: int,
    author: str | None = None,
    from_file: bool = False,
    sources: Mapping[str, str] | None = None,
) -> Study:
    """Without `sources`, an edit that keeps the design keeps the code that its policies need."""
    task = bind_task(spec)
    settings = task.settings.model_dump(mode="json")
    secure_files(connection, study_id, spec)
    whole = whole_design(spec, task)
    earlier = list_versions(connection, study_id=study_id)
    alike = [each for each in earlier if whole_design(each.spec, each.task) == whole]
    if sources is None:
        same_as_before = alike and alike[-1] is earlier[-1]
        sources = earlier[-1].sources if same_as_before else installed_sources(spec, task)
    identity = json.dumps([whole, sources] if sources else whole, sort_keys=True)
    # An upgrade that adds a setting changes the digest, but not the design.
    design, *others = [each.design for each in alike if each.sources == sources] or [
        hashlib.sha256(identity.encode()).hexdigest()[:12]
    ]
    # These differed only in their twins, but their task was missing when designs were merged.
    if others := list(set(others) - {design}):
        apart = (study_versions.c.study_id == study_id, study_versions.c.design.in_(others))
        connection.execute(update(study_versions).where(*apart).values(design=design))
    connection.execute(
        insert(study_versions).values(
            study_id=study_id,
            number=number,
            spec=spec.model_dump(mode="json"),
            settings=settings,
            design=design,
            author=author,
            from_file=from_file,
            sources=sources,
        )
    )
    return get_study_by_id(connection, study_id)


def set_status(connection: Connection, *, study: Study, status: StudyStatus) -> None:
    """Only `open` admits new people. Those past the checks may finish under any status."""
    if status != study.status and status not in NEXT_STATUSES[study.status]:
        allowed = " or ".join(NEXT_STATUSES[study.status])
        raise ConflictError(f"A study that is {study.status} can only become {allowed}.")
    # A study that takes people in must not be out of sight.
    archived_at = None if status == "open" else studies.c.archived_at
    this = update(studies).where(studies.c.id == study.id)
    connection.execute(this.values(status=status, archived_at=archived_at))
