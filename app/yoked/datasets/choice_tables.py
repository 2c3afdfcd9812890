"""The tables of an export that say how each adaptive block was chosen."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import polars as pl
from pydantic import Field
from sqlalchemy import Row, select

from yoked.analysis.failures import gist
from yoked.datasets.columns import Who, schema_of
from yoked.datasets.snapshot import Snapshot
from yoked.datasets.table import FileTable
from yoked.db.engine import to_json
from yoked.db.tables.sessions import schedules, sessions
from yoked.sessions.played_blocks import played_blocks
from yoked.tasks.columns import optional
from yoked.tasks.factors import arm_of, arms_of
from yoked.tasks.records import Json
from yoked.tasks.remix import DEFAULT

CHOICE_TABLES = ("choices", "alternatives", "beliefs")
_SESSIONS_PER_BATCH = 50

Blocks = Sequence[Row[*tuple[Any, ...]]]
Rows = Callable[[Snapshot, Blocks], Iterator[tuple[Any, Json]]]
"""Gives a table's rows, each with its block."""


class Block(Who):
    first_trial: int = Field(description="The `trial_index` at which the block begins.")


class BlockChoice(Block):
    chosen: int | None = optional("The alternative that the policy chose, from 1.")
    played: int | None = optional("The one that was played, or 0 for the default.")
    default_used: bool | None = optional("No choice had arrived when the block began.")
    trials_seen: int | None = optional("The choice rests on this many of the first trials.")
    took_ms: float | None = optional("How long the worker took to choose.")
    error: str | None = optional("Why the policy could not choose.")


class Alternative(Block):
    alternative: int = Field(description="From 1, which is the fixed design's own block.")
    score: float | None = optional("The policy's score. The first of the highest is chosen.")
    contents: str = Field(description="As JSON, the trials' values in the columns that vary.")


class Belief(Block):
    model: str = Field(description="One of the policy's models.")
    belief: float = Field(description="The probability that it gave the model, when it chose.")


def choice_tables(snapshot: Snapshot) -> list[FileTable]:
    arms = (arm for each in snapshot.versions.values() for arm in arms_of(each.task).values())
    if not any(arm.adaptive.phases for arm in arms):
        return []
    described: Sequence[tuple[type[Block], Rows, str]] = (
        (BlockChoice, _choices, "One row for each adaptive block that was chosen or begun."),
        (Alternative, _alternatives, "One row for each alternative of those blocks."),
        (Belief, _beliefs, "What the policy believed about the person at each choice."),
    )
    return [
        FileTable(name, about, (model,), _batches(snapshot, model, rows))
        for name, (model, rows, about) in zip(CHOICE_TABLES, described, strict=True)
    ]


def _batches(snapshot: Snapshot, model: type[Block], rows: Rows) -> Iterator[pl.DataFrame]:
    ids = list(snapshot.results)
    for start in range(0, len(ids), _SESSIONS_PER_BATCH):
        batch = sessions.c.id.in_(ids[start : start + _SESSIONS_PER_BATCH])
        found = [
            row | {"first_trial": block.first_trial} | _who(snapshot, block.session_id)
            for block, row in rows(snapshot, played_blocks(snapshot.connection, batch))
        ]
        yield pl.DataFrame(found, schema=schema_of(model))


def _who(snapshot: Snapshot, session_id: int) -> Json:
    return {name: getattr(snapshot.results[session_id].facts, name) for name in Who.model_fields}


def _choices(_snapshot: Snapshot, blocks: Blocks) -> Iterator[tuple[Any, Json]]:
    for block in blocks:
        used = None if block.played is None else block.played == DEFAULT
        error = block.error and gist(block.error)
        yield block, block._asdict() | {"default_used": used, "error": error}


def _alternatives(snapshot: Snapshot, blocks: Blocks) -> Iterator[tuple[Any, Json]]:
    wanted = schedules.c.session_id.in_({block.session_id for block in blocks})
    query = select(schedules.c.session_id, schedules.c.steps).where(wanted)
    fixed = {row.session_id: row.steps for row in snapshot.connection.execute(query)}
    for block in blocks:
        result, steps = snapshot.results[block.session_id], fixed[block.session_id]
        task = arm_of(snapshot.versions[result.facts.study_version].task, result.arm)
        for at, places in enumerate(block.alternatives):
            contents = {name: [steps[p][name] for p in places] for name in task.remix.columns}
            score = block.scores and block.scores[at]
            yield block, {"alternative": at + 1, "score": score, "contents": to_json(contents)}


def _beliefs(_snapshot: Snapshot, blocks: Blocks) -> Iterator[tuple[Any, Json]]:
    for block in blocks:
        for model, belief in (block.beliefs or {}).items():
            yield block, {"model": model, "belief": belief}
