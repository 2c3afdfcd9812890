"""A study's plan, which the worker simulates one short step a job."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, Engine, delete, select, update
from sqlalchemy.dialects.postgresql import insert

from yoked.analysis.failures import as_text, gist
from yoked.analysis.forecast import Forecast, Planner
from yoked.analysis.settings import twin_digest
from yoked.db.locks import try_lock
from yoked.db.queue import BACKGROUND, enqueue
from yoked.db.tables.sweeps import plans
from yoked.studies.store import Study, get_study_by_id

Status = Literal["absent", "running", "finished", "failed"]

_RUNNING = (plans.c.steps_done < plans.c.steps) & plans.c.error.is_(None)


@dataclass(frozen=True, kw_only=True)
class Plan:
    status: Status
    share_done: float = 0.0
    error: str | None = None
    queued: bool = False


def _planner(study: Study) -> Planner:
    return Planner(study.version.task, study.version.twins)


def _digest(study: Study) -> str:
    version = study.version
    twins = [(twin.label, twin_digest(version.task, twin)) for twin in version.twins]
    return hashlib.sha256(repr((version.design, twins)).encode()).hexdigest()[:16]


def find_plan(connection: Connection, *, study: Study) -> Plan:
    """One that was made for another design, or with other twins, is as good as absent."""
    own = select(*plans.c["steps", "steps_done", "error"])
    if not (
        row := connection.execute(own.filter_by(study_id=study.id, digest=_digest(study))).first()
    ):
        return Plan(status="absent")
    share = row.steps_done / row.steps
    status: Status = "failed" if row.error else "running" if share < 1 else "finished"
    return Plan(
        status=status, share_done=share, error=row.error, queued=status == "running" and not share
    )


def read_forecast(connection: Connection, *, study: Study) -> Forecast | None:
    if find_plan(connection, study=study).status != "finished":
        return None
    results = select(plans.c.results).where(plans.c.study_id == study.id)
    return _planner(study).forecast(connection.execute(results).scalar_one())


def request_plan(connection: Connection, *, study: Study) -> None:
    """Unless it is made or under way: it would come out the same."""
    if find_plan(connection, study=study).status in ("running", "finished"):
        return
    new = insert(plans).values(
        study_id=study.id,
        version_id=study.version.id,
        digest=_digest(study),
        steps=len(_planner(study).steps()),
        steps_done=0,
        results=[],
    )
    replace = new.on_conflict_do_update(index_elements=plans.primary_key, set_=dict(new.excluded))
    connection.execute(replace)
    enqueue(connection, BACKGROUND)


def cancel_plan(connection: Connection, *, study: Study) -> None:
    """A step that is under way stores nothing. A finished plan stays."""
    connection.execute(delete(plans).where(plans.c.study_id == study.id, _RUNNING))


def planning_studies(connection: Connection) -> Sequence[int]:
    return connection.scalars(select(plans.c.study_id).where(_RUNNING)).all()


def advance_plan(engine: Engine, *, study_id: int) -> bool:
    """One step, unless there is none or another worker has it in hand."""
    own = (plans.c.study_id == study_id, _RUNNING)
    with engine.begin() as connection:
        free = try_lock(connection, f"plan {study_id}")
        if not (free and (row := connection.execute(select(plans).where(*own)).first())):
            return False
        # The study may be edited, and a new plan asked for, while the step runs.
        unchanged = (*own, plans.c.digest == row.digest, plans.c.steps_done == row.steps_done)
        try:
            study = get_study_by_id(connection, study_id)
            if _digest(study) != row.digest:
                connection.execute(delete(plans).where(*unchanged))
                return True
            result = _planner(study).steps()[row.steps_done]()
            changes = {"results": [*row.results, result], "steps_done": row.steps_done + 1}
        except Exception as error:  # The step would fail again, for ever.
            logging.getLogger(__name__).exception("The plan of study %s failed.", study_id)
            changes = {"error": f"The simulation failed. {gist(as_text(error))}"}
        connection.execute(update(plans).where(*unchanged).values(changes))
    return True
