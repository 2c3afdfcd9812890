"""The data files that a lab's code names, such as weights. They count as part of its source."""

import ast
import glob
import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from yoked.decoding import decode_text

_NOT_DATA = (".py", ".pyc", ".log")
_LONGEST_NAME = 1_000

loaded: set[str] = set()
"""The real paths of the data files of the models that this process has loaded."""


def data_files(sources: Iterable[Path]) -> list[Path]:
    found = {
        path
        for source in sources
        for pattern in _patterns(source.read_bytes())
        for path in _matching(pattern, source)
    }
    return sorted(path for path in found if path.suffix not in _NOT_DATA)


def content_digest(file: Path) -> bytes:
    status = file.stat()
    return _digest(file, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def refuse_writing(event: str, arguments: tuple[Any, ...]) -> None:
    """An audit hook. A model that changed its own data would be rebuilt without end."""
    if event != "open" or not loaded or isinstance(path := arguments[0], int):
        return
    if arguments[2] & (os.O_WRONLY | os.O_RDWR) and os.path.realpath(os.fsdecode(path)) in loaded:
        raise PermissionError(
            f"The model may not change {Path(os.fsdecode(path)).name}, which counts as part of its "
            "source. Print instead, or write to a file whose name ends in .log."
        )


@lru_cache(maxsize=4_096)
def _digest(file: Path, *_status: int) -> bytes:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").digest()


def _matching(pattern: str, source: Path) -> list[Path]:
    """A folder counts only if it is beneath the source's own."""
    folder, found = source.parent, list[Path]()
    # The last two are for `with_suffix`, and for a path from the working directory.
    tries = {pattern, glob.escape(source.stem) + pattern, pattern.removeprefix(f"{folder.name}/")}
    # A text may be no possible path at all.
    with suppress(OSError, ValueError):
        for name in (name for each in tries for name in glob.glob(each, root_dir=folder)):
            path = Path(os.path.normpath(folder / name))
            if path.is_dir() and folder in path.parents:
                found += (path / each for each in glob.glob("**", root_dir=path, recursive=True))
            else:
                found.append(path)
    # The system's own ever-changing files, as in /proc, have no size.
    return [path for path in found if path.is_file() and path.stat().st_size]


@lru_cache(maxsize=256)
def _patterns(code: bytes) -> frozenset[str]:
    with suppress(SyntaxError, ValueError, RecursionError):
        texts = _texts(ast.parse(decode_text(code)))
        return frozenset(t for t in texts if 0 < len(t) < _LONGEST_NAME and "\n" not in t)
    return frozenset()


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
