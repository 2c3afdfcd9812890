"""Works out what sessions lack: their measures, and their twins. It stores nothing."""

import logging
from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from threading import Lock

import polars as pl
from sqlalchemy import Connection, select

from yoked.analysis.failures import as_text
from yoked.analysis.people import assess
from yoked.analysis.settings import MOST_TWIN_SECONDS, cost_problems
from yoked.analysis.training import follow_together, looks_back, train, trials_due
from yoked.config import process_config
from yoked.db.engine import to_json
from yoked.db.queue import Lane
from yoked.db.tables.sessions import events, sessions
from yoked.sessions.data import load_excerpts, load_session_data
from yoked.sessions.quality import Circumstances, LoggedEvent, quality_flags
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Person, SessionData, Summary, TwinRecord
from yoked.tasks.twins import Twin
from yoked.twins.backlog import Backlog, Wanted

log = logging.getLogger(__name__)

_MOST_RECENT = 4_000


class RecentTrials(OrderedDict[int, pl.DataFrame]):
    """The trials that a live lane has lately read, since reading costs more than training.

    A restore could make it wrong, but is refused while a worker runs.
    """

    _turn = Lock()

    def of(self, session_ids: Sequence[int]) -> dict[int, pl.DataFrame]:
        """A copy, to which other threads cannot add trials while the rest are being read."""
        with self._turn:
            return {each: self[each] for each in session_ids if each in self}

    def keep(self, loaded: Mapping[int, SessionData]) -> None:
        with self._turn:
            for session_id, session in loaded.items():
                self.pop(session_id, None)
                if not session.answers:  # Otherwise it has finished.
                    self[session_id] = session.trials
            while len(self) > _MOST_RECENT:
                self.popitem(last=False)


def load_sessions(
    connection: Connection, tasks: Mapping[int, AnyTask], recent: RecentTrials | None = None
) -> dict[int, SessionData]:
    """`tasks` has each session's. An erased session is absent."""
    by_task: dict[AnyTask, list[int]] = defaultdict(list)
    for session_id, task in tasks.items():
        by_task[task].append(session_id)
    loaded: dict[int, SessionData] = {}
    for task, ids in by_task.items():
        known = recent.of(ids) if recent else None
        loaded |= load_session_data(connection, task=task, session_ids=ids, known=known)
    if recent is not None:
        recent.keep(loaded)
    return loaded


def load_trials(
    connection: Connection, backlogs: Sequence[Backlog], recent: RecentTrials | None = None
) -> dict[int, SessionData]:
    """As far as the backlogs reach, though more may have arrived."""
    loaded = load_sessions(connection, {b.session_id: b.task for b in backlogs}, recent)
    return {
        b.session_id: loaded[b.session_id].first(b.logged)
        for b in backlogs
        if b.session_id in loaded
    }


def measure_person(connection: Connection, backlog: Backlog, session: SessionData) -> Person:
    """A session that fails gets a record that says so."""
    task, own = backlog.task, sessions.c.id == backlog.session_id
    device = connection.scalar(select(sessions.c.device).where(own))
    logged = connection.execute(select(*events.c[LoggedEvent._fields]).join(sessions).where(own))
    circumstances = Circumstances(
        max_gap_minutes=backlog.version.spec.max_gap_minutes,
        events=[LoggedEvent(*row) for row in logged],
        automated=bool(device and device["automated"]),
    )
    try:
        whole = session.first(task.whole_phase_trials(backlog.logged))
        person = assess(task, session, finished=backlog.finished)
        _require_storable(person.summary)
        return replace(person, flags=quality_flags(task, whole, circumstances))
    except Exception as error:
        log.exception("Session %d could not be measured", backlog.session_id)
        return Person(participant=session.participant, condition=None, error=as_text(error))


def _require_storable(summary: Summary) -> None:
    to_json([dict(summary.measures), summary.detail])


def follow_kept_twins(
    connection: Connection, due: Iterable[tuple[Backlog, Wanted]]
) -> dict[tuple[int, str], TwinRecord]:
    """By session and twin, those that have only a few trials to go on with.

    Reading trials, making lessons of them and waking a lab's process each take longer than such a
    step does, so they are done once for all the sessions.
    """
    alike: dict[tuple[AnyTask, Twin], dict[int, range]] = defaultdict(dict)
    for backlog, wanted in due:
        back, seen = looks_back(backlog.task), backlog.stored(wanted).trials_seen
        if back is not None and back <= seen and not backlog.needs_summary(wanted):
            alike[backlog.task, wanted.twin][backlog.session_id] = range(
                seen - back, backlog.logged
            )
    records = {}
    for (task, twin), trials in alike.items():
        excerpts = load_excerpts(connection, task=task, wanted=trials)
        for session_id, record in follow_together(task, twin, *excerpts).items():
            records[session_id, twin.key] = record
    return records


def train_twin(
    backlog: Backlog, wanted: Wanted, session: SessionData, *, keep: bool = False
) -> TwinRecord:
    """Between the ends of phases it has no summary, and the stored one stands."""
    # A twin that was imported, or stored by format 1, has not been held to any limit.
    if wanted.lane is Lane.PHASE:
        budget = max(process_config().model_seconds, MOST_TWIN_SECONDS)
        for problem in cost_problems(backlog.task, wanted.twin, budget):
            seen = trials_due(backlog.task, wanted.twin, backlog.logged)
            return TwinRecord(trials_seen=seen, error=problem)
    summarise, name = backlog.needs_summary(wanted), backlog.session_id if keep else None
    record = train(backlog.task, wanted.twin, session, summarise=summarise, kept_as=name)
    try:
        _require_storable(record.summary)
    except TypeError as error:
        record = TwinRecord(trials_seen=record.trials_seen, error=as_text(error))
    if record.error:
        log.error(
            "The twin %s failed on session %d:\n%s",
            wanted.twin.key,
            backlog.session_id,
            record.error,
        )
    return record
