"""From trials to measures and twins. No database: the worker and `yoked analyse` both use this."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from yoked.sessions.life import INCOMPLETE
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import SessionData, Summary, TrainedTwin, TwinRecord, TwinSpec

_SESSIONS_PER_BATCH = 64


@dataclass(frozen=True, kw_only=True)
class Assessment:
    summary: Summary
    trials_seen: int
    exclusion_reason: str | None
    """Settled only once the session has finished."""


@dataclass(frozen=True, kw_only=True)
class Derived:
    session: SessionData
    assessment: Assessment
    twins: dict[str, TwinRecord]
    """By key. A twin that has no trials to learn from yet is absent."""


def first_trials(session: SessionData, count: int) -> SessionData:
    if count == len(session.trials):
        return session
    return replace(session, trials=session.trials.head(count))


def trials_due(task: AnyTask, twin: TwinSpec, logged: int) -> int:
    """How many trials a twin that is level with its person has seen."""
    return logged if twin.pace == "trial" else task.whole_phase_trials(logged)


def assess(task: AnyTask, session: SessionData, *, finished: bool) -> Assessment:
    seen = task.whole_phase_trials(len(session.trials))
    reason = None
    if finished:
        reason = task.exclusion(session) if seen == task.phase_ends()[-1] else INCOMPLETE
    summary = task.summarise(first_trials(session, seen))
    return Assessment(summary=summary, trials_seen=seen, exclusion_reason=reason)


def train(task: AnyTask, twin: TwinSpec, sessions: Sequence[SessionData]) -> Sequence[TrainedTwin]:
    given = [first_trials(each, trials_due(task, twin, len(each.trials))) for each in sessions]
    return [
        trained
        if task.whole_phase_trials(len(session.trials)) == len(session.trials)
        else replace(trained, summarise=partial(_summary_at_last_phase_end, task, twin, session))
        for session, trained in zip(given, task.train(twin, given), strict=True)
    ]


def _summary_at_last_phase_end(task: AnyTask, twin: TwinSpec, session: SessionData) -> Summary:
    """So that a summary does not depend on the moment at which the worker happened to look."""
    whole = task.whole_phase_trials(len(session.trials))
    return task.train(twin, [first_trials(session, whole)])[0].summarise() if whole else Summary({})


def derive(
    task: AnyTask,
    sessions: Sequence[SessionData],
    *,
    fitted: bool = False,
    progress: Callable[[int], None] = lambda _sessions: None,
) -> list[Derived]:
    """Everything for sessions that are over. `progress` hears of each batch's size when done."""
    twins = [twin for twin in task.twins() if fitted or not twin.fitted]
    derived: list[Derived] = []
    for start in range(0, len(sessions), _SESSIONS_PER_BATCH):
        batch = [
            Derived(session=session, assessment=assess(task, session, finished=True), twins={})
            for session in sessions[start : start + _SESSIONS_PER_BATCH]
        ]
        for twin in twins:
            _add_twin(task, twin, batch)
        derived += batch
        progress(len(batch))
    return derived


def _add_twin(task: AnyTask, twin: TwinSpec, batch: Sequence[Derived]) -> None:
    ready = [each for each in batch if trials_due(task, twin, len(each.session.trials))]
    if not ready:
        return
    for each, trained in zip(ready, train(task, twin, [e.session for e in ready]), strict=True):
        each.twins[twin.key] = TwinRecord(
            spec=twin,
            trials_seen=trials_due(task, twin, len(each.session.trials)),
            answers=trained.answers,
            summary=trained.summarise(),
            diverged=trained.diverged,
        )
