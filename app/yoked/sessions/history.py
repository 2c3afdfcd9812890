"""What is stored about a session beside its trials."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, func, select, true

from yoked.db.tables.sessions import events, overrides, set_aside
from yoked.lab.markers import CLOCK_EVENT, MARK_EVENT
from yoked.sessions.store import Session

_MOST_SHOWN = 200
_ROUTINE = events.c.name.startswith(MARK_EVENT, autoescape=True) | (events.c.name == CLOCK_EVENT)


@dataclass(frozen=True)
class History:
    """The first rows of each table. A row's `total` says how many there are."""

    events: Sequence[Row[*tuple[Any, ...]]]
    set_aside: Sequence[Row[*tuple[Any, ...]]]
    overrides: Sequence[Row[*tuple[Any, ...]]]


def read_history(connection: Connection, session: Session) -> History:
    orders = {
        events: events.c["run", "number"],
        set_aside: set_aside.c["trial_index", "digest"],
        overrides: overrides.c["at", "id"],
    }
    queries = (
        select(table, func.count().over().label("total"))
        .where(table.c.session_id == session.id, ~_ROUTINE if table is events else true())
        .order_by(*order)
        .limit(_MOST_SHOWN)
        for table, order in orders.items()
    )
    return History(*(connection.execute(query).all() for query in queries))
