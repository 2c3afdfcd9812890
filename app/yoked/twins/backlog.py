"""What each session still lacks, worked out from the stored data alone."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, func, select

from yoked.analysis.settings import MOST_LIVE_SECONDS, estimated_seconds, twin_digest
from yoked.analysis.training import trials_due
from yoked.db.queue import Lane, mark_due
from yoked.db.tables.derived import assessments, due, twins
from yoked.db.tables.sessions import sessions
from yoked.db.tables.studies import study_versions
from yoked.sessions.life import UNBROKEN_TRIALS, WITH_ASSESSMENTS
from yoked.studies.store import Study
from yoked.studies.versions import Version, latest_version_id, usable_versions
from yoked.tasks.protocol import AnyTask
from yoked.tasks.twins import Twin

MAX_FAILURES = 3


class Wanted(NamedTuple):
    """One of a study's twins, as it is to be trained on one design."""

    twin: Twin
    digest: str
    lane: Lane


def wanted_twins(task: AnyTask, study_twins: Sequence[Twin]) -> list[Wanted]:
    return [Wanted(twin, twin_digest(task, twin), _lane(task, twin)) for twin in study_twins]


def _lane(task: AnyTask, twin: Twin) -> Lane:
    if twin.fitted or twin.pace == "phase":
        return Lane.FIT if twin.fitted else Lane.PHASE
    if (estimate := estimated_seconds(task, twin)) is None:
        return Lane.LAB
    return Lane.LIVE if estimate <= MOST_LIVE_SECONDS else Lane.PHASE


class Stored(NamedTuple):
    """How far a stored twin or assessment has come."""

    trials_seen: int
    made_by: str | int
    """A twin's digest, or the engine version of an assessment."""
    failures: int
    seconds_per_trial: float | None = None

    def is_current(self, trials: int, made_by: str | int) -> bool:
        """One that has kept failing is left alone until something about it changes."""
        settled = self.failures >= MAX_FAILURES or (self.trials_seen, self.failures) == (trials, 0)
        return self.made_by == made_by and settled


_NOTHING = Stored(0, "", 0)


@dataclass(frozen=True, kw_only=True)
class Backlog:
    session_id: int
    version: Version
    task: AnyTask
    wanted: Sequence[Wanted]
    """The twins of the study's latest version, whichever version the session has."""
    logged: int
    finished: bool
    assessment: Stored
    assessment_is_final: bool
    twins: dict[str, Stored]

    def needs_assessment(self) -> bool:
        trials = self.task.whole_phase_trials(self.logged)
        if self.finished and not self.assessment_is_final:
            return True
        current = self.assessment.is_current(trials, self.task.engine_version)
        return (trials > 0 or self.finished) and not current

    def needed_twins(self) -> Iterator[Wanted]:
        for each in self.wanted:
            trials, stored = trials_due(self.task, each.twin, self.logged), self.stored(each)
            if trials and not stored.is_current(trials, each.digest):
                slow = each.lane is Lane.LAB and (stored.seconds_per_trial or 0) > MOST_LIVE_SECONDS
                yield each._replace(lane=Lane.PHASE) if slow else each

    def stored(self, wanted: Wanted) -> Stored:
        found = self.twins.get(wanted.twin.key, _NOTHING)
        return found if found.made_by == wanted.digest else _NOTHING

    def needs_summary(self, wanted: Wanted) -> bool:
        """Whether a phase has ended since the twin was last stored."""
        stored, whole = self.stored(wanted), self.task.whole_phase_trials
        fresh = stored is _NOTHING or stored.failures > 0
        return fresh or whole(stored.trials_seen) != whole(self.logged)

    def is_behind(self) -> bool:
        return self.needs_assessment() or any(self.needed_twins())


def read_backlogs(connection: Connection, *conditions: ColumnElement[bool]) -> Iterator[Backlog]:
    """For the sessions that meet the conditions, have a schedule, and whose task is installed."""
    chosen = (*conditions, sessions.c.seed.is_not(None))
    stored: dict[int, dict[str, Stored]] = defaultdict(dict)
    columns = twins.c["session_id", "key", "trials_seen", "digest", "failures", "seconds_per_trial"]
    for session_id, key, *state in connection.execute(
        select(*columns).join(sessions).where(*chosen)
    ):
        stored[session_id][key] = Stored(*state)
    rows = connection.execute(
        select(
            *sessions.c["id", "version_id", "shortened", "arm", "status"],
            latest_version_id(sessions.c.study_id).label("latest_id"),
            UNBROKEN_TRIALS,
            *assessments.c["final", "trials_seen", "engine_version", "failures"],
        )
        .select_from(WITH_ASSESSMENTS)
        .where(*chosen)
        .order_by(sessions.c.id)
    ).all()
    ids = {row.version_id for row in rows} | {row.latest_id for row in rows}
    versions = usable_versions(connection, study_versions.c.id.in_(ids))
    wanted = cache(lambda task, latest_id: wanted_twins(task, versions[latest_id].twins))
    for session_id, version_id, shortened, arm, status, latest_id, logged, final, *assessed in rows:
        if version_id in versions and latest_id in versions:
            task = versions[version_id].task_for(shortened=shortened, arm=arm)
            yield Backlog(
                session_id=session_id,
                version=versions[version_id],
                task=task,
                wanted=wanted(task, latest_id),
                logged=logged,
                finished=status == "finished",
                assessment=_NOTHING if final is None else Stored(*assessed),
                assessment_is_final=bool(final),
                twins=stored[session_id],
            )


def sessions_behind(connection: Connection, *conditions: ColumnElement[bool]) -> list[int]:
    return [each.session_id for each in read_backlogs(connection, *conditions) if each.is_behind()]


def mark_overlooked(connection: Connection, *, study: Study) -> None:
    """Catch what no mark covers: a twin that is new, changed, deleted, or to be tried again."""
    own = sessions.c.study_id == study.id
    gone = twins.c.key.not_in([twin.key for twin in study.version.twins])
    is_latest = latest_version_id(study.id) == study.version.id
    connection.execute(
        delete(twins).where(twins.c.session_id == sessions.c.id, own, gone, is_latest)
    )
    # Marked sessions too, since a lane may be working from their former twins at this moment.
    behind = [each for each in read_backlogs(connection, own) if each.is_behind()]
    mark_due(connection, Lane.MEASURES, (b.session_id for b in behind if b.needs_assessment()))
    mark_due(connection, Lane.PHASE, (b.session_id for b in behind if not b.needs_assessment()))


def lag_seconds(connection: Connection) -> float:
    """How long the oldest mark for measures, or for a live twin of the library, has waited."""
    urgent = due.c.lane.in_([Lane.MEASURES.name, Lane.LIVE.name])
    waited = func.extract("epoch", func.now() - func.min(due.c.marked_at))
    return float(connection.scalar(select(waited).where(urgent)) or 0)
