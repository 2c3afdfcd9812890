"""Writes tables as one Excel workbook, in which text is never taken for a formula or a number."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain, count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from xlsxwriter import Workbook

from yoked.datasets import long_texts
from yoked.datasets.description import DESCRIPTION_NAME, Description
from yoked.datasets.table import FileTable

ROWS_PER_SHEET = 1_048_575
_EXACT_IN_EXCEL = 10**15


class _AllDigits(float):
    """XlsxWriter formats numbers to 16 digits, and a double can need 17."""

    def __format__(self, _specification: str) -> str:
        return repr(self)


class _LongTexts:
    def __init__(self, workbook: Workbook) -> None:
        self._workbook, self._numbers, self._rows = workbook, count(1), count(1)

    @cached_property
    def _sheet(self) -> Any:
        sheet = self._workbook.add_worksheet(long_texts.SHEET)
        sheet.write_row(0, 0, long_texts.HEADER)
        return sheet

    def fitted(self, value: object) -> object:
        """The value, or a pointer to where it has been written instead."""
        if not (isinstance(value, str) and long_texts.is_long(value)):
            return value
        number = next(self._numbers)
        for piece in long_texts.pieces_of(value):
            self._sheet.write_number(row := next(self._rows), 0, number)
            _write_text(self._sheet, row, 1, piece)
        return long_texts.pointer_to(number)


def write_workbook(description: Description, tables: Sequence[FileTable], file: Path) -> None:
    with TemporaryDirectory(dir=file.parent) as scratch:
        workbook = Workbook(file, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        workbook.set_properties({"title": description.latest.title})
        long = _LongTexts(workbook)
        for table in tables:
            _write_table(workbook, table, long)
        sheet = workbook.add_worksheet(DESCRIPTION_NAME)
        lines = map(long_texts.pieces_of, description.as_json().split("\n"))
        for row, line in enumerate(chain.from_iterable(lines)):
            _write_text(sheet, row, 0, line)
        workbook.close()


def _write_table(workbook: Workbook, table: FileTable, long: _LongTexts) -> None:
    rows = chain.from_iterable(batch.iter_rows() for batch in table.batches())
    ahead = list(islice(rows, 1))
    for number in count(1):
        sheet = workbook.add_worksheet(table.name if number == 1 else f"{table.name} {number}")
        sheet.freeze_panes(1, 0)
        bold = workbook.add_format({"bold": True})
        for column, name in enumerate(table.schema):
            sheet.set_column(column, column, max(len(name) + 2, 12))
            sheet.write_string(0, column, name, bold)
        for row, values in enumerate(islice(chain(ahead, rows), ROWS_PER_SHEET), start=1):
            for column, value in enumerate(values):
                if value is not None:
                    _CELL_WRITERS[type(value)](sheet, row, column, long.fitted(value))
        if not (ahead := list(islice(rows, 1))):
            return


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    # XlsxWriter takes such text for its own markup, and would put it in the file unescaped.
    if text.startswith("<r>") and text.endswith("</r>"):
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)


def _write_integer(sheet: Any, row: int, column: int, number: int) -> None:
    if abs(number) < _EXACT_IN_EXCEL:
        sheet.write_number(row, column, number)
    else:
        sheet.write_string(row, column, str(number))


_CELL_WRITERS: dict[type, Callable[[Any, int, int, Any], None]] = {
    str: _write_text,
    int: _write_integer,
    float: lambda sheet, row, column, value: sheet.write_number(row, column, _AllDigits(value)),
    bool: lambda sheet, row, column, value: sheet.write_boolean(row, column, value),
}
