"""The whole analysis of a dataset, with no database."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self

import polars as pl

from yoked.analysis.failures import gist
from yoked.analysis.people import INCOMPLETE, assess, train_all
from yoked.analysis.subjects import is_ours
from yoked.datasets import tables
from yoked.datasets.dataset import Dataset, RecordedSession
from yoked.datasets.table import FileTable
from yoked.datasets.tables import SessionResult
from yoked.errors import YokedError
from yoked.printing import Catalogue, Listing
from yoked.reports.comparisons import tests_table
from yoked.reports.cores import map_on_cores, usual_workers
from yoked.reports.folder import write_folder
from yoked.reports.frozen.exported import exported_panels
from yoked.reports.pairs import Pairing
from yoked.reports.results import Results
from yoked.sessions.life import exclusion_reason
from yoked.sessions.marking import notes_on_tests
from yoked.sessions.quality import Circumstances, LoggedEvent, quality_flags
from yoked.studies.yoking import partner_cells
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import PackedDetail, Person, Summary
from yoked.tasks.twins import Twin

_SESSIONS_PER_READING, _SESSIONS_PER_BATCH = 512, 32
# With less work, all is done by the time that another process has started.
_FEWEST_FOR_PROCESSES, _FEWEST_FITTED_FOR_PROCESSES = 400, 40


@dataclass(frozen=True, kw_only=True, repr=False)
class Analysis(Results):
    sessions: Sequence[SessionResult]
    fitted: bool

    @cached_property
    def tables(self) -> dict[str, pl.DataFrame]:
        """By the names of their files: `participants`, `twins`, `tests` and so on."""
        return Catalogue({table.name: table.frame() for table in self._tables()})

    def write(self, folder: str | Path) -> None:
        """The tables, their codebook and `report.html`."""
        write_folder(Path(folder), report=self.report(), tables=self._tables())

    def _tables(self) -> list[FileTable]:
        tasks = {each.facts.study_version: self.task for each in self.sessions} or {1: self.task}
        return [
            tables.participants_table(tasks, self.sessions),
            tables.twins_table(tasks, self.twins, self.sessions),
            tests_table(self.panels),
            *([tables.fits_table(tasks, self.twins, self.sessions)] if self.fitted else []),
            *tables.extra_tables(self.task, [each for each in self.people if not each.obstacle]),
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
    task, results = sample.task, []
    twins = [twin for twin in sample.twins if fit or not twin.fitted]
    workers = _workers(sample, twins)
    # The progress bar and Ctrl-C wait for a batch, so only quick work for other processes has any.
    size = 1 if workers == 1 or any(twin.fitted for twin in twins) else _SESSIONS_PER_BATCH
    for batch in map_on_cores(partial(_results_of, twins), _batches(sample, size), workers=workers):
        results += batch
        progress(len(batch))
    people = [result.person for result in results]
    failures = {
        key: each.error for person in people for key, each in person.twins.items() if each.error
    }
    try:
        frozen, unscored = exported_panels(sample, people), []
    except YokedError as error:
        frozen, unscored = [], [f"The frozen predictions were not scored. {error}"]
    return Analysis(
        task=task,
        twins=twins,
        people=Listing(people),
        title=": ".join(dict.fromkeys([task.title, sample.versions[max(sample.versions)].title])),
        exclusions=exclusions,
        simulated=any(result.facts.kind == "simulated" for result in results),
        notices=[
            *notes_on_tests(dataset.test_sessions),
            *(f"The twin {key} failed: {gist(error)}" for key, error in failures.items()),
            *unscored,
        ],
        frozen=frozen,
        recruited=(),
        pairing=_pairing(sample, people),
        sources=sample.sources.get(max(sample.designs()[0].versions), {}),
        sessions=Listing(results),
        fitted=any(twin.fitted for twin in twins),
    )


def _pairing(sample: Dataset, people: Sequence[Person]) -> Pairing | None:
    spec = sample.versions[max(sample.designs()[0].versions)]
    if not spec.yoking:
        return None
    return Pairing(
        yoking=spec.yoking,
        cells=list(partner_cells(spec, sample.task)),
        yoked_to={each.facts.participant: each.facts.yoked_to for each in sample.sessions},
        donors=None if spec.yoking.study else people,
    )


def _workers(sample: Dataset, twins: Sequence[Twin]) -> int:
    """A lab's models already run in processes of their own."""
    fitted = any(twin.fitted for twin in twins)
    many = len(sample.sessions) >= (
        _FEWEST_FITTED_FOR_PROCESSES if fitted else _FEWEST_FOR_PROCESSES
    )
    return usual_workers() if many and all(is_ours(twin.model) for twin in twins) else 1


class _Loaded(NamedTuple):
    """All that is needed to assess one session, in this process or in another."""

    task: AnyTask
    session: RecordedSession
    circumstances: Circumstances

    @classmethod
    def of(cls, dataset: Dataset, session: RecordedSession, events: Sequence[LoggedEvent]) -> Self:
        circumstances = Circumstances(
            max_gap_minutes=dataset.versions[session.facts.study_version].max_gap_minutes,
            events=events,
            automated=bool(session.facts.device_automated),
        )
        return cls(dataset.task_of(session), session.in_memory(), circumstances)


def _batches(sample: Dataset, size: int) -> Iterator[list[_Loaded]]:
    """A few at a time, so that only summaries stay in memory."""
    for start in range(0, len(sample.sessions), _SESSIONS_PER_READING):
        sessions = sample.sessions[start : start + _SESSIONS_PER_READING]
        logged: dict[str, list[LoggedEvent]] = {each.facts.participant: [] for each in sessions}
        for part in (part for part in sample.events if part.height):
            rows = part.load().filter(pl.col("participant").is_in(list(logged)))
            for who, *event in rows.select("participant", *LoggedEvent._fields).iter_rows():
                logged[who].append(LoggedEvent(*event))
        loaded = (_Loaded.of(sample, each, logged[each.facts.participant]) for each in sessions)
        while batch := list(islice(loaded, size)):
            yield batch


def _results_of(twins: Sequence[Twin], batch: Sequence[_Loaded]) -> list[SessionResult]:
    return [
        SessionResult(
            each.session.facts,
            _packed(_assessed(each, twins)),
            each.session.trial_count,
            int(each.session.trials["points"].sum()),
            each.session.arm,
        )
        for each in batch
    ]


def _packed(person: Person) -> Person:
    def packed(summary: Summary) -> Summary:
        return Summary(summary.measures, PackedDetail.of(summary.detail))

    twins = {
        key: replace(twin, summary=packed(twin.summary), seconds_per_trial=None)
        for key, twin in person.twins.items()
    }
    return replace(person, summary=packed(person.summary), twins=twins)


def assessed(dataset: Dataset, session: RecordedSession) -> Person:
    """Without twins, or the flags that rest on events."""
    return _assessed(_Loaded.of(dataset, session, ()), ())


def _assessed(loaded: _Loaded, twins: Sequence[Twin]) -> Person:
    task, session, circumstances = loaded
    facts = session.facts
    person = Person(participant=facts.participant, condition=None, exclusion=INCOMPLETE)
    if facts.condition:
        data = session.data
        whole = data.first(task.whole_phase_trials(len(data.trials)))
        flags = quality_flags(task, whole, circumstances)
        person = replace(
            assess(task, data, finished=True), flags=flags, twins=train_all(task, twins, data)
        )
    exclusion = exclusion_reason(
        status=facts.status,
        override_included=facts.override_included,
        design_reason=person.exclusion,
    )
    # In files, a session that never ended is no longer running.
    ended = facts.status if facts.status in ("screened_out", "withdrawn") else INCOMPLETE
    obstacle = ended if INCOMPLETE in (exclusion, person.exclusion) else None
    return replace(person, exclusion=exclusion, obstacle=obstacle)
