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

Queue = Literal["live", "compute", "errands"]
"""`live` has a process to itself. `compute` runs one job at a time, highest priority first.
`errands` is for jobs that mostly wait."""


@dataclass(frozen=True)
class Job:
    name: str
    queue: Queue
    priority: int = 0


class Lane(Enum):
    """Twins by urgency. Each lane hands what it does not train to the next."""

    LIVE = Job("advance_live", "live")
    PHASE = Job("advance_phase", "compute", priority=20)
    FIT = Job("advance_fit", "compute", priority=10)


@cache
def _client() -> procrastinate.App:
    return procrastinate.App(connector=procrastinate.SyncPsycopgConnector())


def enqueue(connection: Connection, job: Job, **arguments: JSONValue) -> None:
    _client().configure_task(
        job.name,
        queue=job.queue,
        priority=job.priority,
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


def mark_due(connection: Connection, lane: Lane, session_ids: Iterable[int]) -> None:
    if marks := [{"lane": lane.name, "session_id": session_id} for session_id in session_ids]:
        connection.execute(insert(due), marks)
        enqueue(connection, lane.value)
