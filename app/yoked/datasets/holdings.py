"""What an export of a study would hold."""

from dataclasses import dataclass

from sqlalchemy import Connection, func, select

from yoked.datasets.snapshot import exported_sessions
from yoked.db.tables.sessions import sessions
from yoked.studies.store import Study


@dataclass(frozen=True, kw_only=True)
class Holding:
    sessions: int = 0
    finished: int = 0
    trials: int = 0


def count_holdings(connection: Connection, *, study: Study) -> dict[str, Holding]:
    """By kind, for the kinds that have sessions."""
    rows = connection.execute(
        select(
            sessions.c.kind,
            func.count(),
            func.count().filter(sessions.c.status == "finished"),
            func.sum(sessions.c.trials_stored),
        )
        .where(exported_sessions(connection, study=study, include_simulated=True))
        .group_by(sessions.c.kind)
    )
    return {
        kind: Holding(sessions=count, finished=finished, trials=trials)
        for kind, count, finished, trials in rows
    }
