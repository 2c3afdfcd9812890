"""Stores derived rows, unless the session was erased or another worker got further."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, case, func, tuple_
from sqlalchemy.dialects.postgresql import insert

from yoked.db.tables.derived import assessments, twins
from yoked.sessions.store import lock_living
from yoked.tasks.records import Person, TwinRecord
from yoked.twins.backlog import Backlog, Wanted

Row = dict[str, Any]

PACKED_ANSWERS = twins.c["answer_columns", "answers", "later_answers"]
"""What `unpack_answers` takes."""

_STORED_TYPE = np.dtype("<f8")
_TRIALS_PER_REWRITE = 32

_new_assessment = insert(assessments).values(summarised_at=func.clock_timestamp())
_ASSESS = _new_assessment.on_conflict_do_update(
    index_elements=assessments.primary_key,
    set_=dict(_new_assessment.excluded),
    where=tuple_(assessments.c.trials_seen, assessments.c.final)
    <= tuple_(_new_assessment.excluded.trials_seen, _new_assessment.excluded.final),
)

_new_twin = insert(twins).values(
    trained_at=func.clock_timestamp(), summarised_at=func.clock_timestamp()
)
# Between the ends of phases only the answers change.
_kept_summary = {
    name: case(
        (_new_twin.excluded.measures.is_(None), twins.c[name]), else_=_new_twin.excluded[name]
    )
    for name in ("measures", "detail", "summarised_at")
}
# Postgres writes a long value anew unless it is given the very one that it has.
_kept_answers = case(
    (twins.c.answers == _new_twin.excluded.answers, twins.c.answers),
    else_=_new_twin.excluded.answers,
)
_TRAIN = _new_twin.on_conflict_do_update(
    index_elements=twins.primary_key,
    set_=dict(_new_twin.excluded) | _kept_summary | {"answers": _kept_answers},
    where=(twins.c.trials_seen <= _new_twin.excluded.trials_seen)
    | (twins.c.digest != _new_twin.excluded.digest),
)


def assessment_row(backlog: Backlog, person: Person) -> Row:
    return {
        "session_id": backlog.session_id,
        "trials_seen": backlog.task.whole_phase_trials(backlog.logged),
        "final": backlog.finished,
        "engine_version": backlog.task.engine_version,
        "failures": backlog.assessment.failures + 1 if person.error else 0,
        "error": person.error,
        "exclusion_reason": person.exclusion,
        "flags": list(map(asdict, person.flags)),
        "measures": dict(person.summary.measures),
        "detail": person.summary.detail,
    }


def twin_row(backlog: Backlog, wanted: Wanted, record: TwinRecord) -> Row:
    summarised = record.error or backlog.needs_summary(wanted)
    seen = record.trials_seen
    cut = max(backlog.task.whole_phase_trials(seen), seen - seen % _TRIALS_PER_REWRITE)
    answers = np.array(list(record.answers.values()), _STORED_TYPE, ndmin=2)
    return {
        "session_id": backlog.session_id,
        "key": wanted.twin.key,
        "digest": wanted.digest,
        "failures": backlog.stored(wanted).failures + 1 if record.error else 0,
        "answer_columns": list(record.answers),
        "answers": answers[:, :cut].tobytes(),
        "later_answers": answers[:, cut:].tobytes(),
        "measures": dict(record.summary.measures) if summarised else None,
        "detail": record.summary.detail if summarised else None,
        **{
            n: getattr(record, n) for n in ("trials_seen", "diverged", "error", "seconds_per_trial")
        },
    }


def unpack_answers(
    columns: Sequence[str], answers: bytes, later_answers: bytes
) -> dict[str, NDArray[np.float64]]:
    def unpack(packed: bytes) -> NDArray[np.float64]:
        return np.frombuffer(packed, _STORED_TYPE).reshape(len(columns), -1)

    if not columns:
        return {}
    values = unpack(answers)
    if later_answers:
        values = np.hstack([values, unpack(later_answers)])
    return dict(zip(columns, values, strict=True))


def write_derived(
    connection: Connection, *, assessment_rows: Sequence[Row], twin_rows: Sequence[Row]
) -> None:
    ids = {row["session_id"] for row in (*assessment_rows, *twin_rows)}
    if not ids:
        return
    kept = set(lock_living(connection, ids))
    for statement, rows in ((_ASSESS, assessment_rows), (_TRAIN, twin_rows)):
        # In one order for all workers, so that they cannot deadlock.
        ordered = sorted(rows, key=lambda row: (row["session_id"], row.get("key")))
        if ordered := [row for row in ordered if row["session_id"] in kept]:
            connection.execute(statement, ordered)
