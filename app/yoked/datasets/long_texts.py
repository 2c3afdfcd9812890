"""Text that no cell of a workbook can hold goes on a sheet of its own, in numbered pieces."""

import re
from collections.abc import Iterator

import polars as pl

SHEET, HEADER = "long_texts", ("text", "piece")
POINTER = re.compile(rf"\(text (\d+) of the sheet {SHEET}\)")
"""What stands in its cell."""

_CHARACTERS_PER_CELL = 32_767


def pointer_to(number: int) -> str:
    return f"(text {number} of the sheet {SHEET})"


def places_in(column: pl.Series) -> list[int]:
    """Of the texts that are too long, or that would be read as a pointer."""
    suspect = (column.str.len_bytes() > _CHARACTERS_PER_CELL) | column.str.starts_with("(")
    return [place for place in suspect.arg_true() if _is_long(column[place])]


def _is_long(text: str) -> bool:
    return len(text.encode("utf-16-le")) > 2 * _CHARACTERS_PER_CELL or bool(POINTER.fullmatch(text))


def pieces_of(text: str) -> Iterator[str]:
    # Excel counts a character outside the basic plane as two.
    size = _CHARACTERS_PER_CELL // 2
    return (text[start : start + size] for start in range(0, len(text), size))
