"""A session's adaptive blocks, as they are stored, scored against and told to its browser."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, Select, insert, select

from yoked.db.tables.choices import choices
from yoked.errors import NotFoundError
from yoked.sessions.messages import AdaptiveBlock
from yoked.sessions.store import Session, stored_steps
from yoked.tasks.records import Json
from yoked.tasks.remix import Offer


def with_adaptive_blocks(
    connection: Connection, session: Session, drawn: Sequence[Json]
) -> Sequence[Json]:
    """Stores a newly drawn schedule's adaptive blocks, and gives the schedule to store."""
    fixed, offers = session.task.remix.with_offers(drawn)
    lead = session.task.adaptive.lead_trials
    rows = [
        {"first_trial": start, "due_after": start - lead, "alternatives": alternatives}
        for start, alternatives in offers
    ]
    if rows:
        connection.execute(insert(choices).values(session_id=session.id), rows)
    return fixed


def stored_offers(connection: Connection, session_id: int) -> list[Offer]:
    query = select(choices.c.first_trial, choices.c.alternatives).order_by(choices.c.first_trial)
    return [
        Offer(*row) for row in connection.execute(query.where(choices.c.session_id == session_id))
    ]


def adaptive_blocks(
    connection: Connection, session: Session, steps: Sequence[Json]
) -> list[AdaptiveBlock]:
    """Those among `steps`."""
    if not session.task.adaptive.phases:
        return []
    own = _choices_of(session).where(choices.c.first_trial < len(steps))
    return [_as_told(session, row, steps) for row in connection.execute(own)]


def adaptive_block(connection: Connection, session: Session, start: int) -> AdaptiveBlock:
    """A browser asks again and again, so the schedule is read only once there is a choice."""
    row = connection.execute(_choices_of(session).where(choices.c.first_trial == start)).first()
    if row is None or start >= session.visits[session.visit - 1].stop:
        raise NotFoundError(f"No adaptive block of this visit begins at trial {start}.")
    return _as_told(session, row, stored_steps(connection, session) if row.chosen else ())


def _choices_of(session: Session) -> Select[*tuple[Any, ...]]:
    return select(choices).where(choices.c.session_id == session.id).order_by(choices.c.first_trial)


def _as_told(session: Session, row: Row[*tuple[Any, ...]], steps: Sequence[Json]) -> AdaptiveBlock:
    """Of the alternatives, only the chosen one is revealed."""
    task, offer = session.task, Offer(row.first_trial, row.alternatives)
    chosen = task.remix.steps(steps.__getitem__, offer, row.chosen) if row.chosen else []
    return AdaptiveBlock(
        start=offer.start,
        stop=offer.trials.stop,
        due_after=row.due_after,
        settled=row.made_at is not None,
        chosen=row.chosen,
        steps=[task.reveal(task.step_model.model_validate(step)) for step in chosen],
    )
