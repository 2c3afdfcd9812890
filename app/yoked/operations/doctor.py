"""Checks of an installation, each with the way to mend it."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from sqlalchemy import Connection, Engine, func, select, text

from yoked.config import Config
from yoked.db.binaries import find_pg_dump
from yoked.db.engine import server_major_version
from yoked.db.tables.derived import assessments, due, twins
from yoked.errors import YokedError
from yoked.operations.scheduled_backups import scheduled_backups
from yoked.operations.storage import free_bytes, storage_problem
from yoked.operations.worker_status import worker_problem
from yoked.studies.store import unusable_studies


@dataclass(frozen=True)
class Diagnosis:
    verdict: Literal["ok", "warn", "FAIL"]
    message: str


def _database(_config: Config, connection: Connection) -> Diagnosis:
    for setting in ("fsync", "full_page_writes"):
        if connection.scalar(select(func.current_setting(setting))) == "off":
            return Diagnosis("FAIL", f"Postgres has {setting} off, so a crash can lose trials.")
    return Diagnosis("ok", f"Postgres {connection.scalar(text('SHOW server_version'))}, durable.")


def _worker(_config: Config, connection: Connection) -> Diagnosis:
    if problem := worker_problem(connection):
        return Diagnosis("FAIL", problem)
    waiting = connection.scalar(select(func.count(due.c.session_id.distinct())))
    backlog = f"{waiting:,} sessions are" if waiting != 1 else "1 session is"
    return Diagnosis("ok", f"Both processes are running, and {backlog} waiting for twins.")


def _twins(_config: Config, connection: Connection) -> Diagnosis:
    failed = sum(
        connection.execute(select(func.count()).where(table.c.failures > 0)).scalar_one()
        for table in (twins, assessments)
    )
    if failed:
        return Diagnosis("warn", f"{failed} could not be computed. Their session pages say why.")
    return Diagnosis("ok", "None has failed.")


def _tasks(_config: Config, connection: Connection) -> Diagnosis:
    for slug, problem in unusable_studies(connection).items():
        return Diagnosis("FAIL", f"The study {slug} cannot be opened. {problem}")
    return Diagnosis("ok", "Every study's task is installed.")


def _storage(config: Config, connection: Connection) -> Diagnosis:
    if problem := storage_problem(config, connection):
        return Diagnosis("FAIL", problem)
    try:
        config.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=config.data_dir).close()
        if config.erasure_ledger.exists():
            config.erasure_ledger.open("a").close()
    except OSError as error:
        return Diagnosis(
            "FAIL", f"{error.filename}: {error.strerror}. Yoked must be able to write it."
        )
    free = free_bytes(config, connection)
    return Diagnosis("ok", f"The fullest disk has {free / 1e9:.1f} GB free.")


def _backups(config: Config, connection: Connection) -> Diagnosis:
    try:
        find_pg_dump(server_major_version(connection))
    except YokedError as error:
        return Diagnosis("FAIL", str(error))
    if config.backup_dir is None:
        return Diagnosis("warn", "None are scheduled. Set YOKED_BACKUP_DIR for the worker.")
    age = min(scheduled_backups(config.backup_dir).values(), default=timedelta.max)
    if age > timedelta(hours=2 * config.backup_every_hours):
        return Diagnosis("FAIL", f"{config.backup_dir} has no recent one. See the worker's log.")
    return Diagnosis("ok", f"The newest is {age.total_seconds() / 3600:.1f} hours old.")


def _address(config: Config, _connection: Connection) -> Diagnosis:
    if config.public_url.startswith("https://"):
        return Diagnosis("ok", config.public_url)
    return Diagnosis("warn", f"{config.public_url} is not HTTPS. Real studies need it.")


_CHECKS: dict[str, Callable[[Config, Connection], Diagnosis]] = {
    "database": _database,
    "worker": _worker,
    "tasks": _tasks,
    "twins": _twins,
    "storage": _storage,
    "backups": _backups,
    "address": _address,
}


def examine(config: Config, engine: Engine, *, only: str | None = None) -> dict[str, Diagnosis]:
    if only is not None and only not in _CHECKS:
        raise YokedError(f"No check is called {only!r}. Choose from: {', '.join(_CHECKS)}.")
    with engine.connect() as connection:
        return {name: _CHECKS[name](config, connection) for name in ([only] if only else _CHECKS)}
