"""Reads stored trials back as tables."""

import io
from collections.abc import Collection, Mapping
from itertools import accumulate
from typing import Any

import polars as pl
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Integer,
    Row,
    ScalarSelect,
    Text,
    bindparam,
    cast,
    func,
    literal,
    select,
)
from sqlalchemy.dialects.postgresql import ARRAY, aggregate_order_by

from yoked.analysis.training import Excerpt
from yoked.db.tables.sessions import questionnaires, sessions, trials
from yoked.sessions.life import UNBROKEN_TRIALS
from yoked.tasks.columns import table_schema
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import SessionData


def trial_lines(since: int | ColumnElement[int] = 0) -> ScalarSelect[bytes]:
    """A session's trials from an index on, as JSON lines, or null.

    Postgres joins the rows into one value, which polars parses far faster than Python could.
    """
    in_order = aggregate_order_by(literal("\n"), trials.c.trial_index)
    joined = func.convert_to(func.string_agg(cast(trials.c.data, Text), in_order), "UTF8")
    wanted = (trials.c.session_id == sessions.c.id, trials.c.trial_index >= since)
    return select(joined).where(*wanted).correlate_except(trials).scalar_subquery()


_wanted = (
    func.unnest(
        bindparam("ids", type_=ARRAY(BigInteger)), bindparam("counts", type_=ARRAY(Integer))
    )
    .table_valued("id", "known")
    .render_derived()
)
_SESSIONS = (
    select(
        *sessions.c["id", "participant", "condition", "arm", "seed"],
        _wanted.c.known,
        UNBROKEN_TRIALS.label("unbroken"),
        questionnaires.c.answers,
        trial_lines(_wanted.c.known).label("lines"),
    )
    .select_from(sessions.join(_wanted, _wanted.c.id == sessions.c.id).outerjoin(questionnaires))
    .where(sessions.c.seed.is_not(None))
)


def parse_trials(task: AnyTask, lines: Collection[bytes | None]) -> pl.DataFrame:
    schema = table_schema(task.trial_model)
    joined = b"\n".join(filter(None, lines))
    return (
        pl.read_ndjson(io.BytesIO(joined), schema=schema).rechunk() if joined else schema.to_frame()
    )


def load_session_data(
    connection: Connection,
    *,
    task: AnyTask,
    session_ids: Collection[int],
    known: Mapping[int, pl.DataFrame] | None = None,
) -> dict[int, SessionData]:
    """The unbroken run of trials of each session that has a condition. All must share `task`.

    Trials are only ever added, so those that are `known` from an earlier call are not read again.
    """
    known = known or {}
    counts = {id_: len(known[id_]) if id_ in known else 0 for id_ in session_ids}
    table, rows = _read(connection, task, counts)
    loaded = {}
    for row, start in rows:
        new = table.slice(start, row.unbroken - row.known)
        loaded[row.id] = SessionData(
            participant=row.participant,
            condition=row.condition,
            arm=row.arm or "",
            seed=row.seed,
            trials=known[row.id].vstack(new).rechunk() if row.known else new,
            answers=row.answers or {},
        )
    return loaded


def load_excerpts(
    connection: Connection, *, task: AnyTask, wanted: Mapping[int, range]
) -> tuple[pl.DataFrame, dict[int, Excerpt]]:
    """One table with these trials of each session. A session that lacks any of them is absent."""
    table, rows = _read(connection, task, {id_: trials.start for id_, trials in wanted.items()})
    return table, {
        row.id: Excerpt(row.participant, row.seed, wanted[row.id], start)
        for row, start in rows
        if wanted[row.id].stop <= row.unbroken
    }


def _read(
    connection: Connection, task: AnyTask, known: Mapping[int, int]
) -> tuple[pl.DataFrame, list[tuple[Row[*tuple[Any, ...]], int]]]:
    """All but each session's first `known` trials, and each session with where its own begin."""
    rows = connection.execute(_SESSIONS, {"ids": list(known), "counts": list(known.values())}).all()
    # By the lines themselves, so that a session that has lost trials cannot shift the others'.
    starts = accumulate((row.lines.count(b"\n") + 1 if row.lines else 0 for row in rows), initial=0)
    return parse_trials(task, [row.lines for row in rows]), list(zip(rows, starts, strict=False))
