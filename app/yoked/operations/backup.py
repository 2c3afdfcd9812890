"""Backs the database up to one file, and puts such a file back."""

import os
import subprocess
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from psycopg.conninfo import conninfo_to_dict, make_conninfo
from sqlalchemy import Connection, Engine, inspect, select, text

from yoked.config import Config
from yoked.db.binaries import find_program
from yoked.db.engine import conninfo, server_major_version
from yoked.db.migrate import known_revisions, migrate
from yoked.db.tables.sessions import sessions
from yoked.errors import ConflictError, YokedError
from yoked.sessions.erase import erase_again
from yoked.sessions.erasure_ledger import note_erasures, noted_erasures

UNFINISHED_PREFIX = ".unfinished-"
_EMPTY_THE_DATABASE = "DROP SCHEMA public CASCADE; CREATE SCHEMA public"
_NOTE_THE_RESTORE = "INSERT INTO public.restores DEFAULT VALUES"


def _run(config: Config, engine: Engine, name: str, *arguments: str | Path) -> str:
    with engine.connect() as connection:
        major_version = server_major_version(connection)
    address = conninfo_to_dict(conninfo(config))
    # In the environment, because any user can read a command line.
    password = {"PGPASSWORD": str(address.pop("password"))} if "password" in address else {}
    target = (
        []
        if name == "pg_restore"
        else ["--no-password", f"--dbname={make_conninfo('', **address)}"]
    )
    done = subprocess.run(
        [find_program(name, major_version), *target, *arguments],
        env=os.environ | password,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise YokedError(f"Nothing was changed, because {done.stderr.strip()}")
    return done.stdout


def back_up(config: Config, engine: Engine, file: Path) -> None:
    """One consistent snapshot, readable only by its owner. The file appears whole or not at all."""
    if file.exists():
        raise ConflictError(f"{file} exists already. Choose another name.")
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=UNFINISHED_PREFIX) as folder:
        draft = Path(folder) / file.name
        draft.touch(mode=0o600)
        # Old jobs must not run again, nor ended sign-ins come back.
        skipped = [f"--exclude-table-data={table}" for table in ("procrastinate_*", "sign_ins")]
        _run(config, engine, "pg_dump", "--format=custom", *skipped, "--file", draft)
        draft.rename(file)


@dataclass(frozen=True)
class Restored:
    replaced_data: Path | None
    """A backup of what the database held before, if anything."""
    erased_again: int


def restore(config: Config, engine: Engine, file: Path) -> Restored:
    """Replace everything with the backup, in one transaction."""
    _check_is_ours(config, engine, file)
    with engine.connect() as connection:
        _check_is_idle(connection)
        tables = inspect(connection).get_table_names()
    if tables and sessions.name not in tables:
        raise ConflictError("This database holds another program's tables. Use an empty one.")
    replaced_data = _keep_present_state(config, engine) if tables else None
    config.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=config.data_dir) as folder:
        # Through a file and not a pipe, so that a damaged backup fails before anything is dropped.
        script = Path(folder) / "restore.sql"
        _run(config, engine, "pg_restore", "--no-owner", "--no-privileges", "--file", script, file)
        steps = ("-c", _EMPTY_THE_DATABASE, "-f", script, "-c", _NOTE_THE_RESTORE)
        _run(config, engine, "psql", "-X", "--single-transaction", "-vON_ERROR_STOP=1", *steps)
    engine.dispose()
    migrate(engine)
    with engine.begin() as connection:
        connection.execute(text("ANALYZE"))
        erased_again = erase_again(connection, ledger=config.erasure_ledger)
    return Restored(replaced_data, erased_again)


def _keep_present_state(config: Config, engine: Engine) -> Path:
    with engine.connect() as connection:
        # A web server on another machine may have made erasures that this ledger lacks.
        erased = set(
            connection.scalars(select(sessions.c.uid).where(sessions.c.erased_at.is_not(None)))
        )
    note_erasures(config.erasure_ledger, erased - noted_erasures(config.erasure_ledger))
    name = f"before-restore-{datetime.now(UTC):%Y%m%dT%H%M%S}.dump"
    file = (config.backup_dir or config.data_dir) / name
    back_up(config, engine, file)
    return file


def _check_is_ours(config: Config, engine: Engine, file: Path) -> None:
    wanted = ("--data-only", "--table=alembic_version", "--file=-")
    lines = _run(config, engine, "pg_restore", *wanted, file).splitlines()
    if not known_revisions() & set(lines):
        raise YokedError(f"{file} is not a backup of Yoked, or was made by a newer version.")


def _check_is_idle(connection: Connection) -> None:
    others = text(
        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
        "AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
    )
    if connection.scalar(others):
        raise ConflictError("The database is in use. Stop the web server and the workers first.")
