"""Gives a study the pictures that it names: from a folder, an upload or its earlier version."""

import posixpath
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection

from yoked.errors import ConflictError, FieldError, YokedError
from yoked.studies.file_store import File, store_files, stored_digest
from yoked.studies.picture_files import MOST_PICTURE_MB, prepare_picture
from yoked.studies.pictures import uses_of
from yoked.studies.spec import MOST_FILES, FileEntry, StudySpec
from yoked.studies.store import Study
from yoked.studies.validation import bind_task, parse_spec
from yoked.studies.versions import list_versions
from yoked.tasks.file_names import usual_form

Finder = Callable[[str], File | None]
"""Gives the picture of that name, if it has one."""


def attach_pictures(spec: StudySpec, find: Finder) -> tuple[StudySpec, list[File]]:
    """For a new study, with the contents to store."""
    found = _found(spec, find)
    return with_digests(spec, {name: file.digest for name, file in found.items()}), [
        *found.values()
    ]


def update_pictures(
    connection: Connection, study: Study, spec: StudySpec, find: Finder = lambda _name: None
) -> StudySpec:
    """For a study's next version. What neither `find` nor `spec` has stays as the study has it."""
    earlier, files = study.version.spec.files, dict(spec.files)
    for name in _named(spec):
        if name in earlier and not (own := files.get(name, FileEntry())).sha256:
            given = own.model_dump(exclude_defaults=True)
            files[name] = earlier[name].model_copy(update=given)
    digests = store_pictures(connection, study, _found(spec, find))
    _refuse_old_copies(connection, study, spec, digests)
    return with_digests(spec.model_copy(update={"files": files}), digests)


def _refuse_old_copies(
    connection: Connection, study: Study, spec: StudySpec, digests: Mapping[str, str]
) -> None:
    """A study file that was just downloaded may lie beside pictures that were since replaced."""
    versions = list_versions(connection, study_id=study.id) if digests else []
    for name, digest in digests.items():
        had = [version.spec.files.get(name, FileEntry()).sha256 for version in versions]
        written = spec.files.get(name, FileEntry()).sha256
        if written and written == had[-1] and digest != written and digest in had:
            raise ConflictError(
                f"The {name} beside the study file is one that the study has since replaced. To "
                "keep the newer one, move that file away. To go back, delete its sha256 line."
            )


def store_pictures(
    connection: Connection, study: Study, files: Mapping[str, File]
) -> dict[str, str]:
    """Gives their digests, by name."""
    digests = {name: stored_digest(connection, study.id, file) for name, file in files.items()}
    store_files(connection, study.id, (f for name, f in files.items() if f.digest == digests[name]))
    return digests


def with_digests(spec: StudySpec, digests: Mapping[str, str]) -> StudySpec:
    """Adds these pictures. One that replaces another keeps its description."""
    if not digests:
        return spec
    document = spec.model_dump()
    for name, digest in digests.items():
        document["files"].setdefault(name, {})["sha256"] = digest
    refuse_too_many(document["files"])
    return parse_spec(document)


def name_among(name: str, names: Iterable[str]) -> str | None:
    """A browser sends a file without its folder, so a name also stands for the one path to it."""
    alike = [each for each in names if posixpath.basename(each) == posixpath.basename(name)]
    return name if name in alike else alike[0] if len(alike) == 1 else None


@dataclass(frozen=True)
class Folder:
    """The one that holds a study file."""

    path: Path

    def find(self, name: str) -> File | None:
        try:
            if not (place := self._place_of(name)).is_file():
                return None
            with place.open("rb") as stream:
                return prepare_picture(name, stream.read(MOST_PICTURE_MB * 2**20 + 1))
        except OSError as error:
            raise YokedError(f"{name} could not be read: {error.strerror}.") from error

    def _place_of(self, name: str) -> Path:
        """As on Windows and macOS, where it may have been written, case and accents' form aside."""
        place = self.path
        for part in name.split("/"):
            inside = place.iterdir() if place.is_dir() and not (place / part).exists() else ()
            alike = [each for each in inside if usual_form(each.name).lower() == part.lower()]
            place = alike[0] if len(alike) == 1 else place / part
        return place


def _named(spec: StudySpec) -> list[str]:
    used = (use.name for use in uses_of(spec, bind_task(spec)) if not use.name.startswith("/"))
    return list(dict.fromkeys([*spec.files, *used]))


def _found(spec: StudySpec, find: Finder) -> dict[str, File]:
    refuse_too_many(names := _named(spec))
    return {name: file for name in names if (file := find(name))}


def refuse_too_many(names: Iterable[str]) -> None:
    if (count := len(list(names))) > MOST_FILES:
        raise FieldError(
            {"files": f"That makes {count} pictures, and a study may have {MOST_FILES}."}
        )
