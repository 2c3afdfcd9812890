"""Writes tables as one Excel workbook, in which text is never taken for a formula or a number."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from xlsxwriter import Workbook

from yoked.datasets.description import DESCRIPTION_NAME, Description
from yoked.datasets.table import Table
from yoked.errors import YokedError

ROWS_PER_SHEET = 1_048_575
_CHARACTERS_PER_CELL = 32_767
_EXACT_IN_EXCEL = 10**15


class _AllDigits(float):
    """XlsxWriter formats numbers to 16 digits, and a double can need 17."""

    def __format__(self, _specification: str) -> str:
        return repr(self)


def write_workbook(description: Description, tables: Sequence[Table], file: Path) -> None:
    with TemporaryDirectory(dir=file.parent) as scratch:
        workbook = Workbook(file, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        workbook.set_properties({"title": description.latest.title})
        for table in tables:
            _write_table(workbook, table)
        sheet = workbook.add_worksheet(DESCRIPTION_NAME)
        for row, line in enumerate(_cell_sized_lines(description.as_json())):
            _write_text(sheet, row, 0, line)
        workbook.close()


def _cell_sized_lines(text: str) -> Iterator[str]:
    # Excel counts a character outside the basic plane as two.
    size = _CHARACTERS_PER_CELL // 2
    for line in text.split("\n"):
        yield from (line[start : start + size] for start in range(0, len(line), size))


def _write_table(workbook: Workbook, table: Table) -> None:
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
                    _CELL_WRITERS[type(value)](sheet, row, column, value)
        if not (ahead := list(islice(rows, 1))):
            return


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    if len(text) > _CHARACTERS_PER_CELL:
        raise YokedError(
            f"Row {row + 1} of {sheet.name} holds more text than a cell of Excel can. "
            "Export as csv or parquet."
        )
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
