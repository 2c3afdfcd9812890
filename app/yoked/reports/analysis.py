"""The whole analysis of a dataset, with no database."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import polars as pl

from yoked.datasets import tables
from yoked.datasets.dataset import Dataset, RecordedSession
from yoked.datasets.shelf import Shelved
from yoked.datasets.tables import SessionResult, Table
from yoked.reports.comparisons import tests_table
from yoked.reports.folder import write_folder
from yoked.reports.report import study_report
from yoked.reports.results import study_results
from yoked.reports.sample import Member
from yoked.sessions.life import INCOMPLETE
from yoked.sessions.marking import notes_on_tests
from yoked.sessions.quality import Circumstances, LoggedEvent, quality_flags
from yoked.tasks.panels import Panel
from yoked.tasks.protocol import AnyTask
from yoked.twins.derive import Derived, derive, first_trials

_SESSIONS_PER_BATCH = 256


@dataclass(frozen=True, kw_only=True)
class Analysis:
    task: AnyTask
    title: str
    sessions: Sequence[SessionResult]
    members: Sequence[Member]
    exclusions: bool
    fitted: bool
    notices: Sequence[str] = ()

    @property
    def simulated(self) -> bool:
        return any(session.facts.kind == "simulated" for session in self.sessions)

    @cached_property
    def panels(self) -> list[Panel]:
        """The figures, tables and tests, as on the results page."""
        return study_results(
            self.task, self.members, exclusions=self.exclusions, simulated=self.simulated
        )

    @cached_property
    def tables(self) -> dict[str, pl.DataFrame]:
        """By the names of their files: `participants`, `twins`, `tests` and so on."""
        return {table.name: table.frame() for table in self._tables()}

    def report(self) -> str:
        return study_report(
            self.task,
            self.members,
            self.panels,
            title=self.title,
            exclusions=self.exclusions,
            simulated=self.simulated,
            notices=self.notices,
        )

    def write(self, folder: str | Path) -> None:
        """The tables, their codebook and `report.html`."""
        write_folder(Path(folder), report=self.report(), tables=self._tables())

    def _tables(self) -> list[Table]:
        learners = [member.learner for member in self.members if member.learner]
        return [
            tables.participants_table(self.task, self.sessions),
            tables.twins_table(self.task, self.sessions),
            tests_table(self.panels),
            *([tables.fits_table(self.task, self.sessions)] if self.fitted else []),
            *tables.extra_tables(self.task, learners),
        ]


def analyse(
    dataset: Dataset,
    *,
    fit: bool = False,
    exclusions: bool = True,
    progress: Callable[[int], None] = lambda _sessions: None,
) -> Analysis:
    """Measure everyone, train their twins and run the tests.

    Simulated sessions are left out if there are real ones. With `fit`, the slow twins that are
    fitted to each person are trained too.
    """
    sample = dataset.sample()
    task = sample.task
    results, members = [], []
    # A batch at a time, so that only summaries stay in memory.
    for start in range(0, len(sample.sessions), _SESSIONS_PER_BATCH):
        batch = sample.sessions[start : start + _SESSIONS_PER_BATCH]
        assigned = [session.data for session in batch if session.facts.condition]
        derived = {
            each.session.participant: each
            for each in derive(task, assigned, fitted=fit, progress=progress)
        }
        events = _events_of(batch, sample.events)
        for session in batch:
            who = session.facts.participant
            results.append(_result(sample, session, derived.get(who), events[who]))
            members.append(_member(results[-1], derived.get(who)))
    return Analysis(
        task=task,
        title=f"{task.title}: {sample.versions[max(sample.versions)].title}",
        sessions=results,
        members=members,
        exclusions=exclusions,
        fitted=fit and any(twin.fitted for twin in task.twins()),
        notices=notes_on_tests(dataset.test_sessions),
    )


def _events_of(
    batch: Sequence[RecordedSession], parts: Sequence[Shelved]
) -> dict[str, list[LoggedEvent]]:
    logged: dict[str, list[LoggedEvent]] = {session.facts.participant: [] for session in batch}
    for part in parts:
        rows = part.load().filter(pl.col("participant").is_in(list(logged)))
        for who, *event in rows.select("participant", *LoggedEvent._fields).iter_rows():
            logged[who].append(LoggedEvent(*event))
    return logged


def _result(
    dataset: Dataset,
    session: RecordedSession,
    derived: Derived | None,
    events: Sequence[LoggedEvent],
) -> SessionResult:
    facts = session.facts
    circumstances = Circumstances(
        max_gap_minutes=dataset.versions[facts.study_version].max_gap_minutes,
        events=events,
        automated=bool(facts.device_automated),
    )
    flags = []
    if derived:
        assessed = first_trials(derived.session, derived.assessment.trials_seen)
        flags = quality_flags(dataset.tasks[facts.study_version], assessed, circumstances)
    verdict = tables.verdict_on(
        facts,
        design_reason=derived.assessment.exclusion_reason if derived else INCOMPLETE,
        flags=[flag.name for flag in flags],
        trials=session.trial_count,
        points=int(session.trials["points"].sum()),
    )
    return SessionResult(
        facts=facts,
        verdict=verdict,
        measures=derived.assessment.summary.measures if derived else {},
        detail=derived.assessment.summary.detail if derived else {},
        twins=[replace(twin, answers={}) for twin in derived.twins.values()] if derived else [],
    )


def _member(session: SessionResult, derived: Derived | None) -> Member:
    facts, reason = session.facts, session.verdict.exclusion_reason
    if not derived or INCOMPLETE in (reason, derived.assessment.exclusion_reason):
        # In files, a session that never ended is no longer running.
        why = facts.status if facts.status in ("screened_out", "withdrawn") else INCOMPLETE
        return Member(
            participant=facts.participant, condition=facts.condition, learner=None, reason=why
        )
    return Member(
        participant=facts.participant,
        condition=facts.condition,
        learner=session.learner(),
        reason=reason,
        lost_twins={twin.spec.key: "diverged" for twin in session.twins if twin.diverged},
    )
