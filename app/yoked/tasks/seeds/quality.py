"""Doubts about a session that only this task can raise. The input device is never one of them."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from yoked.tasks.records import Flag
from yoked.tasks.seeds.measures import where
from yoked.tasks.seeds.settings import SeedsSettings

_FEWEST_TRIALS = 30
_TIMED_DISPLAYS = ("fixation", "seed", "previous_feedback")
_USUAL_REFRESH_HZ = 60
_LOWEST_REFRESH_HZ = 45
_FRAMES_OFF = 1.5
_SHARE_MISTIMED = 0.05
_SHARE_MISSED = 0.2
_LATE_MS = 250
_SHARE_LATE = 0.02
# Right answers follow no pattern: a run this long befalls under one honest session in a million.
_PATTERN_ANSWERS = 40
_LONGEST_PATTERN = 4
# The first round shows each configuration for the first time, so nobody can know these answers.
_FIRST_TRIALS = 36
_IMPLAUSIBLY_RIGHT = 34
_FEWEST_PLANTINGS = 8


def quality_flags(settings: SeedsSettings, trials: pl.DataFrame) -> list[Flag]:
    navigating = where(trials, "phase", "navigation")
    classified = trials.filter(~navigating)
    # A hidden tab stops the frames, and has a flag of its own.
    watched = classified.filter(~pl.col("tab_hidden"))
    return [
        *_frame_timing(watched),
        *_deadlines(watched, settings.response_limit_ms),
        *_patterns(classified),
        *_foreknowledge(classified),
        *_idle_navigation(trials.filter(navigating)),
    ]


def _frame_timing(trials: pl.DataFrame) -> Iterator[Flag]:
    if len(trials) < _FEWEST_TRIALS:
        return
    refresh_hz = trials["refresh_hz"].fill_null(_USUAL_REFRESH_HZ).to_numpy()
    if (typical_hz := np.median(refresh_hz)) < _LOWEST_REFRESH_HZ:
        yield Flag("low_refresh_rate", f"The display drew {typical_hz:.0f} frames a second.")
    errors_ms = np.array(
        [
            trials[f"{display}_actual_ms"].to_numpy() - trials[f"{display}_intended_ms"].to_numpy()
            for display in _TIMED_DISPLAYS
        ]
    )
    # A fast screen is not held to a stricter standard than a usual one.
    tolerance_ms = _FRAMES_OFF * 1000 / np.minimum(refresh_hz, _USUAL_REFRESH_HZ)
    mistimed, shown = (np.abs(errors_ms) > tolerance_ms).sum(), np.isfinite(errors_ms).sum()
    if mistimed > _SHARE_MISTIMED * shown:
        yield Flag(
            "poor_frame_timing",
            f"{mistimed} of {shown} displays were more than a frame off their intended duration, "
            f"and {trials['dropped_frames'].sum()} frames were dropped.",
        )


def _deadlines(trials: pl.DataFrame, limit_ms: int) -> Iterator[Flag]:
    if len(trials) < _FEWEST_TRIALS:
        return
    if (missed := where(trials, "missed", True)).mean() > _SHARE_MISSED:
        yield Flag("many_misses", f"{missed.sum()} of {len(trials)} trials had no answer in time.")
    late = (trials["rt_ms"].to_numpy() > limit_ms + _LATE_MS) & where(trials, "missed", False)
    if late.mean() > _SHARE_LATE:
        yield Flag("late_answers", f"{late.sum()} answers came after the {limit_ms} ms limit.")


def _patterns(trials: pl.DataFrame) -> Iterator[Flag]:
    grow = trials["choice"].drop_nulls().to_numpy() == "grow"
    for period in range(1, _LONGEST_PATTERN + 1):
        breaks = np.flatnonzero(np.r_[True, grow[period:] != grow[:-period], True])
        answers = int(np.diff(breaks).max()) - 1 + period
        if answers >= _PATTERN_ANSWERS:
            habit = "were the same" if period == 1 else f"repeated a pattern of {period}"
            yield Flag("mechanical_responses", f"{answers} answers in a row {habit}.")
            return


def _foreknowledge(trials: pl.DataFrame) -> Iterator[Flag]:
    first = trials.head(_FIRST_TRIALS)
    if (right := int(first["accuracy"].sum())) >= _IMPLAUSIBLY_RIGHT:
        yield Flag(
            "knew_answers",
            f"{right} of the first {len(first)} answers were right, before much could be learnt. "
            "They may have read the feedback that the browser holds, or done the task before.",
        )


def _idle_navigation(trials: pl.DataFrame) -> Iterator[Flag]:
    spatial = where(trials, "domain", "spatial")[:, None]
    start = np.where(spatial, trials["x", "y"].to_numpy(), trials["water", "sun"].to_numpy())
    if len(trials) >= _FEWEST_PLANTINGS and (start == trials["end_f1", "end_f2"].to_numpy()).all():
        yield Flag("idle_navigation", f"All {len(trials)} seeds were planted where they started.")
