"""What the database held before a restore, copied into temporary tables. It may be damaged."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, Table, TableClause, column, exists, select, table, text
from sqlalchemy.exc import DBAPIError

from yoked.db.tables import complete_metadata
from yoked.db.tables.accounts import audit_log
from yoked.db.tables.sessions import sessions
from yoked.db.tables.studies import studies
from yoked.errors import YokedError
from yoked.sessions.erasure_ledger import Erased, note_erasures, noted_erasures

# Any of these tells a row from another that was given the same id in another database.
_BIRTHMARKS = ("uid", "created_at")
# Postgres's codes for bad data, for objects that are missing or in the way, and for corruption.
_SIGNS_OF_DAMAGE = ("22", "23", "427", "428", "42P", "XX")
_REMOVAL_ENTRY = "Removed the recruiter's identifiers"


@contextmanager
def if_readable(connection: Connection) -> Iterator[None]:
    """A block that meets a damaged table, or one of a newer Yoked, is passed over."""
    try:
        with suppress(YokedError), connection.begin_nested():
            yield
    except DBAPIError as error:
        # Another error, such as a full disk, is no reason to give the old data up.
        code = getattr(error.orig, "sqlstate", None) or ""
        if not code.startswith(_SIGNS_OF_DAMAGE):
            raise


@dataclass(frozen=True)
class Replaced:
    copies: dict[Table, TableClause]
    """The tables that could be read, with the columns that both they and today's tables have."""
    last_ids: dict[str, int]
    """By sequence."""

    @property
    def unreadable(self) -> list[str]:
        return [old.name for old in complete_metadata().sorted_tables if old not in self.copies]


def copy_aside(connection: Connection) -> Replaced:
    copies = {}
    for original in complete_metadata().sorted_tables:
        name = f"replaced_{original.name}"
        with if_readable(connection):
            connection.execute(
                text(f"CREATE TEMPORARY TABLE {name} ON COMMIT DROP AS TABLE {original.name}")
            )
            connection.execute(text(f"ANALYZE {name}"))
            present = connection.execute(text(f"TABLE {name} LIMIT 0")).keys()
            shared = (column(c.name, c.type) for c in original.c if c.name in present)
            copies[original] = table(name, *shared)
    used = text(
        "SELECT sequencename, last_value FROM pg_sequences "
        "WHERE schemaname = current_schema() AND last_value IS NOT NULL"
    )
    return Replaced(copies, {row.sequencename: row.last_value for row in connection.execute(used)})


def note_its_erasures(connection: Connection, replaced: Replaced, ledger: Path) -> None:
    """A web server on another machine may have made erasures that this ledger lacks."""
    if (old := replaced.copies.get(sessions)) is None:
        return
    signs: dict[Erased, str] = {"session": "erased_at", "by_researcher": "erased_by_researcher"}
    for what, name in signs.items():
        if name in old.c:
            uids = {uid for uid, sign in connection.execute(select(*old.c["uid", name])) if sign}
            note_erasures(ledger, uids - noted_erasures(ledger, what), what)
    log, old_studies = replaced.copies.get(audit_log), replaced.copies.get(studies)
    if log is None or old_studies is None:
        return
    removed = select(old.c.uid).where(
        old.c.study_id == old_studies.c.id,
        exists().where(
            log.c.study == old_studies.c.slug,
            log.c.action == "erasure",
            log.c.detail.startswith(_REMOVAL_ENTRY),
            log.c.at > old.c.consented_at,
        ),
    )
    with if_readable(connection):
        uids = set(connection.scalars(removed))
        note_erasures(ledger, uids - noted_erasures(ledger, "identity"), "identity")


def continues_the_backup(connection: Connection, replaced: Replaced) -> bool:
    """Whether the replaced database went on from the backup that is now loaded.

    If it is another installation's, or older than the backup, its rows are not the newer ones.
    """
    contradictions = [
        exists().where(old.c.id == loaded.c.id, old.c[mark] != loaded.c[mark])
        for loaded, old in replaced.copies.items()
        for mark in _BIRTHMARKS
        if "id" in old.c and mark in old.c
    ]
    if (old := replaced.copies.get(audit_log)) is not None:
        unknown = select(*audit_log.c["id", "at"]).except_(select(*old.c["id", "at"]))
        contradictions.append(unknown.exists())
    if (old := replaced.copies.get(sessions)) is not None:
        behind = old.c.last_seen_at < sessions.c.last_seen_at
        contradictions.append(exists().where(old.c.id == sessions.c.id, behind))
    return not any(connection.scalar(select(found)) for found in contradictions)


def skip_used_ids(connection: Connection, replaced: Replaced) -> None:
    """So that no id, and so no link to a page, comes to mean something else."""
    move_on = text(
        "SELECT setval(to_regclass(quote_ident(sequencename)), :last) FROM pg_sequences "
        "WHERE schemaname = current_schema() AND sequencename = :name "
        "AND coalesce(last_value, 0) < :last"
    )
    for name, last in replaced.last_ids.items():
        connection.execute(move_on, {"name": name, "last": last})
