"""Reads stored trials back as tables."""

import io
from collections.abc import Collection

import polars as pl
from sqlalchemy import BigInteger, Connection, Text, any_, cast, func, literal, select
from sqlalchemy.dialects.postgresql import ARRAY, aggregate_order_by

from yoked.db.tables.sessions import questionnaires, sessions, trials
from yoked.sessions.life import UNBROKEN_TRIALS
from yoked.tasks.columns import table_schema
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import SessionData

# Postgres joins each session's rows into one value, which polars parses far faster than Python.
TRIAL_LINES = (
    select(
        func.convert_to(
            func.string_agg(
                cast(trials.c.data, Text), aggregate_order_by(literal("\n"), trials.c.trial_index)
            ),
            "UTF8",
        )
    )
    .where(trials.c.session_id == sessions.c.id)
    .scalar_subquery()
)
"""All of a session's trials as JSON lines, or null."""


def parse_trials(task: AnyTask, lines: Collection[bytes | None]) -> pl.DataFrame:
    schema = table_schema(task.trial_model)
    joined = b"\n".join(filter(None, lines))
    return (
        pl.read_ndjson(io.BytesIO(joined), schema=schema).rechunk() if joined else schema.to_frame()
    )


def load_session_data(
    connection: Connection, *, task: AnyTask, session_ids: Collection[int]
) -> dict[int, SessionData]:
    """The unbroken run of trials of each session that has a condition. All must share `task`."""
    rows = connection.execute(
        select(
            sessions.c.id,
            sessions.c.participant,
            sessions.c.condition,
            sessions.c.seed,
            sessions.c.trials_stored,
            UNBROKEN_TRIALS.label("unbroken"),
            questionnaires.c.answers,
            TRIAL_LINES.label("lines"),
        )
        .select_from(sessions.outerjoin(questionnaires))
        .where(sessions.c.id == any_(literal(list(session_ids), ARRAY(BigInteger))))
        .where(sessions.c.seed.is_not(None))
    ).all()
    table = parse_trials(task, [row.lines for row in rows])
    loaded, start = {}, 0
    for row in rows:
        loaded[row.id] = SessionData(
            participant=row.participant,
            condition=row.condition,
            seed=row.seed,
            trials=table.slice(start, row.unbroken),
            answers=row.answers or {},
        )
        start += row.trials_stored
    return loaded
