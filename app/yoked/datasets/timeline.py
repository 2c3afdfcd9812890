"""Puts all that one person was shown and did on one clock, across their page loads."""

import polars as pl

from yoked.lab.markers import ANSWERS, CLOCK_EVENT, MARK_EVENT, MARKER_TEXT, TRIAL, with_showings
from yoked.sessions.quality import RETURN_EVENT


def timeline(participant: str, trials: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """A row for each marker, in order. `time_ms` is null where the browser gave no time.

    A session with no markers, as any online, has one for the start of each stored trial.
    """
    marks = events.filter(pl.col("name").str.starts_with(MARK_EVENT)).select(
        pl.col("name").str.strip_prefix(MARK_EVENT), "trial_index", "run", "at_ms"
    )
    starts = trials.select(
        pl.lit(TRIAL).alias("name"), "trial_index", "run", pl.col("onset_ms").alias("at_ms")
    )
    unmarked = starts.join(marks, on=["name", "trial_index", "run"], how="anti")
    rows = (
        pl.concat([unmarked, marks.drop_nulls("trial_index")])
        .sort("run", "at_ms", maintain_order=True)
        .with_columns(participant=pl.lit(participant))
    )
    # Here the stored trials say which run's answer stands.
    stands = pl.struct("trial_index", "run").is_in(
        trials.select(pl.struct("trial_index", "run")).to_series().implode()
    )
    has_answer = pl.col("name").is_in(ANSWERS).any().over("trial_index", "run")
    return (
        with_showings(rows, standing=stands)
        .join(_origins(rows, events), on="run", maintain_order="left")
        .with_columns(
            time_ms=pl.col("origin_ms") + pl.col("at_ms"),
            duration_ms=_duration_ms(marked=not marks.is_empty()),
            answered=pl.when(has_answer).then("answered").otherwise(stands),
            marker=MARKER_TEXT if len(marks) else pl.lit(None, pl.String),
        )
    )


def _duration_ms(*, marked: bool) -> pl.Expr:
    """A display lasts until the screen next changes, and a trial until the next one or a break."""
    name, at_ms = pl.col("name"), pl.col("at_ms")

    def until(ends: pl.Expr) -> pl.Expr:
        return pl.when(ends).then(at_ms).shift(-1).backward_fill().over("run") - at_ms

    if not marked:
        return pl.lit(None, pl.Float64)
    return (
        pl.when(name.is_in([*ANSWERS, "end"]))
        .then(0)
        .when(name == TRIAL)
        .then(until(name.is_in([TRIAL, "break", "end"])))
        .when(name == "break")
        .then(until(name == TRIAL))
        .when(name != "pause")
        .then(until(~name.is_in(ANSWERS)))
    )


def _origins(rows: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """Where each run's clock began, on that of the first.

    The browser's word is taken unless it is missing, or would have this run overlap the last, as
    when another computer's clock is wrong. The gap is then the silence that the server timed.
    """

    def by_run(name: str) -> dict[int, float]:
        return dict(events.filter(name=name).select("run", "value").drop_nulls().rows())

    said, silences = by_run(CLOCK_EVENT), by_run(RETURN_EVENT)
    spans = rows.group_by("run").agg(first=pl.min("at_ms"), last=pl.max("at_ms")).sort("run")
    found: list[tuple[int, float, bool]] = []
    ended_ms = 0.0
    for run, first_ms, last_ms in spans.fill_null(0).rows():
        origin_ms, estimated = 0.0, False
        if found:
            before, before_ms, estimated = found[-1]
            known = {run, before} <= said.keys()
            origin_ms = before_ms + said[run] - said[before] if known else -float("inf")
            if origin_ms + first_ms < ended_ms:
                gap_ms = sum(max(ms, 0) for each, ms in silences.items() if before < each <= run)
                origin_ms, estimated = ended_ms + gap_ms, True
        found.append((run, origin_ms, estimated))
        ended_ms = origin_ms + last_ms
    schema = {"run": pl.Int64, "origin_ms": pl.Float64, "onset_estimated": pl.Boolean}
    return pl.DataFrame(found, schema=schema, orient="row")
