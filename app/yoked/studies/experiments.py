"""A study's uploaded experiment: giving it one, and reading its files back."""

import re
import unicodedata
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from io import BytesIO
from pathlib import Path
from threading import Lock
from typing import Any
from zipfile import ZipFile

from sqlalchemy import Connection

from yoked.errors import NotFoundError, YokedError
from yoked.studies.experiment_files import MEDIA_TYPE, pack_path, pack_zip
from yoked.studies.experiment_scan import Scan, scan
from yoked.studies.file_store import File, read_file, store_files
from yoked.studies.spec import StudySpec
from yoked.studies.store import Study
from yoked.studies.validation import parse_spec
from yoked.tasks.hosted.settings import STORED, stored_digest_of
from yoked.tasks.registry import task_class

_MOST_HELD_BYTES = 200 * 2**20
_READS_PIXELS = re.compile(rb"\b(getImageData|toDataURL|toBlob|texImage2D)\(")


class Experiment:
    """The files of one stored zip."""

    def __init__(self, content: bytes) -> None:
        self.size = len(content)
        with ZipFile(BytesIO(content)) as archive:
            self.files = {name: archive.read(name) for name in archive.namelist()}
        self._by_folded = {name.lower(): name for name in self.files}

    def find(self, path: str) -> str | None:
        """As on Windows and macOS, where it may have been tried, case and accents' form aside."""
        path = re.sub("/+", "/", unicodedata.normalize("NFC", path))
        return path if path in self.files else self._by_folded.get(path.lower())

    @cached_property
    def scan(self) -> Scan:
        return scan(self.files, self.find)

    @cached_property
    def reads_pixels(self) -> bool:
        code = (own for name, own in self.files.items() if re.search(r"\.(html?|m?js)$", name))
        return any(map(_READS_PIXELS.search, code))


_held: OrderedDict[str, Experiment] = OrderedDict()
_turn = Lock()


def read_experiment(connection: Connection, spec: StudySpec, digest: str) -> Experiment:
    """One that this version names. A crowd that arrives at once reads it only once."""
    if digest not in spec.experiments:
        raise NotFoundError("This version of the study has no such experiment.")
    with _turn:
        if digest not in _held:
            if (file := read_file(connection, spec.slug, digest)).media_type != MEDIA_TYPE:
                raise NotFoundError("The study's setting files names a picture. Upload it again.")
            _held[digest] = Experiment(file.content)
        _held.move_to_end(digest)
        while sum(each.size for each in _held.values()) > _MOST_HELD_BYTES:
            _held.popitem(last=False)
        return _held[digest]


def address_of_experiment(slug: str, version: int, digest: str) -> str:
    """With the version, whose settings say which other hosts its pages may reach."""
    return f"/s/{slug}/experiment/{version}/{digest}/"


def attach_experiment(spec: StudySpec, folder: Path) -> tuple[StudySpec, list[File]]:
    """For a study file in that folder, with the contents to store."""
    document, files = spec.model_dump(), []
    for table in _naming_files(document):
        files.append(pack_path(folder / table["files"].replace("\\", "/")))
        table["files"] = STORED + files[-1].digest
    return (parse_spec(document) if files else spec), files


def update_experiment(
    connection: Connection, study: Study, spec: StudySpec, folder: Path
) -> StudySpec:
    spec, files = attach_experiment(spec, folder)
    store_files(connection, study.id, files)
    return spec


def without_folder(spec: StudySpec, *, instead: StudySpec | None = None) -> StudySpec:
    """For a study file that came without its folder. It gets the experiment of `instead`."""
    document = spec.model_dump()
    if not any(table is document["settings"] for table in _naming_files(document)):
        return spec
    document["settings"]["files"] = instead.settings.get("files", "") if instead else ""
    return parse_spec(document)


def exported_experiments(specs: Iterable[StudySpec], contents: Mapping[str, bytes]) -> list[File]:
    """Each is packed again, which holds it to every limit and must leave it as it is."""
    files = []
    for digest in sorted({digest for spec in specs for digest in spec.experiments}):
        file = pack_zip(BytesIO(contents[digest]), digest) if digest in contents else None
        if not file or file.digest != digest:
            raise YokedError(
                f"The experiment's files, {digest}.zip, are missing or changed. Give the whole "
                "export, with its folder or sheet called files."
            )
        files.append(file)
    return files


def with_settings(spec: StudySpec, **changes: Any) -> StudySpec:
    return parse_spec(spec.model_dump() | {"settings": spec.settings | changes})


def _naming_files(document: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The settings, and any factor's levels, that name an experiment by its path."""
    if task_class(document["task"]).open_ended:
        levels = (level for factor in document["factors"].values() for level in factor.values())
        for table in (document["settings"], *levels):
            if table.get("files") and not stored_digest_of(table["files"]):
                yield table
