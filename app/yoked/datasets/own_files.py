"""A study's own files in an export, and the table that says what each picture was."""

import base64
from collections.abc import Iterator, Mapping
from mimetypes import guess_extension
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import Field, create_model

from yoked.datasets.description import Description
from yoked.datasets.files import FoundFiles, SourceFile
from yoked.datasets.sheets import open_sheets
from yoked.datasets.snapshot import Snapshot
from yoked.datasets.table import FileTable
from yoked.studies.file_store import MOST_STUDY_MB, digest_of, media_types, read_file
from yoked.studies.spec import StudySpec
from yoked.tasks.columns import Schema, optional
from yoked.tasks.factors import arms_of
from yoked.tasks.formats import file_error
from yoked.tasks.records import Json

FOLDER = SHEET = "files"
TABLE = "pictures"

_BYTES_PER_CELL = 24_000
"""In Base64 they take 32,000 of a cell's 32,767 characters."""


class _Picture(Schema):
    study_version: int = Field(description="The version of the study that has the picture.")
    name: str = Field(description="The file's name in the study.")
    description: str | None = optional("What a screen reader says in its place.")
    sha256: str = Field(description="The digest of the picture as participants got it.")
    path: str = Field(description="Where it is in the export, unless that is a workbook.")
    arm: str | None = optional(
        "With factors, the levels in which trials show it, joined by / in the order of the "
        "factors' names."
    )


class _Piece(Schema):
    sha256: str = Field(description="The digest of the file that this is a piece of.")
    piece: int = Field(description="Its place in the file, from 0.")
    base64: str = Field(description="Its bytes, in Base64.")


def pictures_table(snapshot: Snapshot) -> list[FileTable]:
    """There is none for a study that never had a picture."""
    if not any(version.spec.files for version in snapshot.versions.values()):
        return []
    paths = _paths(snapshot)
    number = (int | None, optional("Its number in that version's trials; empty if none shows it."))
    column: dict[str, Any] = {snapshot.task.picture_column: number}
    models = (_Picture, create_model("Numbered", __base__=Schema, **column))
    about = "One row for each of a version's own pictures, and for each arm whose trials show it."
    return [FileTable.of_rows(TABLE, about, models, _picture_rows(snapshot, paths))]


def _picture_rows(snapshot: Snapshot, paths: Mapping[str, str]) -> Iterator[Json]:
    for number, version in snapshot.versions.items():
        shown = [
            (name, arm, place)
            for arm, task in arms_of(version.task).items()
            for place, name in enumerate(task.pictures())
        ]
        in_trials = {name for name, _, _ in shown}
        others = [(name, "", None) for name in version.spec.files if name not in in_trials]
        for name, arm, place in [*shown, *others]:
            entry = version.spec.files[name]
            yield {
                "study_version": number,
                "name": name,
                "description": entry.description or None,
                "sha256": entry.sha256,
                "path": paths[str(entry.sha256)],
                "arm": arm or None,
                version.task.picture_column: place,
            }


def write_files(snapshot: Snapshot, folder: Path) -> None:
    for digest, path in _paths(snapshot).items():
        (folder / FOLDER).mkdir(exist_ok=True)
        (folder / path).write_bytes(_content(snapshot, digest))


def files_sheet(snapshot: Snapshot) -> list[FileTable]:
    """A workbook is one file. Cells, unlike its pictures, come unchanged through Excel."""

    def pieces(digest: str) -> pl.DataFrame:
        content = _content(snapshot, digest)
        starts = range(0, len(content), _BYTES_PER_CELL)
        cells = [base64.b64encode(content[at : at + _BYTES_PER_CELL]).decode() for at in starts]
        return pl.DataFrame({"sha256": digest, "piece": range(len(cells)), "base64": cells})

    about = "The study's own files, in pieces, for an import to put together."
    paths = _paths(snapshot)
    return [FileTable(SHEET, about, (_Piece,), map(pieces, paths))] if paths else []


def take_files(description: Description, found: FoundFiles) -> dict[str, bytes]:
    """By digest, those that the description names and that are here whole. They leave `found`."""
    wanted = _digests(description.versions)
    if not wanted:
        return {}
    found.files = [file for file in found.files if file.path.name != f"{TABLE}.csv"]
    contents: dict[str, bytearray] = {}
    room = MOST_STUDY_MB * 2**20
    for source, digest, piece in _pieces(found, wanted):
        if (room := room - len(piece)) < 0:
            raise file_error(source.name, f"its study's files take more than {MOST_STUDY_MB} MB.")
        contents.setdefault(digest, bytearray()).extend(piece)
    whole = {digest: bytes(content) for digest, content in contents.items()}
    return {digest: content for digest, content in whole.items() if digest_of(content) == digest}


def _pieces(found: FoundFiles, wanted: set[str]) -> Iterator[tuple[SourceFile, str, bytes]]:
    loose = {digest: file for digest, file in found.by_digest.items() if digest in wanted}
    for digest, file in loose.items():
        found.passed_over.pop(file.name, None)
        with file.location.open("rb") as stream:
            yield file, digest, stream.read(MOST_STUDY_MB * 2**20 + 1)
    for file in (file for file in found.files if file.path.suffix == ".xlsx"):
        with open_sheets(file) as sheets:
            for row in (row for row in sheets.get(SHEET, ()) if len(row) > 2):
                if (digest := row[0] or "") in wanted and digest not in loose:
                    yield file, digest, _decoded(row[2] or "")


def _decoded(cell: str) -> bytes:
    try:
        return base64.b64decode(cell)
    except ValueError:
        return b""  # The digest will then show the file to be damaged.


def _digests(versions: Mapping[int, StudySpec]) -> set[str]:
    pictures = {str(entry.sha256) for spec in versions.values() for entry in spec.files.values()}
    return pictures.union(*(spec.experiments for spec in versions.values()))


def _paths(snapshot: Snapshot) -> dict[str, str]:
    """By digest, since two versions may give one name to different files."""
    digests = _digests({number: version.spec for number, version in snapshot.versions.items()})
    kinds = media_types(snapshot.connection, snapshot.study.id, digests) if digests else {}
    return {
        digest: f"{FOLDER}/{digest}{guess_extension(kinds[digest]) or ''}"
        for digest in sorted(kinds)
    }


def _content(snapshot: Snapshot, digest: str) -> bytes:
    return read_file(snapshot.connection, snapshot.study.slug, digest).content
