"""Says what every column means, from the models that define the columns."""

from collections.abc import Sequence

import polars as pl
from pydantic import Field

from yoked.datasets.columns import Column, columns_of
from yoked.datasets.description import DESCRIPTION_FILE, Description
from yoked.datasets.table import FileTable
from yoked.tasks.columns import Schema

_TYPES = {pl.Boolean(): "boolean", pl.Int64(): "integer", pl.Float64(): "number"}
_LIMITS = {
    "minimum": "at least",
    "exclusiveMinimum": "above",
    "maximum": "at most",
    "exclusiveMaximum": "below",
}


class CodebookRow(Schema):
    table: str = Field(description="The table that has the column.")
    column: str = Field(description="The column's name.")
    type: str = Field(description="text, integer, number or boolean.")
    values: str | None = Field(description="The values that it can take, if they are limited.")
    description: str = Field(description="What it means.")


def _values(column: Column) -> str | None:
    limits = [
        f"{words} {column.rules[key]:g}" for key, words in _LIMITS.items() if key in column.rules
    ]
    return ", ".join(map(str, column.rules.get("enum", limits))) or None


def codebook_rows(table: FileTable) -> list[CodebookRow]:
    return [
        CodebookRow(
            table=table.name,
            column=column.name,
            type=_TYPES.get(column.dtype, "text"),
            values=_values(column),
            description=column.description,
        )
        for column in columns_of(*table.models)
    ]


def codebook_table(tables: Sequence[FileTable]) -> FileTable:
    rows = (vars(row) for table in tables for row in codebook_rows(table))
    return FileTable.of_rows("codebook", "What each column means.", (CodebookRow,), rows)


def codebook_markdown(description: Description, tables: Sequence[FileTable]) -> str:
    """For layouts in which another CSV file would be mistaken for data."""
    lines = [
        f"# Codebook of {description.latest.slug}",
        "",
        f"Written by Yoked {description.software_version}. The settings are in {DESCRIPTION_FILE}.",
        *(f"\n{note}" for note in description.notes),
    ]
    for table in tables:
        lines += ["", f"## {table.name}", "", table.description, ""]
        lines += ["| Column | Type | Values | Meaning |", "|---|---|---|---|"]
        for row in codebook_rows(table):
            cells = (f"`{row.column}`", row.type, row.values or "", row.description)
            lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return "\n".join(lines) + "\n"
