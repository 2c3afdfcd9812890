"""Writes tables as one Excel workbook, in which text is never taken for a formula or a number.

XlsxWriter makes the workbook, with only the header on each sheet. It would take a call for every
cell, so the rows come from `sheet_rows`, and are put in as the workbook is copied to its file.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from itertools import chain, count
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

import polars as pl
from xlsxwriter import Workbook
from xlsxwriter.utility import xl_rowcol_to_cell

from yoked.datasets import long_texts
from yoked.datasets.description import DESCRIPTION_NAME, Description
from yoked.datasets.sheet_rows import rows_xml
from yoked.datasets.table import FileTable

ROWS_PER_SHEET = 1_048_575
_CELLS_AT_ONCE = 200_000
_PLAIN_ZIP_BYTES = 2 * 10**9


class _Sheet:
    """Its rows wait in a file, because a sheet begins by saying how many it has."""

    def __init__(self, name: str, header: Sequence[str], file: Path) -> None:
        self.name, self.header, self.file, self.height = name, header, file, 0
        file.touch(exist_ok=False)

    @property
    def last_row(self) -> int:
        return bool(self.header) + self.height

    def append(self, rows: pl.DataFrame) -> None:
        with self.file.open("ab") as stream:
            stream.write(rows_xml(rows, first=self.last_row + 1))
        self.height += rows.height


class _LongTexts:
    def __init__(self) -> None:
        self.pieces: list[tuple[int, str]] = []
        self._numbers = count(1)

    def fitted(self, rows: pl.DataFrame) -> pl.DataFrame:
        """With a pointer in place of each text that no cell can hold."""
        for column in rows.select(pl.col(pl.String)):
            if places := long_texts.places_in(column):
                pointers = [self._take(column[place]) for place in places]
                rows = rows.with_columns(column.clone().scatter(places, pointers))
        return rows

    def _take(self, text: str) -> str:
        number = next(self._numbers)
        self.pieces += [(number, piece) for piece in long_texts.pieces_of(text)]
        return long_texts.pointer_to(number)


def write_workbook(description: Description, tables: Sequence[FileTable], file: Path) -> None:
    with TemporaryDirectory(dir=file.parent) as scratch:
        sheets = [
            sheet
            for name, header, batches in _contents(tables)
            for sheet in _sheets(name, header, batches, Path(scratch))
        ]
        sheets.append(_described(description, Path(scratch)))
        by_part = {f"xl/worksheets/sheet{at}.xml": each for at, each in enumerate(sheets, start=1)}
        with (
            ZipFile(_without_rows(description.latest.title, sheets, scratch)) as bare,
            ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as book,
        ):
            for name in bare.namelist():
                if name in by_part:
                    _add_sheet(book, name, bare.read(name).decode(), by_part[name])
                else:
                    book.writestr(name, bare.read(name))


def _contents(
    tables: Sequence[FileTable],
) -> Iterator[tuple[str, Sequence[str], Iterable[pl.DataFrame]]]:
    """Each name, header and rows. Read the rows before asking for the next."""
    long = _LongTexts()
    for table in tables:
        yield table.name, table.schema.names(), map(long.fitted, table.batches())
    if long.pieces:
        pieces = pl.DataFrame(long.pieces, schema=list(long_texts.HEADER), orient="row")
        yield long_texts.SHEET, long_texts.HEADER, [pieces]


def _described(description: Description, scratch: Path) -> _Sheet:
    sheet = _Sheet(DESCRIPTION_NAME, (), scratch / DESCRIPTION_NAME)
    lines = chain.from_iterable(map(long_texts.pieces_of, description.as_json().split("\n")))
    sheet.append(pl.DataFrame({"line": list(lines)}))
    return sheet


def _sheets(
    name: str, header: Sequence[str], batches: Iterable[pl.DataFrame], scratch: Path
) -> list[_Sheet]:
    sheets = [_Sheet(name, header, scratch / name)]
    for rest in batches:
        while rest.height:
            if sheets[-1].height == ROWS_PER_SHEET:
                further = f"{name} {len(sheets) + 1}"
                sheets.append(_Sheet(further, header, scratch / further))
            rows = rest.head(min(ROWS_PER_SHEET - sheets[-1].height, _CELLS_AT_ONCE // rest.width))
            sheets[-1].append(rows)
            rest = rest.slice(rows.height)
    return sheets


def _without_rows(title: str, sheets: Sequence[_Sheet], scratch: str) -> BytesIO:
    # This mode keeps text in its cell. As a shared string, openpyxl misreads a name like a_x1000_b.
    with Workbook(file := BytesIO(), {"constant_memory": True, "tmpdir": scratch}) as workbook:
        workbook.set_properties({"title": title})
        bold = workbook.add_format({"bold": True})
        for sheet in sheets:
            added = workbook.add_worksheet(sheet.name)
            if sheet.header:
                added.freeze_panes(1, 0)
            for column, name in enumerate(sheet.header):
                added.set_column(column, column, max(len(name) + 2, 12))
                added.write_string(0, column, name, bold)
    return file


def _add_sheet(book: ZipFile, part: str, bare: str, sheet: _Sheet) -> None:
    corner = xl_rowcol_to_cell(sheet.last_row - 1, max(len(sheet.header), 1) - 1)
    bare = re.sub(r'<dimension ref="[^"]*"', f'<dimension ref="A1:{corner}"', bare)
    opening, closing = bare.replace("<sheetData/>", "<sheetData></sheetData>").split("</sheetData>")
    # Only where it is needed, since some programs cannot open a Zip64.
    large = sheet.file.stat().st_size + len(bare) > _PLAIN_ZIP_BYTES
    with book.open(part, "w", force_zip64=large) as stream, sheet.file.open("rb") as rows:
        stream.write(opening.encode())
        copyfileobj(rows, stream)
        stream.write(f"</sheetData>{closing}".encode())
