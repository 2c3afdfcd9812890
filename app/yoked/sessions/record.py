"""Stores an upload, whatever it holds: new trials, repeats, conflicts, rubbish and events."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import ValidationError
from sqlalchemy import Connection, Table, func, select, update
from sqlalchemy.dialects.postgresql import insert

from yoked.db.queue import Lane, enqueue
from yoked.db.tables.sessions import events, sessions, set_aside, trials
from yoked.errors import ConflictError, FieldError, GoneError, YokedError
from yoked.sessions.append import APPEND_TRIALS, append_parameters
from yoked.sessions.messages import Event, Receipt
from yoked.sessions.scoring import ScoredTrial, Scorer, UnknownChoiceError
from yoked.sessions.store import Session
from yoked.sessions.visits import follow_trials

MAX_SET_ASIDE = 20_000
MAX_EVENTS = 20_000
MAX_LAB_EVENTS = 200_000
"""A lab session logs every display."""
MAX_PAYLOAD_LENGTH = 20_000


@dataclass(frozen=True)
class _Refusal:
    reason: Literal["conflict", "invalid", "late"]
    problem: str
    item: Any
    trial_index: int | None = None


def record_upload(
    connection: Connection,
    *,
    session: Session,
    trial_items: Sequence[Any],
    event_items: Sequence[Any] = (),
) -> Receipt:
    """For a locked session. Every item ends up stored or set aside, so none need be sent again."""
    if session.status == "withdrawn":
        raise GoneError("This session was withdrawn, and its data were erased.")
    if session.status == "screened_out":
        raise ConflictError("This session was screened out, and takes no trials.")
    session = follow_trials(connection, session, trial_items)
    refusals = _store_trials(connection, session, trial_items) if trial_items else []
    # Trials that come before the checks were played on a schedule that a restore has lost.
    starts_again = session.status == "started" and trial_items
    if starts_again or any(refusal.reason == "conflict" for refusal in refusals):
        mine = sessions.c.id == session.id
        connection.execute(update(sessions).where(mine).values(done_twice=True))
    refusals += _store_events(connection, session, event_items)
    _set_aside(connection, session, refusals)
    return Receipt(acknowledged=len(trial_items) + len(event_items), set_aside=len(refusals))


def _store_trials(connection: Connection, session: Session, items: Sequence[Any]) -> list[_Refusal]:
    scorer = Scorer.load(connection, session)
    scored: list[ScoredTrial] = []
    sources, refusals = [], []
    for item in items:
        try:
            scored.append(scorer.score(item))
            sources.append(item)
        except UnknownChoiceError as error:
            # With no index, the trial still counts as missing, and so is played again.
            refusals.append(_Refusal("invalid", str(error), item))
        except YokedError as error:
            refusals.append(_Refusal("invalid", str(error), item, scorer.claimed_index(item)))
    if connection.exec_driver_sql(APPEND_TRIALS, append_parameters(scored)).scalar_one():
        enqueue(connection, Lane.LIVE.job)

    query = select(trials.c.trial_index, trials.c.data).where(
        trials.c.session_id == session.id,
        trials.c.trial_index.in_({trial.trial_index for trial in scored}),
    )
    stored = {row.trial_index: row.data for row in connection.execute(query)}
    for trial, item in zip(scored, sources, strict=True):
        index = trial.trial_index
        if index not in stored:
            refusals.append(
                _Refusal("late", "The session, its visit or its run had ended.", item, index)
            )
        elif not _same_response(session, stored[index], json.loads(trial.data)):
            refusals.append(_Refusal("conflict", "Another answer came first.", item, index))
    return refusals


def _same_response(session: Session, stored: dict[str, Any], sent: dict[str, Any]) -> bool:
    """By the response alone, as a newer server may give a repeat more columns."""
    shared = session.task.response_model.model_fields.keys() & stored.keys()
    return all(stored[name] == sent.get(name) for name in shared)


def _store_events(connection: Connection, session: Session, items: Sequence[Any]) -> list[_Refusal]:
    rows, refusals = [], []
    for item in items:
        try:
            rows.append(Event.model_validate(item).model_dump())
        except ValidationError as error:
            refusals.append(_Refusal("invalid", str(FieldError.from_validation(error)), item))
    _add_rows(
        connection, events, session, rows, limit=MAX_LAB_EVENTS if session.in_lab else MAX_EVENTS
    )
    return refusals


def _set_aside(connection: Connection, session: Session, refusals: Sequence[_Refusal]) -> None:
    rows = []
    for refusal in refusals:
        # As ASCII, which Postgres can hold whatever characters the item had.
        payload = json.dumps(refusal.item, sort_keys=True)
        rows.append(
            {
                "digest": hashlib.sha256(payload.encode()).digest(),
                "trial_index": refusal.trial_index,
                "reason": refusal.reason,
                "problem": json.dumps(refusal.problem[:1_000])[1:-1],
                "payload": payload[:MAX_PAYLOAD_LENGTH],
            }
        )
    _add_rows(connection, set_aside, session, rows, limit=MAX_SET_ASIDE)


def _add_rows(
    connection: Connection,
    table: Table,
    session: Session,
    rows: list[dict[str, Any]],
    *,
    limit: int,
) -> None:
    """The limit is far past real use, and stops one token from filling the disk."""
    held = select(func.count()).where(table.c.session_id == session.id)
    if rows and connection.execute(held).scalar_one() < limit:
        statement = insert(table).values(session_id=session.id).on_conflict_do_nothing()
        connection.execute(statement, rows)
