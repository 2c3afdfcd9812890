"""A table in a user's file, of which only the header has been read."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from yoked.tasks.formats import FILE, ROW, column_key, file_error

_UNNAMED_HEADER_WITHIN_ROWS = 50


def header_position(rows: Iterable[Sequence[str]], names: Collection[str]) -> int:
    """The first row with the most of these column names or, if none has any, the first full one."""
    keys, scores = set(map(column_key, names)), []
    for row in rows:
        cells = list(filter(None, map(column_key, row)))
        scores.append((len(keys.intersection(cells)), len(cells)))
        if keys and scores[-1][0] == len(keys):
            break
    named = [shared for shared, _ in scores]
    if any(named):
        return named.index(max(named))
    widths = [width for _, width in scores[:_UNNAMED_HEADER_WITHIN_ROWS]]
    return next((at for at, width in enumerate(widths) if width > max(widths) / 2), 0)


@dataclass(frozen=True, kw_only=True)
class RawTable:
    name: str
    """As messages give it: the file, and the sheet if there is one."""
    title: str
    """The sheet's name, or the file's without its suffix, in small letters."""
    header: Sequence[str]
    first_row: int
    cells: Iterable[pl.DataFrame]
    """As text, a part at a time, with a column for each of the header's. Readable only once."""

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(map(column_key, self.header)) - {""}

    def parts(self, wanted: Collection[str]) -> Iterator[pl.DataFrame]:
        """Those of the wanted columns that it has, by key, with `FILE` and `ROW`. No blank rows."""
        keys = self.keys & set(map(column_key, wanted))
        before = 0
        for cells in self.cells:
            columns = {k: c for k, c in self._by_key(cells, before).items() if k in keys}
            first = self.first_row + before
            filled = _filled_rows(columns.values(), cells.height)
            columns[ROW] = pl.Series(np.arange(first, first + cells.height))
            columns[FILE] = _repeated(self.name, cells.height)
            if "participant" not in keys:
                columns["participant"] = _repeated("", cells.height)
            part = pl.DataFrame(columns)
            yield part if filled.all() else part.filter(filled)
            before += cells.height

    def _by_key(self, cells: pl.DataFrame, rows_before: int) -> dict[str, pl.Series]:
        columns: dict[str, pl.Series] = {}
        for name, column in zip(self.header, cells.iter_columns(), strict=True):
            key = column_key(name)
            earlier = None if key.isdigit() else columns.get(key)
            if not (earlier is None or column.equals(earlier) or _counts(earlier, rows_before)):
                raise file_error(self.name, f"two different columns are called {name}. Remove one.")
            if key:
                columns[key] = column
        return columns


def _filled_rows(columns: Iterable[pl.Series], height: int) -> pl.Series:
    """The first column nearly always settles it, which spares a search through every cell."""
    filled = pl.Series(np.zeros(height, bool))
    for column in columns:
        filled |= (column.str.strip_chars() != "").fill_null(False)
        if filled.all():
            break
    return filled


def _repeated(text: str, height: int) -> pl.Series:
    return pl.Series([text]).new_from_index(0, height)


def _counts(column: pl.Series, rows_before: int) -> bool:
    """Whether it counts the rows, as the index does that R and pandas put before the others."""
    start = column.cast(pl.Int64, strict=False) - pl.int_range(len(column), eager=True)
    return start.unique().to_list() in ([rows_before], [rows_before + 1])
