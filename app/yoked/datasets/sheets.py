"""Reads the sheets of an Excel workbook a row at a time."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import chain, islice
from typing import Any

import openpyxl
import polars as pl
from openpyxl.utils.escape import unescape

from yoked.datasets import long_texts
from yoked.datasets.files import SourceFile
from yoked.datasets.raw_table import RawTable, header_position
from yoked.tasks.formats import file_error

_HEADER_WITHIN_ROWS = 50
_CELLS_PER_PART = 100_000

Row = Sequence[str | None]


@contextmanager
def open_sheets(file: SourceFile) -> Iterator[dict[str, Iterator[Row]]]:
    """The rows of each sheet, by its name."""
    with file.location.open("rb") as stream, warnings.catch_warnings():
        # About styles and extensions, which do not matter here.
        warnings.filterwarnings("ignore", module="openpyxl")
        with _reading(file):
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        sheets = {sheet.title: _rows(file, sheet) for sheet in book.worksheets}
        long = sheets.pop(long_texts.SHEET, iter(()))
        pieces = cache(lambda: _by_number(long))
        yield {name: _with_long_texts(file, rows, pieces) for name, rows in sheets.items()}


def _by_number(rows: Iterator[Row]) -> dict[str | None, list[str]]:
    pieces = defaultdict(list)
    for row in (row for row in rows if len(row) > 1):
        pieces[row[0]].append(row[1] or "")
    return dict(pieces)


def _with_long_texts(
    file: SourceFile, rows: Iterator[Row], pieces: Callable[[], dict[str | None, list[str]]]
) -> Iterator[Row]:
    used = set()

    def whole(cell: str | None) -> str | None:
        if not (pointer := long_texts.POINTER.fullmatch(cell or "")):
            return cell
        # Each belongs to one cell, or a small file could fill the memory.
        if pointer[1] in used or pointer[1] not in pieces():
            raise file_error(file.name, f"{cell} is missing or used twice. Export it again.")
        used.add(pointer[1])
        return "".join(pieces()[pointer[1]])

    return (list(map(whole, row)) for row in rows)


def sheet_table(
    file: SourceFile, sheet: str, rows: Iterator[Row], columns: Collection[str]
) -> RawTable:
    top = list(islice(rows, _HEADER_WITHIN_ROWS)) or [[]]
    names = [[cell or "" for cell in row] for row in top]
    at = header_position(names, columns)
    return RawTable(
        name=f"{file.name}, sheet {sheet}",
        title=sheet.lower(),
        header=names[at],
        first_row=at + 2,
        cells=_parts(chain(top[at + 1 :], rows), len(names[at])),
    )


def _parts(rows: Iterator[Row], width: int) -> Iterator[pl.DataFrame]:
    schema = {str(number): pl.String for number in range(width)}
    fitted = ([*row[:width], *[None] * (width - len(row))] for row in rows)
    while part := list(islice(fitted, _CELLS_PER_PART // width)):
        yield pl.DataFrame(part, schema=schema, orient="row")


def _rows(file: SourceFile, sheet: Any) -> Iterator[Row]:
    # Some programs state a wrong size, and the rows past it would be lost.
    sheet.reset_dimensions()
    with _reading(file):
        for row in sheet.iter_rows(values_only=True):
            yield [None if cell is None else _text(cell) for cell in row]


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return str(unescape(cell))
    return str(cell).lower() if isinstance(cell, bool) else str(cell).removesuffix(".0")


@contextmanager
def _reading(file: SourceFile) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # openpyxl has no error of its own for a damaged file.
        raise file_error(file.name, "this is not a whole workbook. Save it again.") from error
