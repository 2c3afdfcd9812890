"""Doubts about a session's data that apply to any task. They never exclude anyone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from yoked.lab.markers import MARK_EVENT
from yoked.sessions.open_ended import PROBLEMS
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Flag, SessionData
from yoked.tasks.visits import WAITED, visits_of

RETURN_EVENT = "returned"
"""Stored by the server at each reload. Its value is how long the server had heard nothing."""
SAME_BROWSER_EVENT = "same_browser"
"""Stored by the server at consent, if the browser held an earlier session of the study."""

FASTEST_PLAUSIBLE_MS = 200
_SHARE_TOO_FAST = 0.2
# People's response times vary by tens of percent; a timer's by next to nothing.
_LEAST_HUMAN_VARIATION = 0.03
_FEWEST_TRIALS = 30


class LoggedEvent(NamedTuple):
    name: str
    trial_index: int | None
    value: float | None


@dataclass(frozen=True, kw_only=True)
class Circumstances:
    """What is known about a session beside its trials."""

    max_gap_minutes: float
    events: Sequence[LoggedEvent] = ()
    automated: bool = False

    def named(self, name: str) -> list[LoggedEvent]:
        return [event for event in self.events if event.name == name]


def quality_flags(task: AnyTask, session: SessionData, circumstances: Circumstances) -> list[Flag]:
    return [
        *_attention(session.trials, circumstances),
        *_interruptions(session.trials, circumstances),
        *_late_visits(task, session.trials),
        *_browser(circumstances),
        *_markers(circumstances),
        *_problems(circumstances),
        *_automation(session.trials, circumstances),
        *_response_times(session.trials),
        *task.quality_flags(session),
    ]


def _attention(trials: pl.DataFrame, circumstances: Circumstances) -> Iterator[Flag]:
    """A trial is stored before its feedback, so an absence during feedback is in the events."""
    indices = trials["trial_index"].to_list()
    for flag, name, words in (
        ("hidden_tab", "tab_hidden", "The tab was hidden"),
        ("focus_lost", "focus_lost", "Another window had the keyboard"),
    ):
        noted = {e.trial_index for e in circumstances.named(name) if e.trial_index is not None}
        marked = {index for index, was in zip(indices, trials[name].to_list(), strict=True) if was}
        if away := len(marked | noted.intersection(indices)):
            yield Flag(flag, f"{words} during {away} of {len(trials)} trials or their feedback.")


def _browser(circumstances: Circumstances) -> Iterator[Flag]:
    if circumstances.named(SAME_BROWSER_EVENT):
        yield Flag("same_browser", "An earlier session of this study began in the same browser.")
    if circumstances.named("translated"):
        yield Flag("translated", "The browser translated the page.")


def _markers(circumstances: Circumstances) -> Iterator[Flag]:
    between_trials = (f"{MARK_EVENT}break", f"{MARK_EVENT}end")
    lost = {
        event.trial_index
        for event in circumstances.events
        if event.name.startswith(MARK_EVENT)
        and event.name not in between_trials
        and event.value == 0
    }
    if lost:
        yield Flag(
            "markers_lost", f"Nothing was recording the markers in {len(lost)} of the trials."
        )


def _problems(circumstances: Circumstances) -> Iterator[Flag]:
    for name, words in PROBLEMS.items():
        if circumstances.named(name):
            yield Flag(name, f"{words}. The session's events say more.")


def _interruptions(trials: pl.DataFrame, circumstances: Circumstances) -> Iterator[Flag]:
    if repeated := trials["shown_twice"].sum():
        yield Flag("shown_twice", f"Reloading showed {repeated} of the trials a second time.")
    # Each run has its own clock, so only the server can time the gaps between runs.
    same_run = (np.diff(trials["run"].to_numpy()) == 0) & trials[WAITED].is_null().to_numpy()[1:]
    gaps_ms = np.diff(trials["onset_ms"].to_numpy())[same_run]
    absences_ms = [event.value or 0 for event in circumstances.named(RETURN_EVENT)]
    minutes = np.fmax.reduce(np.append(gaps_ms, absences_ms), initial=0) / 60_000
    if minutes > circumstances.max_gap_minutes:
        yield Flag("long_gap", f"The longest break lasted {minutes:.1f} minutes.")


def _late_visits(task: AnyTask, trials: pl.DataFrame) -> Iterator[Flag]:
    most = {each.start: each.wait_hours[1] for each in visits_of(task) if each.wait_hours}
    for index, waited in trials["trial_index", WAITED].drop_nulls().rows() if most else ():
        if waited > most.get(index, waited):
            words = f"A visit's first trial came after {waited:.1f} hours, past its window."
            yield Flag("late_visit", words)
            return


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
    if (fast := rt_ms < FASTEST_PLAUSIBLE_MS).mean() > _SHARE_TOO_FAST:
        words = f"{fast.sum()} of {len(fast)} responses took under {FASTEST_PLAUSIBLE_MS} ms."
        yield Flag("too_fast", words)
    elif rt_ms.std() < _LEAST_HUMAN_VARIATION * rt_ms.mean():
        spread = f"{rt_ms.mean():.0f} ± {rt_ms.std():.0f} ms"
        yield Flag("mechanical_timing", f"Response times barely vary: {spread}.")
