"""An uploaded experiment's trials in an export, with a column for each of its own, and back."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import orjson
import polars as pl
from pydantic import Field, create_model

from yoked.datasets.columns import Who
from yoked.datasets.raw_table import RawTable
from yoked.datasets.table import FileTable
from yoked.sessions.free_text import WITHHELD
from yoked.tasks.columns import Response, Schema, optional, table_schema
from yoked.tasks.formats import column_key, is_missing, require_columns
from yoked.tasks.hosted.trials import PHASE, as_cell, own_columns
from yoked.tasks.records import Json

SUPERSEDED = "yoked_superseded"

_MOST_COLUMNS, _RENAMED, _MORE = 1_000, "own_", "yoked_more"
# Any other name could pass for a formula in a spreadsheet, or for a pattern here.
_FIT_NAME = re.compile(r"(?=.*[^\W_])\w[\w .,:/()\[\]#%?-]{0,99}(?<! )")
_STORED_AS = {f"yoked_{name}": name for name in ("points", "onset_ms", "tab_hidden", "focus_lost")}
_JSPSYCH = {
    "trial_type": "The jsPsych plug-in that ran the trial.",
    "time_elapsed": "Milliseconds from the start of the run to the end of the trial, by jsPsych.",
    "trial_index": "jsPsych's own count, which starts at 0 in each run.",
    "rt": "The response time in milliseconds, as the plug-in measured it.",
}


class _Place(Schema):
    run: int = Response.model_fields["run"]  # type: ignore[assignment]
    trial_index: int = Field(description="Position among all the session's trials, from 0.")
    phase: str | None = optional("The experiment's own column of this name, if it has one.")
    rt_ms: float | None = optional("The experiment's `rt`, where that is a response time.")


class _Added(Schema):
    yoked_condition: str | None = optional("The condition that Yoked assigned.")
    yoked_superseded: bool = Field(
        description="The person started again after this run, so no analysis uses the trial."
    )
    yoked_points: int = Field(description="What the trial adds to the bonus. 0 if superseded.")
    yoked_onset_ms: float | None = optional("When the trial before ended, on its run's clock.")
    yoked_tab_hidden: bool = Field(description="The tab was hidden during the trial.")
    yoked_focus_lost: bool | None = optional("Another window had the keyboard during the trial.")
    yoked_more: str | None = optional(
        "As JSON, any of the experiment's columns whose names are unfit for a table's header."
    )


_OURS = {column_key(name) for model in (Who, _Place, _Added) for name in model.model_fields}


def _clashes(name: str) -> bool:
    """Also for a name that renaming could give, so that it can always be undone."""
    return name != "phase" and column_key(re.sub(f"^({_RENAMED})+", "", name)) in _OURS


def _header_for(name: str) -> str:
    return _RENAMED * _clashes(name) + name


def own_trials_table(
    batches: Callable[[], Iterable[pl.DataFrame]],
    conditions: Mapping[str, str | None],
    *,
    free_text: bool,
) -> FileTable:
    """The stored trials are read twice, since the header must have everyone's columns."""
    kinds: dict[str, set[type]] = defaultdict(set, phase={str})
    for data in (data for batch in batches() for data in batch["data"]):
        for name, value in own_columns(data).items():
            if name in kinds or (len(kinds) < _MOST_COLUMNS and _FIT_NAME.fullmatch(name)):
                kinds[name].add(float if type(value) is int and value >= 2**63 else type(value))
    types = {name: _common_type(own - {type(None)}) for name, own in kinds.items()}
    fields: Any = {
        f"column{at}": (kind | None, optional(_about(name), serialization_alias=_header_for(name)))
        for at, (name, kind) in enumerate(types.items())
        if name != "phase"
    }
    about = "One row for each trial that the experiment recorded, with its own columns."
    models = (Who, _Place, create_model("OwnColumns", __base__=Schema, **fields), _Added)
    parts = (_spread(batch, types, conditions, free_text) for batch in batches())
    return FileTable("trials", about, models, parts)


def _common_type(kinds: set[type]) -> Any:
    if kinds in ({bool}, {int}):
        return next(iter(kinds))
    return float if kinds and kinds <= {int, float} else str


def _about(name: str) -> str:
    return _JSPSYCH.get(name, f"The experiment's own {name}. A list or an object is JSON.")


def _spread(
    batch: pl.DataFrame,
    types: Mapping[str, type],
    conditions: Mapping[str, str | None],
    free_text: bool,
) -> pl.DataFrame:
    rows = list(map(own_columns, batch["data"]))

    def column(name: str, values: list[Any], kind: Any) -> pl.Series:
        if kind is not str:
            return pl.Series(name, [each if each is None else kind(each) for each in values], kind)
        cells = list(map(as_cell, values))
        shown = free_text or name == "trial_type"
        return pl.Series(name, cells if shown else [cell and WITHHELD for cell in cells], pl.String)

    own = [column(_header_for(n), [row.get(n) for row in rows], kind) for n, kind in types.items()]
    more = [{n: value for n, value in row.items() if n not in types} or None for row in rows]
    superseded = pl.col("run") != pl.col("run").last().over("participant")
    ours = batch.select(
        *table_schema(Who),
        "run",
        "trial_index",
        "rt_ms",
        pl.Series(
            "yoked_condition", [conditions[each] for each in batch["participant"]], pl.String
        ),
        superseded.alias(SUPERSEDED),
        **{name: pl.col(stored) for name, stored in _STORED_AS.items()}
        | {"yoked_points": pl.when(superseded).then(0).otherwise("points").cast(pl.Int64)},
    )
    return ours.hstack([*own, column(_MORE, more, str)])


def as_stored(table: RawTable) -> RawTable:
    """An export's trials, with the experiment's columns gathered into one again."""
    kept = {name: name for name in (*Who.model_fields, "run", "trial_index", "rt_ms")} | _STORED_AS
    require_columns(table.name, table.keys, kept)
    header = [name.strip() for name in table.header]
    # The last of each name, since R and pandas put a count of the rows before them.
    places = {column_key(name): at for at, name in enumerate(header)}
    own = {
        name.removeprefix(_RENAMED) if _clashes(name) else name: at
        for at, name in enumerate(header)
        if _FIT_NAME.fullmatch(name) and (name == "phase" or column_key(name) not in _OURS)
        if not re.fullmatch(r"Unnamed: \d+", name)
    }
    more = places.get(column_key(_MORE))

    def parts() -> Iterator[pl.DataFrame]:
        for cells in table.cells:
            who = cells.to_series(places["participant"])
            gathered = pl.Series(
                [_gathered(row, own, more) for row in cells.rows()], dtype=pl.String
            )
            fixed: Json = {
                "data": gathered,
                "phase": pl.lit(PHASE),
                "accuracy": None,
                "waited_hours": None,
            }
            filled = ~is_missing(pl.lit(who).fill_null(""))
            yield cells.select(
                **{stored: cells.to_series(places[column_key(n)]) for n, stored in kept.items()},
                **{n: pl.when(filled).then(value).cast(pl.String) for n, value in fixed.items()},
            )

    names = [*kept.values(), "data", "phase", "accuracy", "waited_hours"]
    return replace(table, header=names, cells=parts())


def _gathered(row: tuple[str | None, ...], own: Mapping[str, int], more: int | None) -> str:
    data: Json = {name: _as_value(cell) for name, at in own.items() if (cell := row[at])}
    others = None if more is None else _as_value(row[more] or "")
    return orjson.dumps(data | (others if isinstance(others, dict) else {})).decode()


def _as_value(cell: str) -> Any:
    """It stays text unless it would be written again just as it is."""
    try:
        value = orjson.loads(cell)
    except orjson.JSONDecodeError:
        return cell
    return value if as_cell(value) == cell else cell
