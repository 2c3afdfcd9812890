"""A study's plan, which the worker simulates one short step a job."""

import logging
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, Engine, select, update
from sqlalchemy.dialects.postgresql import insert

from yoked.db.locks import try_lock
from yoked.db.queue import Job, enqueue, wake
from yoked.db.tables.sweeps import plans
from yoked.planning.sample import planner_of
from yoked.studies.store import Study
from yoked.studies.versions import get_version
from yoked.tasks.planning import Forecast

PLAN = Job("plan", "compute", priority=5)

Status = Literal["absent", "running", "finished", "failed"]

_RUNNING = (plans.c.steps_done < plans.c.steps) & plans.c.error.is_(None)


@dataclass(frozen=True, kw_only=True)
class Plan:
    status: Status
    share_done: float = 0.0
    error: str | None = None
    queued: bool = False


def find_plan(connection: Connection, *, study: Study) -> Plan:
    """One that was made for another design, or by another engine, is as good as absent."""
    columns = plans.c["version_id", "engine_version", "steps", "steps_done", "error"]
    row = connection.execute(select(*columns).where(plans.c.study_id == study.id)).first()
    if (
        row is None
        or row.engine_version != study.version.task.engine_version
        or get_version(connection, row.version_id).design != study.version.design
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
    return planner_of(study.version.task).forecast(connection.execute(results).scalar_one())


def request_plan(connection: Connection, *, study: Study) -> None:
    """Unless it is made or under way: it would come out the same."""
    task = study.version.task
    steps = len(planner_of(task).steps())
    if find_plan(connection, study=study).status in ("running", "finished"):
        return
    new = insert(plans).values(
        study_id=study.id,
        version_id=study.version.id,
        engine_version=task.engine_version,
        steps=steps,
        steps_done=0,
        results=[],
    )
    replace = new.on_conflict_do_update(index_elements=plans.primary_key, set_=dict(new.excluded))
    connection.execute(replace)
    enqueue(connection, PLAN)


def wake_plans(connection: Connection) -> None:
    if connection.scalar(select(plans.c.study_id).where(_RUNNING).limit(1)):
        wake(connection, PLAN)


def advance_plans(engine: Engine) -> bool:
    """One step of a plan that no other worker has in hand. False if there is none."""
    with engine.begin() as connection:
        waiting = connection.scalars(select(plans.c.study_id).where(_RUNNING)).all()
        study_id = next((each for each in waiting if try_lock(connection, f"plan {each}")), None)
        if study_id is None:
            return False
        _take_step(connection, study_id)
    with engine.begin() as connection:
        wake_plans(connection)
    return True


def _take_step(connection: Connection, study_id: int) -> None:
    row = connection.execute(select(plans).where(plans.c.study_id == study_id, _RUNNING)).first()
    if row is None:
        return
    task = get_version(connection, row.version_id).task
    # The study may be edited, and a new plan asked for, while the step runs.
    unchanged = update(plans).filter_by(
        study_id=study_id, version_id=row.version_id, steps_done=row.steps_done
    )
    try:
        result = planner_of(task).steps()[row.steps_done]()
    except Exception as error:  # The step would fail again, for ever.
        logging.getLogger(__name__).exception("The plan of study %s failed.", study_id)
        problem = f"The simulation failed ({type(error).__name__}). See the worker's log."
        connection.execute(unchanged.values(error=problem))
        return
    connection.execute(
        unchanged.values(results=[*row.results, result], steps_done=row.steps_done + 1)
    )
