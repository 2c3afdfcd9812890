"""Text that no cell of a workbook can hold goes on a sheet of its own, in numbered pieces."""

import re
from collections.abc import Iterator

SHEET, HEADER = "long_texts", ("text", "piece")
POINTER = re.compile(rf"\(text (\d+) of the sheet {SHEET}\)")
"""What stands in its cell."""

_CHARACTERS_PER_CELL = 32_767


def pointer_to(number: int) -> str:
    return f"(text {number} of the sheet {SHEET})"


def is_long(text: str) -> bool:
    """Also text that would be read as a pointer."""
    return len(text.encode("utf-16-le")) > 2 * _CHARACTERS_PER_CELL or bool(POINTER.fullmatch(text))


def pieces_of(text: str) -> Iterator[str]:
    # Excel counts a character outside the basic plane as two.
    size = _CHARACTERS_PER_CELL // 2
    return (text[start : start + size] for start in range(0, len(text), size))
