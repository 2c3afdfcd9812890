"""What each session still lacks, worked out from the stored data alone."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from yoked.db.queue import Lane, mark_due
from yoked.db.tables.derived import assessments, due, twins
from yoked.db.tables.sessions import sessions
from yoked.sessions.life import UNBROKEN_TRIALS, WITH_ASSESSMENTS
from yoked.studies.versions import Version, get_version
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import TwinSpec
from yoked.twins.derive import trials_due

MAX_FAILURES = 3


class Stored(NamedTuple):
    """How far a stored twin or assessment has come."""

    trials_seen: int
    engine_version: int
    failures: int


@dataclass(frozen=True, kw_only=True)
class Standing:
    session_id: int
    version: Version
    task: AnyTask
    logged: int
    finished: bool
    assessment: Stored | None
    assessment_is_final: bool
    twins: dict[str, Stored]

    def _is_level(self, stored: Stored | None, trials: int) -> bool:
        return (
            stored is not None
            and (stored.trials_seen, stored.engine_version) == (trials, self.task.engine_version)
            and not 0 < stored.failures < MAX_FAILURES
        )

    def needs_assessment(self) -> bool:
        trials = self.task.whole_phase_trials(self.logged)
        if self.finished and not self.assessment_is_final:
            return True
        return (trials > 0 or self.finished) and not self._is_level(self.assessment, trials)

    def needs(self, twin: TwinSpec) -> bool:
        trials = trials_due(self.task, twin, self.logged)
        return trials > 0 and not self._is_level(self.twins.get(twin.key), trials)

    def needs_summary(self, twin: TwinSpec, trials: int) -> bool:
        """Whether a phase has ended since the twin was last stored."""
        stored = self.twins.get(twin.key)
        whole = self.task.whole_phase_trials
        return (
            stored is None
            or stored.failures > 0
            or stored.engine_version != self.task.engine_version
            or whole(stored.trials_seen) != whole(trials)
        )

    def is_behind(self, *, fitted: bool = True) -> bool:
        wanted = (twin for twin in self.task.twins() if fitted or not twin.fitted)
        return self.needs_assessment() or any(map(self.needs, wanted))


def read_standings(connection: Connection, *conditions: ColumnElement[bool]) -> Iterator[Standing]:
    """For the sessions that meet the conditions, have a schedule and are not erased."""
    wanted = (*conditions, sessions.c.seed.is_not(None))
    stored: dict[int, dict[str, Stored]] = defaultdict(dict)
    twin_columns = (twins.c[name] for name in ("session_id", "key", *Stored._fields))
    for session_id, key, *state in connection.execute(
        select(*twin_columns).join(sessions).where(*wanted)
    ):
        stored[session_id][key] = Stored(*state)
    rows = connection.execute(
        select(
            sessions.c.id,
            sessions.c.version_id,
            sessions.c.shortened,
            sessions.c.status,
            UNBROKEN_TRIALS,
            assessments.c.final,
            *(assessments.c[name] for name in Stored._fields),
        )
        .select_from(WITH_ASSESSMENTS)
        .where(*wanted)
        .order_by(sessions.c.id)
    ).all()
    versions = {id_: get_version(connection, id_) for id_ in {row.version_id for row in rows}}
    for session_id, version_id, shortened, status, logged, final, *assessed in rows:
        yield Standing(
            session_id=session_id,
            version=versions[version_id],
            task=versions[version_id].task_for(shortened=shortened),
            logged=logged,
            finished=status == "finished",
            assessment=None if final is None else Stored(*assessed),
            assessment_is_final=bool(final),
            twins=stored[session_id],
        )


def mark_overlooked(connection: Connection, *, study_id: int) -> None:
    """Catch what no mark covers: deleted twins, a new engine, a failure to try again."""
    unmarked = sessions.c.id.not_in(select(due.c.session_id))
    standings = read_standings(connection, sessions.c.study_id == study_id, unmarked)
    mark_due(connection, Lane.PHASE, [s.session_id for s in standings if s.is_behind()])


def lag_seconds(connection: Connection, lane: Lane = Lane.LIVE) -> float:
    """How long the lane's oldest mark has waited."""
    oldest = select(due.c.marked_at).where(due.c.lane == lane.name).order_by(due.c.id).limit(1)
    waited = func.extract("epoch", func.now() - oldest.scalar_subquery())
    return float(connection.scalar(select(waited)) or 0)
