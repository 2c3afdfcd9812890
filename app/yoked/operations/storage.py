"""Whether trials can be stored, and the cause when they cannot.

Anyone may read these messages, so they name no path.
"""

import errno
import os
import shutil
import tempfile
from pathlib import Path

import psycopg
import sqlalchemy.exc
from sqlalchemy import Connection, text

from yoked.config import Config
from yoked.db.cluster import FULL_BELOW_BYTES

LOW_BELOW_BYTES = 10**9

NOT_ANSWERING = "The database is not answering. Try again in a moment."
DISK_FULL = "The server's disk is full, so nothing can be saved until room is made on it."
DATABASE_DISK_FULL = "The database's disk is full, so nothing can be saved until room is made."
READ_ONLY = (
    "The database is read-only, so nothing can be saved. A managed Postgres becomes so when its "
    "disk is nearly full."
)

_TRY_WRITING = (
    "SET LOCAL lock_timeout = '10s'",
    "INSERT INTO trials SELECT * FROM trials WHERE false",
    # These rows overflow into a new file of about 1 MB. A small write could still find room in a
    # page that Postgres has already, and so would pass on a full disk.
    "SET LOCAL work_mem = '64kB'",
    "SELECT count(*) FROM unnest(array_fill(repeat('x', 1000), ARRAY[1000]))",
)
_FOLDER_IF_ON_THIS_MACHINE = text(
    "SELECT setting FROM pg_settings WHERE name = 'data_directory' "
    "AND inet_server_addr() IS NOT DISTINCT FROM inet_client_addr()"
)


def _least_free(*folders: Path | str | None) -> float:
    reachable = (folder for folder in folders if folder and os.access(folder, os.F_OK))
    return min((shutil.disk_usage(folder).free for folder in reachable), default=float("inf"))


def _free_for_data(config: Config) -> float:
    return _least_free(config.data_dir, config.data_dir / "postgres")


def free_bytes(config: Config, connection: Connection) -> float:
    """On the fullest of this machine's disks that Yoked or its Postgres writes to."""
    postgres = connection.scalar(_FOLDER_IF_ON_THIS_MACHINE)
    others = _least_free(postgres, config.backup_dir, tempfile.gettempdir())
    return min(_free_for_data(config), others)


def explain_outage(config: Config, error: BaseException) -> str | None:
    """None for an error that is no outage."""
    cause = error.orig if isinstance(error, sqlalchemy.exc.DBAPIError) else error
    if isinstance(cause, OSError):
        return DISK_FULL if cause.errno in (errno.ENOSPC, errno.EDQUOT) else None
    if isinstance(cause, psycopg.errors.DiskFull):
        return DATABASE_DISK_FULL
    if isinstance(cause, psycopg.errors.ReadOnlySqlTransaction):
        return READ_ONLY
    if isinstance(cause, psycopg.OperationalError | sqlalchemy.exc.TimeoutError):
        # A Postgres that cannot write its log stops, and then cannot say why.
        return DISK_FULL if _free_for_data(config) < FULL_BELOW_BYTES else NOT_ANSWERING
    return None


def storage_failure(config: Config, connection: Connection) -> str | None:
    """Why trials or erasures cannot be stored now, or None."""
    if _free_for_data(config) < FULL_BELOW_BYTES:
        return DISK_FULL
    try:
        with connection.begin_nested() as trial_run:
            for statement in _TRY_WRITING:
                connection.execute(text(statement))
            trial_run.rollback()
    except sqlalchemy.exc.DBAPIError as error:
        if cause := explain_outage(config, error):
            return cause
        raise
    return None


def storage_problem(config: Config, connection: Connection) -> str | None:
    """The failure, or else a warning that one is near, or None."""
    if failure := storage_failure(config, connection):
        return failure
    if (free := free_bytes(config, connection)) < LOW_BELOW_BYTES:
        return (
            f"A disk of the server is nearly full: {free / 1e6:,.0f} MB are free. Make room now, "
            "because trials cannot be saved on a full disk."
        )
    return None
