"""The tables in a file of any type."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import polars as pl

from yoked.datasets.delimited import delimited_table
from yoked.datasets.files import SourceFile
from yoked.datasets.raw_table import RawTable
from yoked.datasets.sheets import open_sheets, sheet_table
from yoked.tasks.formats import file_error

_PARQUET_ROWS_PER_PART = 20_000


def tables_in(file: SourceFile, columns: Collection[str] = ("participant",)) -> Iterator[RawTable]:
    """Read each before asking for the next. The `columns` show which row is the header."""
    if file.path.suffix == ".xlsx":
        with open_sheets(file) as sheets:
            yield from (sheet_table(file, name, rows, columns) for name, rows in sheets.items())
    elif file.path.suffix == ".parquet":
        yield _parquet_table(file)
    else:
        yield delimited_table(file, columns)


def _parquet_table(file: SourceFile) -> RawTable:
    scan = pl.scan_parquet(file.location, glob=False, hive_partitioning=False)
    with _reading_parquet(file):
        schema = scan.collect_schema()
    # Lists and the like have no text, and must not keep the other columns from being read.
    header = [
        name for name, dtype in schema.items() if not (dtype.is_nested() or dtype == pl.Binary)
    ]
    flat = [
        (cell.dt.total_nanoseconds() / 1e9 if dtype == pl.Duration else cell).cast(pl.String)
        for at, (name, dtype) in enumerate(schema.items())
        for cell in [pl.nth(at)] * (name in header)
    ]

    def cells() -> Iterator[pl.DataFrame]:
        with _reading_parquet(file):
            for start in range(0, scan.select(pl.len()).collect().item(), _PARQUET_ROWS_PER_PART):
                yield scan.slice(start, _PARQUET_ROWS_PER_PART).collect().select(flat)

    return RawTable(name=file.name, title=file.path.stem, header=header, first_row=1, cells=cells())


@contextmanager
def _reading_parquet(file: SourceFile) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, OSError) as error:
        raise file_error(file.name, "this is not a whole Parquet table. Copy it again.") from error
