"""Makes a large study in seconds, by having Postgres copy the sessions of a small one."""

from collections.abc import Sequence

from sqlalchemy import Connection, Table, func, insert, literal, select, text, true

from yoked.db.tables.derived import assessments, twins
from yoked.db.tables.sessions import events, questionnaires, sessions, trials
from yoked.studies.store import Study

SUMMARIES = (assessments, twins)
"""All that results read."""
EXPORTED = (trials, questionnaires, events, *SUMMARIES)

_IDS_PER_STUDY = 10_000_000


def copy_sessions(
    connection: Connection,
    ids: Sequence[int],
    *,
    into: Study,
    copies: int,
    tables: Sequence[Table] = EXPORTED,
) -> None:
    """Each copy has a name of its own, and its original's rows of `tables`."""
    numbers = func.generate_series(1, copies).table_valued("number").render_derived()
    shift = into.id * _IDS_PER_STUDY + numbers.c.number * (max(ids) + 1)

    def copy_rows(table: Table, key: str, **changes: object) -> None:
        columns = dict(table.c.items()) | {key: table.c[key] + shift} | changes
        rows = select(*columns.values()).join_from(table, numbers, true())  # type: ignore[call-overload]
        ordered = rows.where(table.c[key].in_(ids)).order_by(numbers.c.number, *table.primary_key)
        connection.execute(insert(table).from_select(list(columns), ordered))

    # Checking a million references would take longer than all the rest.
    connection.execute(text("SET LOCAL session_replication_role = replica"))
    copy_rows(
        sessions,
        "id",
        uid=func.gen_random_uuid(),
        study_id=literal(into.id),
        version_id=literal(into.version.id),
        participant=func.concat(sessions.c.participant, "-copy", numbers.c.number),
    )
    for table in tables:
        copy_rows(table, "session_id")
    connection.execute(text("ANALYZE"))
