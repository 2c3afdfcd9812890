"""Packs an experiment's folder, zip or uploaded files into the one zip that a study keeps.

The same files always give the same zip, so its digest says whether the design has changed.
"""

import re
import stat
import unicodedata
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import IO, NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from yoked.errors import TooLargeError, YokedError
from yoked.studies.file_store import MOST_VERSION_MB, File
from yoked.tasks.file_names import UNFIT_IN_A_NAME

INDEX, MEDIA_TYPE = "index.html", "application/zip"
MOST_EXPERIMENT_FILES, MOST_EXPERIMENT_MB = 4_000, MOST_VERSION_MB - 2
"""The rest of what a version may hold is for the zip's own directory."""

_LONGEST_PATH, _MOST_ZIP_ENTRIES, _UTF8_NAME = 200, 50_000, 0x800
# Hidden files may hold secrets, and a study file has the completion codes.
_LEFT_OUT = re.compile(r"(?i)(^|/)(\.|__MACOSX/|~\$|(Thumbs\.db|desktop\.ini)$)|\.toml$")
_PACKAGES = "node_modules/"


class Member(NamedTuple):
    path: str
    open: Callable[[], IO[bytes]]


def pack_path(path: Path) -> File:
    try:
        if path.is_dir():
            return pack(_in_folder(path))
        with path.open("rb") as stream:
            return pack_zip(stream, path.name)
    except OSError as error:
        raise YokedError(
            f"{error.filename or path} could not be read: {error.strerror}. Under [settings], "
            "files must name the experiment's folder or zip, from the study file's folder."
        ) from error


def pack_zip(stream: IO[bytes], name: str) -> File:
    try:
        with ZipFile(stream) as archive:
            if len(archive.infolist()) > _MOST_ZIP_ENTRIES:
                raise _too_many(len(archive.infolist()))
            return pack(_in_zip(archive))
    except (BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError) as error:
        raise YokedError(
            f"{name} is not a zip, or is damaged. Give the experiment's whole folder, or zip it "
            "again."
        ) from error


def pack(members: Iterable[Member]) -> File:
    kept = _at_the_top(_by_path(members))
    if any(_PACKAGES in path for path in kept):
        kept = _without_unused_packages(kept)
    if len(kept) > MOST_EXPERIMENT_FILES:
        raise _too_many(len(kept))
    room = MOST_EXPERIMENT_MB * 2**20
    with ZipFile(packed := BytesIO(), "w") as archive:
        for path in sorted(kept):
            # By what is read, since a zip can lie about its sizes.
            if (room := room - len(content := _read(kept[path], room + 1))) < 0:
                raise TooLargeError(
                    f"The experiment takes more than {MOST_EXPERIMENT_MB} MB unzipped. Leave out "
                    "what it does not load, or put large media on a host that the study allows."
                )
            if path == INDEX and not content.strip():
                raise YokedError(f"{INDEX} is empty. Save it again.")
            entry = ZipInfo(path)
            entry.create_system, entry.external_attr = 3, 0o644 << 16
            archive.writestr(entry, content)
    return File(packed.getvalue(), MEDIA_TYPE)


def _read(member: Member, most: int) -> bytes:
    with member.open() as stream:
        return stream.read(most)


def _too_many(count: int) -> TooLargeError:
    return TooLargeError(
        f"These are {count:,} files, and an experiment may have {MOST_EXPERIMENT_FILES:,}. Leave "
        "out what it does not load."
    )


def _by_path(members: Iterable[Member]) -> dict[str, Member]:
    found: dict[str, Member] = {}
    for member in members:
        given = unicodedata.normalize("NFC", member.path).replace("\\", "/")
        parts = [part for part in given.split("/") if part not in ("", ".")]
        if ".." in parts or re.match(r"/|\w:", given):
            raise _leads_out(member.path)
        if _LEFT_OUT.search(path := "/".join(parts)):
            continue
        if not path or len(path) > _LONGEST_PATH or UNFIT_IN_A_NAME.search(path):
            raise YokedError(
                f"{path[:_LONGEST_PATH]!r} needs a path of up to {_LONGEST_PATH} characters, "
                'without "<>. Rename it.'
            )
        if found.setdefault(path, member) is not member:
            raise YokedError(f"Two of the files are called {path}. Remove one.")
    return found


def _leads_out(path: str) -> YokedError:
    return YokedError(
        f"{path[:_LONGEST_PATH]!r} leads out of the experiment's folder. Put the file itself "
        "in the folder."
    )


def _at_the_top(members: dict[str, Member]) -> dict[str, Member]:
    """Without the folders that wrap them all, as zipping a folder adds."""
    while len({path.partition("/")[0] for path in members}) == 1 and "/" in min(members):
        members = {path.partition("/")[2]: member for path, member in members.items()}
    if index := min((path for path in members if path.lower() == INDEX), default=None):
        return members if INDEX in members else {INDEX: members.pop(index), **members}
    pages = sorted((p for p in members if re.search(r"(?i)\.html?$", p)), key=len)
    if inner := [path for path in pages if path.lower().endswith(f"/{INDEX}")]:
        advice = f"Give the folder {inner[0].rpartition('/')[0]}, which has one."
    else:
        advice = f"Rename {pages[0]} to that." if pages else "Give the folder that has it."
    raise YokedError(f"There is no {INDEX} at the top of these files. {advice}")


def _without_unused_packages(members: dict[str, Member]) -> dict[str, Member]:
    """Of what npm has installed, only the packages that a page names."""
    pages = (m for p, m in members.items() if p.endswith(".html") and _PACKAGES not in p)
    named = rb"node_modules/(?:@[\w.-]+/)?[\w.-]+/"
    used = {
        each.decode()
        for page in list(pages)[:MOST_EXPERIMENT_FILES]
        for each in re.findall(named, _read(page, 2**20))
    }
    return {p: m for p, m in members.items() if _PACKAGES not in p or any(u in p for u in used)}


def _in_folder(folder: Path, above: str = "") -> Iterator[Member]:
    for place in sorted((folder / above).iterdir()):
        path = f"{above}{place.name}"
        if _LEFT_OUT.search(path) or (place.is_symlink() and _PACKAGES in path):
            continue
        if place.is_symlink() and (
            place.is_dir() or folder.resolve() not in place.resolve().parents
        ):
            raise _leads_out(path)
        if place.is_dir():
            yield from _in_folder(folder, f"{path}/")
        elif place.is_file():
            yield Member(path, partial(_opened, place))


def _opened(file: Path) -> IO[bytes]:
    return file.open("rb")


def _in_zip(archive: ZipFile) -> Iterator[Member]:
    for entry in archive.infolist():
        path = _name_of(entry)
        if stat.S_ISLNK(entry.external_attr >> 16) and not _LEFT_OUT.search(path):
            raise _leads_out(path)
        if entry.flag_bits & 1:
            raise YokedError("The zip needs a password. Zip the folder again without one.")
        # Other methods cannot be stopped part of the way through a huge file.
        if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise YokedError("The zip has an unusual compression. Give the folder instead.")
        if not path.endswith(("/", "\\")):
            yield Member(path, partial(archive.open, entry))


def _name_of(entry: ZipInfo) -> str:
    """macOS writes names in UTF-8 without saying so."""
    try:
        is_marked = entry.flag_bits & _UTF8_NAME
        return entry.filename if is_marked else entry.filename.encode("cp437").decode()
    except UnicodeError:
        return entry.filename
