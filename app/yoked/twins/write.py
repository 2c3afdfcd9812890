"""Stores derived rows, unless the session was erased or another worker got further."""

from collections.abc import Sequence

from sqlalchemy import Connection, case, func, select, tuple_
from sqlalchemy.dialects.postgresql import insert

from yoked.db.tables.derived import assessments, twins
from yoked.db.tables.sessions import sessions
from yoked.twins.rows import Row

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
_TRAIN = _new_twin.on_conflict_do_update(
    index_elements=twins.primary_key,
    set_=dict(_new_twin.excluded) | _kept_summary,
    where=twins.c.trials_seen <= _new_twin.excluded.trials_seen,
)


def write_derived(
    connection: Connection, *, assessment_rows: Sequence[Row], twin_rows: Sequence[Row]
) -> None:
    ids = {row["session_id"] for row in (*assessment_rows, *twin_rows)}
    if not ids:
        return
    # This lock waits for an erasure, and makes one wait, but lets uploads through.
    living = select(sessions.c.id).where(sessions.c.id.in_(ids), sessions.c.erased_at.is_(None))
    locked = living.order_by(sessions.c.id).with_for_update(read=True, key_share=True)
    kept = set(connection.scalars(locked))
    for statement, rows in ((_ASSESS, assessment_rows), (_TRAIN, twin_rows)):
        # In one order for all workers, so that they cannot deadlock.
        ordered = sorted(rows, key=lambda row: (row["session_id"], row.get("key")))
        if ordered := [row for row in ordered if row["session_id"] in kept]:
            connection.execute(statement, ordered)
