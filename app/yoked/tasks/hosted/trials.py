"""A hosted trial: whatever the experiment recorded, kept whole as JSON."""

import math
from typing import Any

import orjson
import polars as pl
from pydantic import Field

from yoked.tasks.columns import Response
from yoked.tasks.records import Json

PHASE = "experiment"
EARLY_END = "ended-early"
"""The `trial_type` of the row that follows a timeline which the experiment itself cut short."""
MOST_CHARACTERS = 1_000_000
MOST_POINTS = 40_000
"""For one trial, so that no session's sum can overflow."""


class HostedResponse(Response):
    data: str = Field(
        max_length=MOST_CHARACTERS, description="The experiment's own columns, as a JSON object."
    )


def own_columns(data: str) -> Json:
    """Never an error, since a trial that was set aside would leave a gap that nothing can fill."""
    try:
        found = orjson.loads(data)
        orjson.dumps(found)  # It reads deeper nests than it can write.
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        found = None
    return found if isinstance(found, dict) else {"unreadable": data}


def as_cell(value: Any) -> str | None:
    """As in a CSV file that jsPsych writes: text as it is, and all else as JSON."""
    return value if value is None or isinstance(value, str) else orjson.dumps(value).decode()


def points_in(value: Any) -> int:
    """A number in quotes counts too, as a survey gives one. Anything else earns nothing."""
    try:
        return min(max(math.floor(float(value) + 0.5), -MOST_POINTS), MOST_POINTS)
    except (TypeError, ValueError, OverflowError):
        return 0


def ended_early(trials: pl.DataFrame) -> bool:
    likely = in_last_run(trials).filter(pl.col("data").str.contains(EARLY_END, literal=True))
    return any(own_columns(data).get("trial_type") == EARLY_END for data in likely["data"])


def in_last_run(trials: pl.DataFrame) -> pl.DataFrame:
    """An experiment cannot be resumed, so each page load that has trials began it anew."""
    return trials.filter(trials["run"] == trials["run"][-1]) if len(trials) else trials
