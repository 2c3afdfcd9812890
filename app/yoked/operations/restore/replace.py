"""The steps of a restore. They share one transaction, so no state between them is ever seen."""

import time
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

import psycopg
from sqlalchemy import Connection, Engine, delete, insert, inspect, text, update
from sqlalchemy.exc import DBAPIError, IntegrityError

from yoked.config import Config
from yoked.db.migrate import lock_schema, migrate_in_transaction
from yoked.db.tables.accounts import invitations
from yoked.db.tables.operations import restores
from yoked.db.tables.sessions import session_tokens
from yoked.db.tables.studies import studies, study_versions
from yoked.errors import ConflictError, YokedError
from yoked.operations.backup import back_up, clear_leftovers
from yoked.operations.restore import carrying
from yoked.operations.restore.facts import differences, read_facts
from yoked.operations.restore.loading import check_fits, replace_with_backup, time_made
from yoked.operations.restore.replaced import (
    Replaced,
    continues_the_backup,
    copy_aside,
    if_readable,
    note_its_erasures,
    skip_used_ids,
)
from yoked.operations.restore.report import Restored, log_restore
from yoked.operations.scheduled_backups import BEFORE_RESTORE_FORMAT
from yoked.sessions.erase import erase_again

# A connection that has just been closed lingers on the server for a moment.
_LINGERING_SECONDS = 2


def restore(config: Config, engine: Engine, file: Path, *, carry_over: bool = True) -> Restored:
    clear_leftovers(config)
    engine.dispose()
    with engine.begin() as connection, ExitStack() as on_failure:
        _check_is_idle(connection)
        lock_schema(connection)
        try:
            check_fits(connection, file)
            saved = _save_present_state(config, engine, connection)
            if saved:
                on_failure.callback(saved.unlink)
            restored = _replace(config, connection, file, saved=saved, carry_over=carry_over)
        except YokedError as error:
            raise type(error)(f"Nothing was changed. {error}") from error
        except (DBAPIError, psycopg.Error) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            # Only the first line, because the others may quote a participant's data.
            reason = str(cause).partition("\n")[0]
            raise YokedError(f"Nothing was changed. Postgres said: {reason}") from error
        on_failure.pop_all()
    engine.dispose()
    return restored


def _replace(
    config: Config, connection: Connection, file: Path, *, saved: Path | None, carry_over: bool
) -> Restored:
    if saved:
        with if_readable(connection):
            migrate_in_transaction(connection)
    before = read_facts(connection)
    replaced = copy_aside(connection)
    note_its_erasures(connection, replaced, config.erasure_ledger)

    replace_with_backup(connection, file)
    migrate_in_transaction(connection)
    connection.execute(text("ANALYZE"))
    erased_again = erase_again(connection, ledger=config.erasure_ledger)
    in_backup = read_facts(connection)
    carried_over = carry_over and bool(before) and continues_the_backup(connection, replaced)
    skip_used_ids(connection, replaced)
    if carried_over:
        _carry_over(connection, replaced)
        # The replaced database may itself have been behind the ledger.
        erase_again(connection, ledger=config.erasure_ledger)
    else:
        # A link that has since set a password must not set it again.
        connection.execute(delete(invitations))
    kept = differences(in_backup, read_facts(connection), when="in the backup")

    pause = update(studies).where(studies.c.status == "open").values(status="paused")
    paused = sorted(connection.scalars(pause.returning(studies.c.slug)))
    restored = Restored(
        file=file,
        made=time_made(file),
        replaced_data=saved,
        erased_again=erased_again,
        carried_over=carried_over,
        unreadable=replaced.unreadable,
        kept=kept,
        changed=differences(before, read_facts(connection), when="before", brief=True),
        paused=paused,
    )
    connection.execute(insert(restores))
    log_restore(connection, restored)
    return restored


def _carry_over(connection: Connection, replaced: Replaced) -> None:
    try:
        carrying.carry_over(connection, replaced)
    except IntegrityError as error:
        reason = str(error.orig).partition("\n")[0]
        raise ConflictError(
            f"What the database holds cannot be joined with the backup: {reason}. "
            "To give up what is newer than the backup, add --no-carry-over."
        ) from error


def _save_present_state(config: Config, engine: Engine, connection: Connection) -> Path | None:
    tables = set(inspect(connection).get_table_names())
    if not tables:
        return None
    if not tables & {study_versions.name, session_tokens.name}:
        raise ConflictError("This database holds another program's tables. Use an empty one.")
    name = datetime.now(UTC).strftime(BEFORE_RESTORE_FORMAT)
    file = (config.backup_dir or config.data_dir) / name
    try:
        back_up(config, engine, file)
    except YokedError as error:
        raise YokedError(
            f"What the database holds could not be saved first. {error}\n"
            "If the database is damaged, restore into an empty one."
        ) from error
    return file


def _check_is_idle(connection: Connection) -> None:
    others = text(
        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
        "AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
    )
    deadline = time.monotonic() + _LINGERING_SECONDS
    while connection.scalar(others):
        if time.monotonic() > deadline:
            raise ConflictError(
                "The database is in use. Stop the web server and the workers first."
            )
        time.sleep(0.05)
        connection.execute(text("SELECT pg_stat_clear_snapshot()"))
