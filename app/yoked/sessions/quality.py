"""Doubts about a session's data that apply to any task. They never exclude anyone."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Flag, SessionData

FASTEST_PLAUSIBLE_MS = 200
_SHARE_TOO_FAST = 0.2
# People's response times vary by tens of percent; a timer's by next to nothing.
_LEAST_HUMAN_VARIATION = 0.03
_FEWEST_TRIALS = 30


@dataclass(frozen=True, kw_only=True)
class Circumstances:
    """What is known about a session beside its trials."""

    max_gap_minutes: float
    longest_absence_ms: float = 0
    automated: bool = False


def quality_flags(task: AnyTask, session: SessionData, circumstances: Circumstances) -> list[Flag]:
    return [
        *_interruptions(session.trials, circumstances),
        *_automation(session.trials, circumstances),
        *_response_times(session.trials),
        *task.quality_flags(session),
    ]


def _interruptions(trials: pl.DataFrame, circumstances: Circumstances) -> Iterator[Flag]:
    if hidden := trials["tab_hidden"].sum():
        yield Flag("hidden_tab", f"The tab was hidden during {hidden} of {len(trials)} trials.")
    if repeated := trials["shown_twice"].sum():
        yield Flag("shown_twice", f"Reloading showed {repeated} of the trials a second time.")
    # Each run has its own clock, so only the server can time the gaps between runs.
    same_run = np.diff(trials["run"].to_numpy()) == 0
    gaps_ms = np.diff(trials["onset_ms"].to_numpy())[same_run]
    minutes = np.fmax.reduce(gaps_ms, initial=circumstances.longest_absence_ms) / 60_000
    if minutes > circumstances.max_gap_minutes:
        yield Flag("long_gap", f"The longest break lasted {minutes:.1f} minutes.")


def _automation(trials: pl.DataFrame, circumstances: Circumstances) -> Iterator[Flag]:
    if circumstances.automated:
        yield Flag("automation", "The browser said that a program was controlling it.")
    # Assistive software may answer through scripted events.
    if scripted := (trials["synthetic"] & trials["input"].ne_missing("assistive")).sum():
        yield Flag("synthetic_events", f"{scripted} responses came from a script's events.")


def _response_times(trials: pl.DataFrame) -> Iterator[Flag]:
    rt_ms = trials["rt_ms"].drop_nulls().to_numpy()
    if len(rt_ms) < _FEWEST_TRIALS:
        return
    if (share := np.mean(rt_ms < FASTEST_PLAUSIBLE_MS)) > _SHARE_TOO_FAST:
        yield Flag("too_fast", f"{share:.0%} of responses took under {FASTEST_PLAUSIBLE_MS} ms.")
    elif rt_ms.std() < _LEAST_HUMAN_VARIATION * rt_ms.mean():
        spread = f"{rt_ms.mean():.0f} ± {rt_ms.std():.0f} ms"
        yield Flag("mechanical_timing", f"Response times barely vary: {spread}.")
