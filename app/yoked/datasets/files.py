"""Finds the data files among the files, folders and zips that a user names."""

import os
import re
import shutil
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import NoReturn
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from yoked.datasets.description import DESCRIPTION_FILE
from yoked.decoding import decode_blocks
from yoked.errors import TooLargeError
from yoked.tasks.formats import file_error

MAX_UNZIPPED_BYTES = 2**30
_DATA_SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".xlsx", ".zip")
# What macOS and Windows add to a folder or a zip, and the lock file of an open workbook.
_LITTER = re.compile(r"(^|/)(__MACOSX/|\._|~\$|\.~lock\.|(\.DS_Store|Thumbs\.db|desktop\.ini)$)")
_DIGEST = re.compile(r"[0-9a-f]{64}")
_FROZEN = re.compile(r"[^/]*-predictions-\d{4}-\d\d-\d\d-[0-9a-f]{8}[^/]*\.html")
_UNKNOWN_TYPE = f"only files that end in {', '.join(_DATA_SUFFIXES)} are read"


@dataclass(frozen=True)
class SourceFile:
    name: str
    """As the user would know it: a path, perhaps leading into a zip."""
    location: Path
    named: bool = False
    """The user named this very file, not a folder or zip that holds it."""

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.name.lower())

    def text_blocks(self) -> Iterator[str]:
        try:
            with self.location.open("rb") as stream:
                yield from decode_blocks(stream)
        except UnicodeError as error:
            cause = "its encoding changes part of the way through. Save it again as UTF-8."
            raise file_error(self.name, cause) from error


@dataclass
class FoundFiles:
    """Every file ends up in one of the two, unless it is an operating system's litter."""

    files: list[SourceFile] = field(default_factory=list)
    passed_over: dict[str, str] = field(default_factory=dict)
    """Why, by name."""
    by_digest: dict[str, SourceFile] = field(default_factory=dict)
    """Those passed over that are named as an export names a study's own files."""
    frozen: list[SourceFile] = field(default_factory=list)
    """Those passed over that are named as files of frozen predictions are."""


@contextmanager
def find_files(paths: Sequence[Path], *, under: Path | None = None) -> Iterator[FoundFiles]:
    """With `under`, zips are unpacked in that folder, and names are relative to it."""
    with TemporaryDirectory(prefix="yoked-unzipped-", dir=under) as scratch:
        finder = _Finder(Path(scratch), under)
        for path in paths:
            finder.search(path)
        yield finder.found


class _Finder:
    def __init__(self, scratch: Path, under: Path | None) -> None:
        self.found = FoundFiles()
        self._scratch, self._under = scratch, under
        self._unzipped_bytes = self._unzipped_files = 0

    def search(self, path: Path) -> None:
        if not path.is_dir():
            self._add(self._on_disk(path, named=True))
            return
        inside = []
        for folder, folders, files in os.walk(path, onerror=self._unreadable):
            inside += [Path(folder, name) for name in (*folders, *files)]
        for entry in sorted(inside):
            if entry.is_dir() and entry.is_symlink():
                self.found.passed_over[self._name(entry)] = "it is a link to another folder"
            elif not entry.is_dir() and self._is_wanted(
                self._name(path), entry.relative_to(path).as_posix()
            ):
                self._add(self._on_disk(entry))

    def _name(self, path: Path) -> str:
        return (path.relative_to(self._under) if self._under else path).as_posix()

    def _on_disk(self, path: Path, *, named: bool = False) -> SourceFile:
        try:
            with path.open("rb") as stream:
                if stream.seekable():
                    return SourceFile(self._name(path), path, named)
                # A pipe can be read only once.
                with (copy := self._new_place()).open("wb") as target:
                    shutil.copyfileobj(stream, target)
                return SourceFile(self._name(path), copy, named)
        except OSError as error:
            raise file_error(self._name(path), f"{error.strerror}. Check the path.") from error

    def _unreadable(self, error: OSError) -> NoReturn:
        raise file_error(self._name(Path(error.filename)), f"{error.strerror}. Check the folder.")

    def _is_wanted(self, container: str, relative_path: str) -> bool:
        path = PurePosixPath(relative_path)
        if _LITTER.search(relative_path):
            return False
        # A hidden folder is named once, whatever it holds.
        if hidden := [part for part in (path, *path.parents) if re.match(r"\.[^.]", part.name)]:
            self.found.passed_over[f"{PurePosixPath(container)}/{hidden[-1]}"] = "it is hidden"
        elif (
            path.suffix.lower() in _DATA_SUFFIXES
            or path.name.lower() == DESCRIPTION_FILE
            or _DIGEST.fullmatch(path.stem)
            or _FROZEN.fullmatch(path.name.lower())
        ):
            return True
        else:
            self.found.passed_over[f"{PurePosixPath(container)}/{path}"] = _UNKNOWN_TYPE
        return False

    def _add(self, file: SourceFile, depth: int = 0) -> None:
        is_experiment = (file.path.parent.name, file.path.suffix) == ("files", ".zip")
        is_data = file.path.suffix in _DATA_SUFFIXES and not is_experiment
        if _DIGEST.fullmatch(file.path.stem) and not is_data:
            self.found.by_digest[file.path.stem] = file
            self.found.passed_over[file.name] = _UNKNOWN_TYPE
        elif _FROZEN.fullmatch(file.path.name):
            self.found.frozen.append(file)
            self.found.passed_over[file.name] = _UNKNOWN_TYPE
        elif file.path.suffix == ".json" and file.path.name != DESCRIPTION_FILE:
            self.found.passed_over[file.name] = _UNKNOWN_TYPE
        elif file.path.suffix not in (".zip", ".xlsx"):
            self.found.files.append(file)
        elif depth > 2:
            raise file_error(file.name, "zips are nested too deeply. Unzip it first.")
        else:
            for member in self._unzip(file):
                self._add(member, depth + 1)

    def _unzip(self, file: SourceFile) -> list[SourceFile]:
        """A workbook is a zip too, and counts towards the limit."""
        try:
            with ZipFile(file.location) as archive:
                if file.path.suffix == ".zip":
                    return list(self._members(file, archive))
                self._count(file, sum(member.file_size for member in archive.infolist()))
        except (BadZipFile, RuntimeError, EOFError, ValueError, zlib.error) as error:
            raise file_error(
                file.name, "the file is damaged or has a password. Save it again, without one."
            ) from error
        self.found.files.append(file)
        return []

    def _members(self, file: SourceFile, archive: ZipFile) -> Iterator[SourceFile]:
        members = [member for member in archive.infolist() if not member.is_dir()]
        if not members:
            self.found.passed_over[file.name] = "it is empty"
        for member in sorted(members, key=lambda member: member.filename):
            name = member.filename.replace("\\", "/")
            if not self._is_wanted(file.name, name):
                continue
            # Only with these two methods does zipfile stop at the size that it is asked for.
            if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise file_error(file.name, "its compression is unusual. Unzip it first.")
            self._count(file, member.file_size)
            with archive.open(member) as stream, (place := self._new_place()).open("wb") as target:
                shutil.copyfileobj(stream, target)
            yield SourceFile(f"{file.name}/{name}", place)

    def _new_place(self) -> Path:
        """By number, so that no name inside a zip is ever used as a path."""
        self._unzipped_files += 1
        return self._scratch / str(self._unzipped_files)

    def _count(self, file: SourceFile, size_bytes: int) -> None:
        self._unzipped_bytes += size_bytes
        if self._unzipped_bytes > MAX_UNZIPPED_BYTES:
            raise TooLargeError(
                f"{file.name}: it unzips to more than {MAX_UNZIPPED_BYTES // 2**20} MB. "
                "Unzip it yourself, and give the folder to the yoked command."
            )
