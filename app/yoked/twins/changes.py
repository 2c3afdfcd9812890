"""A cheap way to tell that something about a session has changed."""

from typing import Any

from sqlalchemy import Connection, Row, bindparam, func, select

from yoked.db.tables.derived import assessments, fits, twins
from yoked.db.tables.sessions import events, sessions, set_aside
from yoked.sessions.life import WITH_ASSESSMENTS

_own_twins = twins.c.session_id == sessions.c.id
_own_evidence = (fits.c.session_id == sessions.c.id) & (fits.c.stage == "live")
_STAMP = (
    select(
        *sessions.c[
            "kind", "status", "trials_stored", "runs", "override_included", "override_reason"
        ],
        assessments.c.summarised_at,
        select(func.array_agg(twins.c.trained_at)).where(_own_twins).scalar_subquery(),
        select(func.max(twins.c.trials_seen)).where(_own_twins).label("twin_trials"),
        select(func.max(fits.c.made_at)).where(_own_evidence).scalar_subquery(),
        *(
            select(func.count()).where(table.c.session_id == sessions.c.id).scalar_subquery()
            for table in (events, set_aside)
        ),
    )
    .select_from(WITH_ASSESSMENTS)
    .where(sessions.c.id == bindparam("session_id"))
)


def session_stamp(connection: Connection, session_id: int) -> Row[*tuple[Any, ...]] | None:
    """It differs whenever the session or a twin of it does. None once the session is deleted."""
    return connection.execute(_STAMP, {"session_id": session_id}).first()
