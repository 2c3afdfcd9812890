"""Gathers the rows of anybody's tables, and of each row only the cells that the map names."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from pathlib import PurePosixPath

import polars as pl

from yoked.datasets.description import DESCRIPTION_FILE
from yoked.datasets.files import FoundFiles, SourceFile
from yoked.datasets.grouping import Grouping
from yoked.datasets.laid_out import may_be_damaged
from yoked.datasets.own_columns import SUPERSEDED
from yoked.datasets.parsing import tables_in
from yoked.datasets.raw_table import RawTable
from yoked.errors import YokedError
from yoked.tasks.formats import FILE, ROW, SourceTable, as_boolean, column_key, file_error
from yoked.tasks.table.levels import level_key, listed
from yoked.tasks.table.map import TableMap, did_you_mean


class MappedRows:
    """Cells are named by their use, as `response` or `input0`, whatever their columns' names."""

    def __init__(self, source: TableMap, found: FoundFiles) -> None:
        single = ("condition", "phase", "context", "response", "correct", "feedback", "reward")
        named = {key: getattr(source, key) for key in ("participant", *single)}
        named["rt"] = source.rt_ms or source.rt_s
        rewards = [column for _, column in sorted(source.rewards.items())]
        for use, columns in {"order": source.order, "input": source.inputs, "pay": rewards}.items():
            named |= {f"{use}{number}": column for number, column in enumerate(columns)}
        self.labels: dict[str, str] = {
            use: column for use, column in named.items() if column and isinstance(column, str)
        }
        self.notes: list[str] = []
        self._map, self._grouping = source, Grouping()
        self._skipped = {(name, value): 0 for name in source.skip for value in source.skip[name]}
        self._seen: set[str] = set()
        self._file_names = _short_names(self._gather(found))

    def tables(self) -> Iterator[SourceTable]:
        """Each has all the rows of some people, as text."""
        who, kept = pl.col("participant").str.strip_chars(), set()
        for rows in (rows for group in self._grouping.groups() for rows in group.values()):
            kept |= set(rows.select(who.unique()).to_series())
            if not self._map.participant:
                rows = rows.with_columns(
                    pl.col(FILE).replace_strict(self._file_names).alias("participant")
                )
            yield SourceTable(rows.with_columns(who), labels=self.labels)
        for (column, value), rows_skipped in self._skipped.items():
            self.notes.append(f"{rows_skipped:,} rows were skipped because {column} is {value!r}.")
        if gone := sorted(filter(None, self._seen - kept)):
            self.notes.append(f"Every row was skipped for {listed(gone)}.")

    def _gather(self, found: FoundFiles) -> dict[str, SourceFile]:
        """Gives each table's file, by the table's name."""
        columns = [column for _, column in self._map.columns()]
        keys, used, others = set(map(column_key, columns)), {}, []
        for file in (each for each in found.files if each.path.name != DESCRIPTION_FILE):
            for table in tables_in(file, columns):
                shared = keys & table.keys
                if column_key(self._map.response) not in shared and len(shared) <= len(keys) / 2:
                    others.append((file, table))
                    continue
                self._require_columns(table)
                used[table.name] = file
                if not self._grouping.add(
                    "rows", map(self._by_use, table.parts([*columns, SUPERSEDED]))
                ):
                    found.passed_over[table.name] = "it has a header, but no trials"
        for file, table in sorted(others, key=lambda each: -len(keys & each[1].keys)):
            if not used or (file not in used.values() and may_be_damaged(file, table.keys)):
                self._require_columns(table)
            found.passed_over[table.name] = f"it has no column {self._map.response}"
        if not used:
            raise YokedError(
                "No table was found. Give CSV, Parquet or XLSX files, or their folder."
            )
        return used

    def _require_columns(self, table: RawTable) -> None:
        header = [name.strip() for name in table.header if column_key(name)]
        for key, column in self._map.columns():
            if column_key(column) not in table.keys:
                stray = (
                    key in ("skip", "rewards")
                    and TableMap.model_fields.keys() & vars(self._map)[key]
                )
                fix = f"Move {min(stray)} above [{key}]" if stray else f"Correct {key} in the map"
                raise file_error(
                    table.name,
                    f"there is no column {column}, which the map gives as {key}."
                    f"{did_you_mean(column, header)} {fix}, or leave this file out. "
                    f"Its columns are: {listed(header, 40) or 'none'}.",
                    row=table.first_row - 1 or None,
                )

    def _by_use(self, part: pl.DataFrame) -> pl.DataFrame:
        if (superseded := column_key(SUPERSEDED)) in part:
            # In the export of an uploaded experiment, a person's runs must not be joined.
            part = part.filter(~as_boolean(pl.col(superseded)).fill_null(False))
        cells = {use: pl.col(column_key(column)) for use, column in self.labels.items()}
        cells.setdefault("participant", pl.col(FILE))
        if self._skipped:
            self._seen |= set(
                part.select(cells["participant"].str.strip_chars()).to_series().unique()
            )
        for column, value in self._skipped:
            cell = part[column_key(column)].fill_null("")
            alike = [each for each in cell.unique() if level_key(each) == level_key(value)]
            self._skipped[column, value] += int((skipped := cell.is_in(alike)).sum())
            part = part.filter(~skipped)
        return part.select(FILE, ROW, **cells)


def _short_names(files: Mapping[str, SourceFile]) -> dict[str, str]:
    """For tables of one person each: the shortest kind of name that tells them all apart."""
    paths = [PurePosixPath(file.name).with_suffix("") for file in files.values()]
    sheets = [name.removeprefix(f"{file.name}, sheet ") for name, file in files.items()]
    levels = zip(*(path.parts[:-1] for path in paths), strict=False)
    shared = len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))
    kinds: Sequence[list[str]] = (
        [path.name for path in paths],
        ["/".join(path.parts[shared:-1]) or path.name for path in paths],
        ["/".join(path.parts[shared:]) for path in paths],
        sheets,
        list(files),
    )
    distinct = next(names for names in kinds if len(set(names)) == len(names))
    return dict(zip(files, distinct, strict=True))
