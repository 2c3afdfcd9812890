"""Whether both of a worker's processes are running, and keeping up."""

from datetime import timedelta
from typing import Literal

from sqlalchemy import Connection, func, select

from yoked.db.tables.operations import heartbeats
from yoked.twins.backlog import lag_seconds

Role = Literal["live", "background"]

SILENT_SECONDS = 30
BEHIND_SECONDS = 15

BEAT = (
    "INSERT INTO heartbeats (role) VALUES (%(role)s) "
    "ON CONFLICT (role) DO UPDATE SET beat_at = now()"
)

_WORK: dict[Role, str] = {
    "live": "live twins, measures and exclusions",
    "background": "other twins, sweeps, simulations, SONA credit, time-outs and scheduled backups",
}


def running_roles(connection: Connection) -> set[Role]:
    recent = heartbeats.c.beat_at > func.now() - timedelta(seconds=SILENT_SECONDS)
    return set(connection.scalars(select(heartbeats.c.role).where(recent)))


def worker_problem(connection: Connection) -> str | None:
    """What is wrong and what to do about it, or None."""
    running = running_roles(connection)
    if not running:
        return (
            "No worker is running. Trials are still saved, but twins, exclusions and simulations "
            "wait until one is started with “yoked worker”."
        )
    for role, work in _WORK.items():
        if role not in running:
            return (
                f"The worker's {role} process has stopped. Trials are still saved, but {work} "
                "wait. Restart the worker."
            )
    if (lag := lag_seconds(connection)) > BEHIND_SECONDS:
        return (
            f"The worker is {lag:,.0f} seconds behind. Trials are still saved, and twins will "
            "catch up. If this lasts, start another with “yoked worker”."
        )
    return None
