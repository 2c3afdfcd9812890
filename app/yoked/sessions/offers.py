"""A session's adaptive blocks, as they are stored, scored against and told to its browser."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, insert, select

from yoked.db.tables.choices import choices
from yoked.errors import NotFoundError
from yoked.sessions.messages import AdaptiveBlock
from yoked.sessions.store import Session, stored_steps
from yoked.tasks.records import Json
from yoked.tasks.remix import Offer


def with_adaptive_blocks(
    connection: Connection, session: Session, drawn: Sequence[Json], seed: int
) -> Sequence[Json]:
    """Stores the alternatives for a newly drawn schedule, and gives the schedule to store."""
    fixed, offers = session.task.remix.with_offers(drawn, seed)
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
    connection: Connection, session: Session, steps: Sequence[Json], *only: ColumnElement[bool]
) -> list[AdaptiveBlock]:
    """Those among `steps`. Of each block's alternatives, only the chosen one is revealed."""
    task, blocks = session.task, []
    if not task.adaptive.phases:
        return []
    own = (choices.c.session_id == session.id, choices.c.first_trial < len(steps), *only)
    for row in connection.execute(select(choices).where(*own).order_by(choices.c.first_trial)):
        offer = Offer(row.first_trial, row.alternatives)
        chosen = task.remix.steps(steps.__getitem__, offer, row.chosen) if row.chosen else []
        blocks.append(
            AdaptiveBlock(
                start=offer.start,
                stop=offer.trials.stop,
                due_after=row.due_after,
                settled=row.made_at is not None,
                chosen=row.chosen,
                steps=[task.reveal(task.step_model.model_validate(step)) for step in chosen],
            )
        )
    return blocks


def adaptive_block(connection: Connection, session: Session, start: int) -> AdaptiveBlock:
    steps = stored_steps(connection, session)
    for block in adaptive_blocks(connection, session, steps, choices.c.first_trial == start):
        return block
    raise NotFoundError(f"No adaptive block of this visit begins at trial {start}.")
