"""A table that is written to a file, with the models that describe its columns."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl
from pydantic import BaseModel

from yoked.datasets.columns import (
    schema_of,
)


@dataclass(frozen=True)
class FileTable:
    name: str
    description: str
    models: tuple[type[BaseModel], ...]
    """Their fields, one model after another, are the columns."""
    parts: Iterable[pl.DataFrame]
    """Perhaps read only as they are asked for, and only once."""

    @classmethod
    def of_rows(
        cls,
        name: str,
        description: str,
        models: tuple[type[BaseModel], ...],
        rows: Iterable[Mapping[str, Any]],
    ) -> "FileTable":
        return cls(name, description, models, [pl.DataFrame(list(rows), schema=schema_of(*models))])

    @property
    def schema(self) -> pl.Schema:
        return schema_of(*self.models)

    def batches(self) -> Iterator[pl.DataFrame]:
        """With exactly the table's columns. There is always at least one, for the header."""
        names, empty = self.schema.names(), True
        for part in self.parts:
            empty = False
            yield part[names]
        if empty:
            yield self.schema.to_frame()

    def frame(self) -> pl.DataFrame:
        return pl.concat(self.batches())
