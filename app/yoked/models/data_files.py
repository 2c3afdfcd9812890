"""The data files that a lab's code names, such as weights. They count as part of its source."""

import ast
import glob
import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from yoked.decoding import decode_text

_NOT_DATA = (".py", ".pyc", ".log")
_LONGEST_NAME = 1_000
_WRITING = os.O_WRONLY | os.O_RDWR

_guarded: set[tuple[Path, str]] = set()
"""Each folder and pattern of the code that this process has loaded."""


def data_files(sources: Iterable[Path]) -> list[Path]:
    found = {path for folder, pattern in _places(sources) for path in _matching(folder, pattern)}
    return sorted(filter(_is_data, found))


def guard(sources: Iterable[Path]) -> None:
    _guarded.update(_places(sources))


def content_digest(file: Path) -> bytes:
    # A text may name by chance a file that is not ours to read, or that has just gone.
    with suppress(PermissionError, FileNotFoundError):
        status = file.stat()
        return _digest(file, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return b""


def refuse_writing(event: str, arguments: tuple[Any, ...]) -> None:
    """An audit hook. A model that changed its own data would be rebuilt without end."""
    if event == "os.rename":
        written = arguments[1]
    elif event == "open" and not isinstance(arguments[0], int) and arguments[2] & _WRITING:
        written = arguments[0]
    else:
        return
    path = Path(os.path.normpath(Path(os.fsdecode(written)).absolute()))
    if not _is_data(path) or path.is_char_device():
        return
    for folder, pattern in _guarded:
        within = (each for each in path.parents if folder in each.parents)
        if any(each.match(pattern) for each in (path, *within)):
            raise PermissionError(
                f"The model may not write {path.name}, which counts as part of its source. "
                "Print instead, or write to a file whose name ends in .log."
            )


def _is_data(path: Path) -> bool:
    return path.suffix not in _NOT_DATA and "__pycache__" not in path.parts


# With a limit, a folder of more files than that would be read whole at every look.
@cache
def _digest(file: Path, *_status: int) -> bytes:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").digest()


def _places(sources: Iterable[Path]) -> Iterator[tuple[Path, str]]:
    """Each source's folder, with an absolute pattern for what one of its texts may name."""
    for source in map(Path.absolute, sources):
        yield from _places_in(source, source.read_bytes())


@lru_cache(maxsize=256)
def _places_in(source: Path, code: bytes) -> set[tuple[Path, str]]:
    folder, texts = source.parent, set[str]()
    with suppress(SyntaxError, ValueError, RecursionError):
        texts = set(_texts(ast.parse(decode_text(code))))
    names = {text for text in texts if 0 < len(text) < _LONGEST_NAME and text.isprintable()}
    # These are for `with_suffix`, and for a path from the working directory.
    names |= {glob.escape(source.stem) + name for name in names if name.startswith(".")}
    names |= {name.removeprefix(f"{folder.name}/") for name in names}
    return {(folder, os.path.normpath(Path(glob.escape(str(folder)), name))) for name in names}


def _matching(folder: Path, pattern: str) -> list[Path]:
    """A folder counts only if it is beneath the source's own."""
    found: list[Path] = []
    for path in map(Path, glob.glob(pattern)):  # noqa: PTH207
        found += path.rglob("[!.]*") if folder in path.parents and path.is_dir() else [path]
    return list(filter(_holds_data, found))


def _holds_data(path: Path) -> bool:
    """The system's own ever-changing files, as in /proc, have no size."""
    with suppress(OSError):
        return path.is_file() and path.stat().st_size > 0
    return False


def _texts(node: ast.AST) -> Iterator[str]:
    """As patterns for `glob`. In an f-string that ends in an extension, a field fits anything."""
    if isinstance(node, ast.JoinedStr):
        parts = (each.value if isinstance(each, ast.Constant) else None for each in node.values)
        pattern = "".join(glob.escape(each) if isinstance(each, str) else "*" for each in parts)
        if Path(pattern).suffix[1:].isalnum():
            # A field before the first slash is most likely the model's own folder.
            yield from (pattern, pattern.removeprefix("*/"))
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        is_glob = "*" in node.value and Path(node.value).suffix[1:].isalnum()
        yield node.value if is_glob else glob.escape(node.value)
    for child in ast.iter_child_nodes(node):
        if not (isinstance(node, ast.JoinedStr) and isinstance(child, ast.Constant)):
            yield from _texts(child)
