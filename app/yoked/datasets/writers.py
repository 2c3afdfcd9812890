"""Writes one table as one file, a batch at a time."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from yoked.datasets.formulas import with_formula_guards
from yoked.datasets.overlap import map_ahead


def write_csv(batches: Iterable[pl.DataFrame], file: Path) -> None:
    def write(numbered: tuple[int, pl.DataFrame]) -> None:
        number, batch = numbered
        with_formula_guards(batch).write_csv(stream, include_header=number == 0)

    with file.open("wb") as stream:
        list(map_ahead(write, enumerate(batches), threads=1))


def write_parquet(batches: Iterable[pl.DataFrame], file: Path) -> None:
    # Polars cannot append to a Parquet file, but can stream many files into one.
    with TemporaryDirectory(dir=file.parent) as scratch:
        parts = []
        for number, batch in enumerate(batches):
            parts.append(Path(scratch) / str(number))
            batch.write_parquet(parts[-1], compression="lz4", statistics=False)
        pl.scan_parquet(parts, glob=False).sink_parquet(file)
