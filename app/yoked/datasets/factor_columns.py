"""In files a cell is a condition, and a column for each factor."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl
from pydantic import BaseModel, create_model

from yoked.datasets.columns import schema_of
from yoked.datasets.table import FileTable
from yoked.tasks.columns import Schema, optional
from yoked.tasks.factors import cells_of, factors_of
from yoked.tasks.formats import column_key
from yoked.tasks.protocol import AnyTask

Tasks = Mapping[int, AnyTask]
"""By study version."""

_CELL, ARM = " cell", " arm"
"""With a space, so that no other column has these names."""


def factor_columns(tasks: Tasks, *beside: type[BaseModel]) -> dict[str, str]:
    """Each factor's column. It is `factor_NAME` where the table has another column of that name."""
    taken = set(map(column_key, schema_of(*beside)))
    names = sorted({name for task in tasks.values() for name in factors_of(task)})
    return {name: "factor_" * (column_key(name) in taken) + name for name in names}


def factor_model(columns: Mapping[str, str]) -> type[Schema]:
    fields: Any = {
        column: (str | None, optional(f"The level of the factor {name}."))
        for name, column in columns.items()
    }
    model: type[Schema] = create_model("Levels", __base__=Schema, **fields)
    return model


def cell_rows(tasks: Tasks, columns: Mapping[str, str]) -> pl.DataFrame:
    """A row for each cell of each version."""
    rows = [
        (number, name, cell.arm, cell.condition, *map(cell.levels.get, columns))
        for number, task in tasks.items()
        for name, cell in cells_of(task).items()
    ]
    texts = dict.fromkeys([_CELL, ARM, "condition", *columns.values()], pl.String)
    return pl.DataFrame(rows, {"study_version": pl.Int64, **texts}, orient="row")


def with_factors(table: FileTable, tasks: Tasks) -> FileTable:
    """From one whose `condition` holds cells. Without `study_version`, give it one task."""
    if "condition" not in table.schema or not (columns := factor_columns(tasks, *table.models)):
        return table
    cells = cell_rows(tasks, columns)
    keys = [_CELL, *["study_version"] * ("study_version" in table.schema)]
    parts = (
        part.rename({"condition": _CELL}).join(cells, keys, "left", maintain_order="left")
        for part in table.batches()
    )
    after = 1 + next(at for at, own in enumerate(table.models) if "condition" in own.model_fields)
    models = (*table.models[:after], factor_model(columns), *table.models[after:])
    return replace(table, models=models, parts=parts)
