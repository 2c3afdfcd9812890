"""Asks the worker for a job by name, in the caller's transaction."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from functools import cache
from typing import Literal

import procrastinate
from procrastinate.types import JSONValue
from sqlalchemy import Connection, insert, text

from yoked.db.tables.derived import due

Queue = Literal["measures", "live", "lab", "compute", "evidence", "errands", "choices"]
"""No queue waits for another. `errands` is for jobs that mostly wait."""


@dataclass(frozen=True)
class Job:
    name: str
    queue: Queue


BACKGROUND = Job("background", "compute")
CHOOSE = Job("choose_blocks", "choices")
FOLLOW_LIBRARY, FOLLOW_LAB = Job("follow_library", "evidence"), Job("follow_lab", "errands")
"""They bring the live evidence for each model up to date."""


class Lane(Enum):
    """What a marked session waits for. Each lane hands on what it does not do itself."""

    LIVE = "Twins of the library that follow every trial."
    MEASURES = "The person's measures and exclusion. No model runs here."
    LAB = "A lab's own live twins, each apart from the others."
    PHASE = "Twins that follow phases, are too slow to be live, or are new to the session."
    FIT = "Fitted twins."

    @property
    def job(self) -> Job:
        return _URGENT_JOBS.get(self, BACKGROUND)


_URGENT_JOBS = {
    Lane.LIVE: Job("advance_live", "live"),
    Lane.MEASURES: Job("measure", "measures"),
    Lane.LAB: Job("advance_lab", "lab"),
}


@cache
def _client() -> procrastinate.App:
    return procrastinate.App(connector=procrastinate.SyncPsycopgConnector())


def enqueue(connection: Connection, job: Job, **arguments: JSONValue) -> None:
    _client().configure_task(
        job.name,
        queue=job.queue,
        connection=connection.connection.driver_connection,
    ).defer(**arguments)


def wake(connection: Connection, job: Job) -> None:
    """Make sure that a job of this kind is waiting. Call it after its work is committed."""
    waiting = text(
        "SELECT EXISTS (SELECT FROM procrastinate_jobs WHERE status = 'todo' AND task_name = :name)"
    )
    if not connection.scalar(waiting, {"name": job.name}):
        enqueue(connection, job)


_WANTED = """FROM procrastinate_jobs WHERE task_name = :name AND args @> CAST(:arguments AS jsonb)
    AND status IN ('todo', 'doing') AND NOT abort_requested"""


def cancel(connection: Connection, job: Job, **arguments: JSONValue) -> None:
    """Drop the waiting jobs that have these arguments, and ask the running ones to stop."""
    stop = text(f"SELECT procrastinate_cancel_job_v1(id, true, true) {_WANTED}")
    connection.execute(stop, {"name": job.name, "arguments": json.dumps(arguments)})


def is_wanted(connection: Connection, job: Job, **arguments: JSONValue) -> bool:
    """Whether such a job is waiting or running, and has not been cancelled."""
    wanted = text(f"SELECT EXISTS (SELECT {_WANTED})")
    return bool(connection.scalar(wanted, {"name": job.name, "arguments": json.dumps(arguments)}))


def mark_due(
    connection: Connection, lane: Lane, session_ids: Iterable[int], *, twin: str | None = None
) -> None:
    if marks := [{"lane": lane.name, "session_id": each, "twin": twin} for each in session_ids]:
        connection.execute(insert(due), marks)
        enqueue(connection, lane.job)
