"""The columns that every task has. A task's own models extend these.

One model gives validation, the table's schema, the export header and the codebook, so every field
needs a description and a scalar type.
"""

import re
from collections import ChainMap
from collections.abc import Container, Mapping
from functools import cache, lru_cache
from math import inf, isfinite
from types import NoneType
from typing import Annotated, Any, Literal, get_args, get_origin

import polars as pl
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, create_model

from yoked.tasks.limits import SHARE, UNLIMITED, Limits

InputKind = Literal["mouse", "touch", "pen", "keyboard", "assistive", "simulated"]
Milliseconds = Annotated[float, Field(ge=0, le=1e12)]


def _plain_name(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,29}", name):
        raise ValueError("Use up to 30 small letters, digits, - and _ for this name.")
    if name in ("na", "nan", "null"):
        raise ValueError(f"In a table, {name} would be read as an empty cell. Choose another name.")
    return name


Name = Annotated[str, AfterValidator(_plain_name)]
"""One that a researcher gives, and that goes into the cells and headers of tables."""


class Schema(BaseModel):
    """Strict about unknown fields, so that a typing mistake is an error and not a default."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Step(Schema):
    """One step of a schedule, with everything that the server knows about it."""

    phase: str = Field(description="The part of the task that the trial belongs to.")


class Response(Schema):
    """What the browser reports about one trial."""

    trial_index: int = Field(ge=0, description="Position in the session's schedule, from 0.")
    run: int = Field(
        default=1,
        ge=1,
        le=1_000_000,
        description="The page load that made the trial, from 1. It rises with each reload.",
    )
    rt_ms: Milliseconds | None = Field(
        default=None, description="Time from the display to the confirmed response, less pauses."
    )
    onset_ms: Milliseconds | None = Field(
        default=None, description="When the trial began, on its run's monotonic clock."
    )
    input: InputKind | None = Field(default=None, description="What the response was made with.")
    tab_hidden: bool = Field(default=False, description="The tab was hidden before the response.")
    focus_lost: bool | None = Field(
        default=None, description="Another window had the keyboard during the trial."
    )
    paused_ms: Milliseconds | None = Field(
        default=None,
        description="How long the trial stood paused before the response, for any reason.",
    )
    previous_feedback_away: bool | None = Field(
        default=None,
        description="After the last trial's response, as during its feedback, the tab was hidden "
        "or another window had the keyboard. Empty after a reload.",
    )
    shown_twice: bool = Field(
        default=False, description="An earlier run had already shown this trial."
    )
    synthetic: bool = Field(
        default=False, description="The response came from a script's event, not from a device."
    )
    played_alternative: int | None = Field(
        default=None,
        ge=0,
        le=1_000,
        description="In an adaptive block, the alternative that the policy chose, from 1, or 0 if "
        "no choice had arrived and the default was played.",
    )


class Trial(Response, Step):
    """A stored trial: its step, its response and its score."""

    accuracy: float | None = Field(default=None, description="From 0 (worst) to 1 (right).")
    points: int = Field(default=0, description="Points earned, as scored by the server.")
    waited_hours: float | None = Field(
        default=None,
        ge=0,
        description="On the first trial of a later visit, the time since the last trial of the one "
        "before. Empty for previews and simulated people, who do not wait.",
    )


def optional(description: str, *, limits: Limits = UNLIMITED, **options: Any) -> Any:
    """A column that may be empty. Figures keep within its `limits`, which refuse no value."""
    ends = zip(("minimum", "maximum"), limits, strict=True)
    stated: Any = {name: end for name, end in ends if isfinite(end)}
    return Field(default=None, description=description, json_schema_extra=stated or None, **options)


@lru_cache(maxsize=256)
def column_limits(model: type[BaseModel]) -> dict[str, Limits]:
    """As given to `optional`, or as a field's own `ge` and `le`."""
    return {
        name: (stated.get("minimum", -inf), stated.get("maximum", inf))
        for name, column in model.model_json_schema()["properties"].items()
        for stated in [ChainMap(column, *column.get("anyOf", ()))]
    }


def decimal_columns(
    name: str, descriptions: Mapping[str, str], shares: Container[str] = ()
) -> type[Schema]:
    """The columns among `shares` lie from 0 to 1."""
    fields: Any = {
        column: (float | None, optional(text, limits=SHARE if column in shares else UNLIMITED))
        for column, text in descriptions.items()
    }
    model: type[Schema] = create_model(name, __base__=Schema, **fields)
    return model


_DTYPES: dict[type, pl.DataType] = {
    bool: pl.Boolean(),
    int: pl.Int64(),
    float: pl.Float64(),
    str: pl.String(),
}


def _scalar_type(annotation: Any) -> Any:
    if get_origin(annotation) is Literal:
        return type(get_args(annotation)[0])
    inner = [argument for argument in get_args(annotation) if argument is not NoneType]
    return _scalar_type(inner[0]) if inner else annotation


@cache
def table_schema(model: type[BaseModel]) -> pl.Schema:
    """The columns of a table whose rows are `model`."""
    fields = model.model_fields.items()
    return pl.Schema({name: _DTYPES[_scalar_type(field.annotation)] for name, field in fields})
