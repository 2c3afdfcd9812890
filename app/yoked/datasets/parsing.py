"""Turns a file into tables of text, whichever program saved it last."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import StringIO
from typing import Literal

import fastexcel
import polars as pl

from yoked.datasets.files import SourceFile
from yoked.datasets.formulas import without_formula_guards
from yoked.errors import YokedError
from yoked.tasks.formats import FILE, ROW, SourceTable, column_key, file_error

# Every table that Yoked reads has this column, so it shows both the header and the separator.
_HEADER = re.compile(
    r"""^(?:.*[,;\t|])? *"? *participant *"? *(?:[,;\t|].*)?$""", re.IGNORECASE | re.MULTILINE
)
_HEADER_WITHIN_CHARACTERS = 20_000


def parse_table(file: SourceFile) -> SourceTable:
    """A CSV or Parquet file."""
    if file.path.suffix != ".parquet":
        return _parse_delimited(file)
    try:
        cells = pl.read_parquet(file.content).cast(pl.String)
    except pl.exceptions.PolarsError as error:
        raise file_error(file.name, "this is not a whole Parquet table. Copy it again.") from error
    return _name_columns(file.name, cells.columns, cells, first_row=1)


class Workbook:
    """An Excel file, whose sheets are read only when asked for."""

    def __init__(self, file: SourceFile) -> None:
        self._name = file.name
        with self._reading():
            self._reader = fastexcel.read_excel(file.content)
        self.sheet_names = self._reader.sheet_names

    def text(self, sheet: str) -> str:
        """The cells of the first column, joined."""
        return "".join(row[0] or "" for row in self._cells(sheet, "string").iter_rows())

    def table(self, sheet: str) -> SourceTable:
        # Asked for text, the reader rounds numbers to nine decimals. So it is asked for both.
        text, numbers = self._cells(sheet, "string"), self._cells(sheet, "float")
        cells = pl.DataFrame([_with_all_digits(text[key], numbers[key]) for key in text.columns])
        top = [[cell or "" for cell in row] for row in cells.head(50).iter_rows()] or [[]]
        header = next((i for i, row in enumerate(top) if "participant" in map(column_key, row)), 0)
        name = f"{self._name}, sheet {sheet}"
        return _name_columns(name, top[header], cells.slice(header + 1), first_row=header + 2)

    def _cells(self, sheet: str, dtype: Literal["string", "float"]) -> pl.DataFrame:
        with self._reading():
            loaded = self._reader.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype)
            return loaded.to_polars()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except fastexcel.FastExcelError as error:
            raise file_error(self._name, "this is not a whole workbook. Save it again.") from error


def _with_all_digits(text: pl.Series, numbers: pl.Series) -> pl.Series:
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, text)


def _parse_delimited(file: SourceFile) -> SourceTable:
    try:
        text = file.content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise file_error(
            file.name,
            "this is not UTF-8 text. Save it as CSV UTF-8.",
            row=file.content.count(b"\n", 0, error.start) + 1,
        ) from error
    line_end = "\n" if "\n" in text else "\r"
    top = text[:_HEADER_WITHIN_CHARACTERS].replace(line_end, "\n").replace("\r", " ")
    header = _HEADER.search(top) or re.search(r"^.*\w.*$", top, re.MULTILINE)
    if header is None:
        return _name_columns(file.name, [], pl.DataFrame(), first_row=1)
    separator = max(",;\t|", key=header[0].count)
    header_row = top.count("\n", 0, header.start()) + 1
    line, _, body = text[header.start() :].partition(line_end)
    # Files joined end to end repeat their header. Blank rows in its place keep the row numbers.
    body = body.replace("\ufeff" + line + line_end, line_end)
    table = line + (line_end + body).replace(line_end + line + line_end, line_end * 2)
    try:
        cells = pl.read_csv(
            table.encode(),
            has_header=False,
            infer_schema=False,
            separator=separator,
            eol_char=line_end,
        )
    except pl.exceptions.PolarsError as error:
        raise _broken_row(file.name, table, separator, header_row) from error
    if "'" in table:
        cells = without_formula_guards(cells)
    names = [name or "" for name in cells.row(0)]
    return _name_columns(file.name, names, cells.slice(1), first_row=header_row + 1)


def _broken_row(file: str, table: str, separator: str, header_row: int) -> YokedError:
    """Polars does not say where it stopped."""
    rows = csv.reader(StringIO(table, newline=""), delimiter=separator, strict=True)
    number = header_row
    try:
        width = len(next(rows))
        number += 1
        for row in rows:
            if len(row) > width:
                return file_error(
                    file,
                    f"there are {len(row)} cells, but the header has {width}. "
                    f"Put quotes around any cell that holds {separator!r}.",
                    row=number,
                )
            number += 1
    except csv.Error:
        return file_error(file, "a quotation mark is not closed. Remove or close it.", row=number)
    return file_error(file, "a quotation mark stands inside a cell. Save it again as CSV.")


def _name_columns(
    file: str, names: Sequence[str], cells: pl.DataFrame, *, first_row: int
) -> SourceTable:
    columns: dict[str, pl.Series] = {}
    for name, column in zip(names, cells.iter_columns(), strict=True):
        key = column_key(name)
        earlier = None if key.isdigit() else columns.get(key)
        if earlier is not None and not (_counts_rows(earlier) or column.equals(earlier)):
            raise file_error(file, f"two different columns are called {name}. Remove one.")
        if key:
            columns[key] = column
    keys = frozenset(columns)
    columns[ROW] = pl.int_range(first_row, first_row + cells.height, eager=True)
    columns[FILE] = pl.Series([file]).new_from_index(0, cells.height)
    return SourceTable(pl.DataFrame(columns), {file: keys})


def _counts_rows(column: pl.Series) -> bool:
    """As the index does that R and pandas put before the other columns."""
    numbers = column.cast(pl.Int64, strict=False)
    return (
        numbers.null_count() == 0 and numbers.first() in (0, 1) and (numbers.diff()[1:] == 1).all()
    )
