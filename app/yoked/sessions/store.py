"""Finds sessions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime
from uuid import UUID

from sqlalchemy import ColumnElement, Connection, select

from yoked.db.engine import among
from yoked.db.tables.sessions import schedules, sessions
from yoked.errors import NotFoundError
from yoked.sessions.messages import Kind, Status
from yoked.studies.recruiting import Outcome
from yoked.studies.store import Study
from yoked.studies.versions import Version, get_version
from yoked.tasks.columns import Step
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Json, cell_name
from yoked.tasks.visits import Visit, visits_of


@dataclass(frozen=True, kw_only=True)
class Session:
    id: int
    uid: UUID
    version: Version
    participant: str
    kind: Kind
    status: Status
    imported: bool
    shortened: bool
    in_lab: bool
    screen_out_reason: Outcome | None
    condition: str | None
    arm: str | None
    seed: int | None
    device: Json | None
    runs: int
    check_attempts: int
    wrong_checks: list[str] | None
    trials_stored: int
    points: int
    done_twice: bool
    override_included: bool | None
    override_reason: str | None
    consented_at: datetime | None
    last_seen_at: datetime
    finished_at: datetime | None
    visit: int
    first_visit_ended_at: datetime | None
    wait_began_at: datetime | None
    opens_at: datetime | None
    closes_at: datetime | None
    erased_at: datetime | None
    erased_by_researcher: bool
    donor_study: str | None
    yoked_to: str | None

    @property
    def yoked(self) -> bool:
        """Its stored schedule is played as it stands, also once its donor has been erased."""
        return self.donor_study is not None

    @property
    def task(self) -> AnyTask:
        return self.version.task_for(shortened=self.shortened, arm=self.arm)

    @property
    def cell(self) -> str | None:
        return self.condition and cell_name(self.condition, self.arm)

    @property
    def visits(self) -> Sequence[Visit]:
        """A simulated person does all the trials in one."""
        visits = visits_of(self.task)
        return [replace(visits[0], stop=visits[-1].stop)] if self.kind == "simulated" else visits

    @property
    def outcome(self) -> Outcome | None:
        """The way out that the session took, once it is over."""
        if self.status == "finished" or self.status == "withdrawn":
            return self.status
        return self.screen_out_reason


_COLUMNS = [sessions.c[field.name] for field in fields(Session) if field.name != "version"]


def find_session(
    connection: Connection, *conditions: ColumnElement[bool], lock: bool = False
) -> Session | None:
    """With `lock`, nothing else changes the session until the transaction ends."""
    query = select(sessions.c.version_id, *_COLUMNS).where(*conditions)
    row = connection.execute(query.with_for_update(key_share=True) if lock else query).first()
    if row is None:
        return None
    values = row._asdict()
    return Session(version=get_version(connection, values.pop("version_id")), **values)


def get_session(connection: Connection, session_id: int, *, lock: bool = False) -> Session:
    if session := find_session(connection, sessions.c.id == session_id, lock=lock):
        return session
    raise NotFoundError("There is no such session.")


def get_study_session(
    connection: Connection, study: Study, session_id: int, *, lock: bool = False
) -> Session:
    wanted = (sessions.c.id == session_id, sessions.c.study_id == study.id)
    if session := find_session(connection, *wanted, lock=lock):
        return session
    raise NotFoundError("This study has no such session. It may have been deleted.")


def lock_living(connection: Connection, session_ids: Iterable[int]) -> Sequence[int]:
    """Those not erased. The lock waits for an erasure and makes one wait, but lets uploads by."""
    living = select(sessions.c.id).where(
        among(sessions.c.id, session_ids), sessions.c.erased_at.is_(None)
    )
    locked = living.order_by(sessions.c.id).with_for_update(read=True, key_share=True)
    return connection.scalars(locked).all()


def stored_steps(connection: Connection, session: Session) -> list[Json]:
    """The stored schedule, without later visits. It is empty until the checks are passed."""
    query = select(schedules.c.steps).where(schedules.c.session_id == session.id)
    steps = connection.scalar(query)
    return steps[: session.visits[session.visit - 1].stop] if steps else []


def load_schedule(connection: Connection, session: Session) -> list[Step]:
    return [session.task.step_model.model_validate(s) for s in stored_steps(connection, session)]
