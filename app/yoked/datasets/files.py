"""Finds the data files among the files, folders and zips that a user names."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path, PurePosixPath
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from yoked.errors import TooLargeError
from yoked.tasks.formats import file_error

MAX_UNZIPPED_BYTES = 2**30
_DATA_SUFFIXES = {".csv", ".tsv", ".txt", ".parquet", ".xlsx", ".json", ".zip"}


@dataclass(frozen=True)
class SourceFile:
    name: str
    """As the user would know it: a path, perhaps leading into a zip."""
    content: bytes
    named: bool = False
    """The user named this very file, not a folder or zip that holds it."""

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.name.lower())


def find_files(paths: Sequence[Path], *, under: Path | None = None) -> list[SourceFile]:
    """With `under`, files are named relative to that folder, which the user never sees."""
    unzipper = _Unzipper()
    return [
        member for path in paths for file in _on_disk(path, under) for member in unzipper.open(file)
    ]


def _on_disk(path: Path, under: Path | None) -> Iterator[SourceFile]:
    found = [path]
    if path.is_dir():
        found = [
            file
            for file in sorted(path.rglob("*"))
            if _holds_data(file.relative_to(path).as_posix()) and not file.is_dir()
        ]
    for file in found:
        name = (file.relative_to(under) if under else file).as_posix()
        try:
            yield SourceFile(name, file.read_bytes(), named=file == path)
        except OSError as error:
            raise file_error(name, f"{error.strerror}. Check the path.") from error


def _holds_data(relative_path: str) -> bool:
    """Not for hidden files, what macOS adds to a zip, or the lock file of an open workbook."""
    path = PurePosixPath(relative_path)
    litter = any(part.startswith((".", "__MACOSX", "~$")) for part in path.parts)
    return path.suffix.lower() in _DATA_SUFFIXES and not litter


class _Unzipper:
    """Unpacks in memory, so that no name inside a zip is ever used as a path."""

    def __init__(self) -> None:
        self._unzipped_bytes = 0

    def open(self, file: SourceFile, depth: int = 0) -> list[SourceFile]:
        if file.path.suffix not in (".zip", ".xlsx"):
            return [file]
        if depth > 2:
            raise file_error(file.name, "zips are nested too deeply. Unzip it first.")
        try:
            with ZipFile(BytesIO(file.content)) as archive:
                if file.path.suffix == ".xlsx":
                    self._count(file, sum(member.file_size for member in archive.infolist()))
                    return [file]
                members = list(self._members(file, archive))
        except (BadZipFile, RuntimeError, EOFError, zlib.error) as error:
            raise file_error(
                file.name, "the file is damaged or has a password. Save it again, without one."
            ) from error
        return [inner for member in members for inner in self.open(member, depth + 1)]

    def _members(self, file: SourceFile, archive: ZipFile) -> Iterator[SourceFile]:
        for member in sorted(archive.infolist(), key=lambda member: member.filename):
            name = member.filename.replace("\\", "/")
            if member.is_dir() or not _holds_data(name):
                continue
            # Only with these two methods does zipfile stop at the size that it is asked for.
            if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise file_error(file.name, "its compression is unusual. Unzip it first.")
            self._count(file, member.file_size)
            with archive.open(member) as stream:
                yield SourceFile(f"{file.name}/{name}", stream.read(member.file_size))

    def _count(self, file: SourceFile, size_bytes: int) -> None:
        self._unzipped_bytes += size_bytes
        if self._unzipped_bytes > MAX_UNZIPPED_BYTES:
            raise TooLargeError(
                f"{file.name}: it unzips to more than {MAX_UNZIPPED_BYTES // 2**20} MB. "
                "Unzip it yourself, and give the folder to the yoked command."
            )
