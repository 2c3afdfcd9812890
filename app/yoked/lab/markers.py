"""What a marker says, and which showing of a trial counts. `static/runner/lab.js` makes them."""

import polars as pl

MARK_EVENT = "mark_"
"""The start of the name under which a session's events hold each marker.

Where markers are sent, the event's value is 1 if something was recording, and otherwise 0.
"""
CLOCK_EVENT = "clock_origin"
"""Its value is when the page load's clock began, in milliseconds since 1970."""

TRIAL = "trial"
ANSWERS = ("response", "missed")
OWN_MARKERS = {
    TRIAL: "The first frame of a trial.",
    "response": "The press or click that gave the answer.",
    "missed": "The time ran out with no answer.",
    "pause": "The task was covered, as when another window took the keyboard.",
    "break": "A page that waits for a key, before the trial that it names.",
    "end": "The last trial has ended.",
}
"""Those of every task. Any other names one of the task's displays."""

_FORMAT = "{}/trial={}/run={}/{}"
PATTERN = (
    r"(?P<name>[a-z][a-z0-9_]*)/trial=(?P<trial_index>[0-9]{1,9})/run=(?P<run>[0-9]{1,9})"
    r"/(?P<participant>[\w.-]+)"
)
_FIELDS = ("name", "trial_index", "run", "participant")

MARKER_TEXT = pl.format(_FORMAT, *_FIELDS)


def parse_markers(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows whose `marker` holds one, whatever a recorder has put round it, with its fields."""
    return (
        rows.with_columns(fields=pl.col("marker").str.extract_groups(PATTERN))
        .unnest("fields")
        .drop_nulls("name")
        .cast({"trial_index": pl.Int64, "run": pl.Int64})
    )


def with_showings(markers: pl.DataFrame, *, standing: pl.Expr | bool = True) -> pl.DataFrame:
    """Adds `showing` and `answered` to one person's markers, which are in the order of time.

    A reload or a pause shows a display again. The answered showing is the last before the trial's
    answer or, for feedback, the first after it. Of two answers that may be `standing`, the later
    is taken, since the page repeats a trial only if the server lacks it.
    """
    place, display = pl.col("place"), ("trial_index", "name")
    answer = place.filter(pl.col("name").is_in(ANSWERS) & standing).max().over("trial_index")
    in_its_run = pl.col("run") == pl.col("run").filter(place == pl.col("answer")).max().over(
        "trial_index"
    )
    nearest = pl.coalesce(
        place.filter("in_its_run", place <= pl.col("answer")).max().over(display),
        place.filter("in_its_run", place > pl.col("answer")).min().over(display),
    )
    return (
        markers.with_row_index("place")
        .with_columns(answer=answer)
        .with_columns(in_its_run=in_its_run)
        .with_columns(
            showing=pl.int_range(1, pl.len() + 1).over(display), answered=place.eq_missing(nearest)
        )
        .drop("place", "answer", "in_its_run")
    )
