"""Holds any number of tables in bounded memory."""

import os
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from io import BytesIO
from tempfile import TemporaryFile
from threading import Lock
from typing import BinaryIO

import polars as pl

MEMORY_BYTES = 64 * 2**20
_BYTES_PER_CELL = 16
_BYTES_PER_COLUMN = 500


def row_bytes(table: pl.DataFrame) -> pl.Expr:
    """Roughly the memory that each row takes."""
    texts = (pl.col(name).str.len_bytes() for name, t in table.schema.items() if t == pl.String)
    return pl.sum_horizontal(pl.lit(_BYTES_PER_CELL * table.width, pl.Int64), *texts)


def table_bytes(table: pl.DataFrame) -> int:
    overhead = (_BYTES_PER_CELL * table.height + _BYTES_PER_COLUMN) * table.width
    return int(table.estimated_size()) + overhead


@dataclass(frozen=True)
class Shelved:
    height: int
    source: pl.DataFrame | Callable[[], pl.DataFrame]

    def load(self) -> pl.DataFrame:
        return self.source if isinstance(self.source, pl.DataFrame) else self.source()


class Shelf:
    """The first tables stay in memory. The rest go to a file without a name, which no crash can
    leave behind, and which lasts as long as any of them is in use."""

    def __init__(self) -> None:
        self._room_bytes, self._turn = MEMORY_BYTES, Lock()

    def put(self, table: pl.DataFrame) -> Shelved:
        """Several threads may call it at once."""
        with self._turn:
            self._room_bytes -= table_bytes(table)
            if self._room_bytes >= 0 or table.is_empty():
                return Shelved(table.height, table)
        packed = BytesIO()
        table.write_ipc_stream(packed, compression="lz4")
        with self._turn:
            start = self._file.tell()
            size = self._file.write(packed.getbuffer())
            self._file.flush()
        return Shelved(table.height, partial(self._read, start, size))

    @cached_property
    def _file(self) -> BinaryIO:
        file = TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def _read(self, start: int, size: int) -> pl.DataFrame:
        return pl.read_ipc_stream(os.pread(self._file.fileno(), size, start))
