"""A study as the starting point of an edit or a copy, and what an edit changes."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection

from yoked.accounts.audit import audit
from yoked.studies.changes import differing_paths, outline_of
from yoked.studies.defaults import filled_in, values_of
from yoked.studies.designs import with_replaced_files
from yoked.studies.file_store import File
from yoked.studies.recruiting import RecruiterSettings
from yoked.studies.spec import StudySpec
from yoked.studies.store import Study, create_study
from yoked.studies.validation import bind_task, check_design, parse_spec
from yoked.studies.versions import Version
from yoked.studies.yoking import check_yoking, note_use_of_donors


def add_study(
    connection: Connection, *, spec: StudySpec, actor: str, files: Iterable[File] = ()
) -> Study:
    check_design(spec)
    check_yoking(connection, spec, bind_task(spec))
    study = create_study(connection, spec=spec, author=actor, files=files)
    audit(connection, actor=actor, action="edit", study=study.slug, detail="Created the study.")
    note_use_of_donors(connection, spec, actor=actor)
    return study


def with_defaults_kept(spec: StudySpec, versions: Sequence[Version]) -> StudySpec:
    """An edit of the last of these versions, in which no moved default changes the design."""
    if spec.task != versions[-1].spec.task:
        return spec
    latest = values_of(versions[-1].task.settings)
    # All versions are asked, since the first edit after an upgrade writes the values out.
    kept = {
        path: value
        for version in versions
        for path, value in version.former_defaults.items()
        if latest.get(path) == value
    }
    return spec.model_copy(update={"settings": filled_in(spec.settings, kept)})


def without_codes(spec: StudySpec) -> StudySpec:
    """Keeps only the recruiter's name: the rest is secret, and belongs to one listing there."""
    return spec.model_copy(update={"recruiter": RecruiterSettings(name=spec.recruiter.name)})


def copied_spec(version: Version, *, slug: str, title: str) -> StudySpec:
    document = without_codes(version.spec).model_dump(mode="json")
    return parse_spec(document | {"slug": slug, "title": title})


def changed_paths(before: StudySpec, after: StudySpec) -> list[str]:
    """Writing out a default is no change. Replacing a file changes the setting that names it."""
    paths = differing_paths(outline_of(before), outline_of(after))
    return list(dict.fromkeys([*paths, *with_replaced_files(before, after, bind_task(after))]))


def changes_design(paths: list[str]) -> bool:
    return any(path.startswith(("settings.", "factors.", "yoking.")) for path in paths)
