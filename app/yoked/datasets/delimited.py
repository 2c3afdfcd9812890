"""Reads CSV and its kin, whichever program saved the file last."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from io import StringIO
from itertools import chain, islice

import polars as pl

from yoked.datasets.files import SourceFile
from yoked.datasets.formulas import without_formula_guards
from yoked.datasets.raw_table import RawTable, header_position
from yoked.errors import YokedError
from yoked.tasks.formats import file_error

_SEPARATORS = ",;\t|"
# A quoted cell may hold a line break.
_ROW = re.compile(rf'(?:(?<![^{_SEPARATORS}\n])"[^"]*"|.)+')
_HEADER_WITHIN_CHARACTERS = 20_000
_MAX_HEADER_CHARACTERS = 100_000
_MAX_ROW_CHARACTERS = 4_000_000


def delimited_table(file: SourceFile, names: Collection[str]) -> RawTable:
    blocks = file.text_blocks()
    text = next(blocks, "")
    line_end = "\n" if "\n" in text else "\r"
    top = text[:_HEADER_WITHIN_CHARACTERS].replace(line_end, "\n").replace("\r", " ")
    found = _header_row(top, names)
    is_text = found is None or "\0" not in found[0]
    # A .txt that only lies in the folder may be anything, and must not stop the others.
    if not is_text and (file.named or file.path.suffix != ".txt"):
        raise file_error(file.name, "this is not a table of text. Save it as CSV or as .xlsx.")
    if found is None or not is_text:
        return RawTable(name=file.name, title=file.path.stem, header=[], first_row=1, cells=[])
    separator = max(_SEPARATORS, key=found[0].count)
    rest = text[found.start() :]
    # A heading may be wrapped, inside quotation marks.
    line = re.findall(f'^(?:"[^"]*"|[^{line_end}])*', rest[:_MAX_HEADER_CHARACTERS])[0]
    body = rest[len(line) + 1 :]
    header = next(csv.reader([re.sub(r"[\r\n]", " ", line)], delimiter=separator))
    first_row = top.count("\n", 0, found.start()) + 2
    dialect = _Dialect(file.name, line, len(header), separator, line_end)
    return RawTable(
        name=file.name,
        title=file.path.stem,
        header=header,
        first_row=first_row,
        cells=dialect.cells(chain([body], blocks), first_row),
    )


def _header_row(top: str, names: Collection[str]) -> re.Match[str] | None:
    """It shows the separator too."""

    def rows() -> Iterator[re.Match[str]]:
        return (row for row in _ROW.finditer(top) if re.search(r"\w", row[0]))

    at = header_position((re.split(f"[{_SEPARATORS}]", row[0]) for row in rows()), names)
    return next(islice(rows(), at, None), None)


@dataclass(frozen=True)
class _Dialect:
    file: str
    header_line: str
    width: int
    separator: str
    line_end: str

    def cells(self, blocks: Iterable[str], row: int) -> Iterator[pl.DataFrame]:
        text = ""
        for block in blocks:
            # Rows are cut off only once more follows, so a file of one block is parsed whole.
            if end := self._end_of_whole_rows(text):
                yield (cells := self._parse(text[:end], row))
                row += cells.height
            elif len(text) > _MAX_ROW_CHARACTERS:
                raise self._broken_row(text, row)
            text = text[end:] + block
        yield self._parse(text, row)

    def _end_of_whole_rows(self, text: str) -> int:
        """Just after the last line end that is not inside quotation marks."""
        end = text.rfind(self.line_end) + 1
        quotes = text.count('"', 0, end)
        while quotes % 2:
            earlier = text.rfind(self.line_end, 0, text.rfind('"', 0, end)) + 1
            quotes -= text.count('"', earlier, end)
            end = earlier
        return end

    def _parse(self, rows: str, first_row: int) -> pl.DataFrame:
        line, end = self.header_line, self.line_end
        # Files joined end to end repeat their header. Blank rows in its place keep the row numbers.
        body = (end + rows.replace("\ufeff" + line + end, end)).replace(end + line + end, end * 2)
        try:
            cells = pl.read_csv(
                (self.separator.join("x" * self.width) + body).encode(),
                has_header=False,
                infer_schema=False,
                separator=self.separator,
                eol_char=end,
            ).slice(1)
        except pl.exceptions.PolarsError as error:
            raise self._broken_row(rows, first_row) from error
        return without_formula_guards(cells) if "'" in rows else cells

    def _broken_row(self, rows: str, number: int) -> YokedError:
        """Polars does not say where it stopped."""
        try:
            for row in csv.reader(
                StringIO(rows, newline=""), delimiter=self.separator, strict=True
            ):
                if len(row) > self.width:
                    return file_error(
                        self.file,
                        f"there are {len(row)} cells, but the header has {self.width}. "
                        f"Put quotes around any cell that holds {self.separator!r}.",
                        row=number,
                    )
                number += 1
        except csv.Error:
            cause = "a quotation mark is not closed. Remove or close it."
            return file_error(self.file, cause, row=number)
        return file_error(self.file, "a quotation mark stands inside a cell. Save it again as CSV.")
