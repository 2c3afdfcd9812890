"""Whether a worker is running, and keeping up."""

from sqlalchemy import Connection, text

from yoked.twins.backlog import lag_seconds

SILENT_SECONDS = 30
BEHIND_SECONDS = 15

_ALIVE = text(
    "SELECT EXISTS (SELECT FROM procrastinate_workers "
    "WHERE last_heartbeat > now() - make_interval(secs => :seconds))"
)


def worker_problem(connection: Connection) -> str | None:
    """What is wrong and what to do about it, or None."""
    if not connection.scalar(_ALIVE, {"seconds": SILENT_SECONDS}):
        return (
            "No worker is running. Trials are still saved, but twins, exclusions and simulations "
            "wait until one is started with “yoked worker”."
        )
    if (lag := lag_seconds(connection)) > BEHIND_SECONDS:
        return (
            f"The worker is {lag:,.0f} seconds behind. Trials are still saved, and twins will "
            "catch up. If this lasts, start another with “yoked worker”."
        )
    return None
