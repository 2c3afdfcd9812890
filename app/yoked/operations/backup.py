"""Backs the database up to one file."""

import fcntl
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from psycopg.conninfo import conninfo_to_dict, make_conninfo
from sqlalchemy import Engine

from yoked.config import Config
from yoked.db.binaries import find_pg_dump
from yoked.db.engine import conninfo, server_major_version
from yoked.errors import ConflictError, YokedError

PASSING_TABLES = ("sign_ins", "sent_forms", "heartbeats")
"""Their rows hold only for the running server, so no backup has them and no restore keeps them."""

# The usual level of compression takes over twice as long, for a file that is a sixth smaller.
_FORMAT = ("--format=custom", "--compress=1")
_UNFINISHED_PREFIX = ".unfinished-"


def back_up(config: Config, engine: Engine, file: Path) -> None:
    """One consistent snapshot, readable only by its owner. The file appears whole or not at all."""
    if file.exists():
        raise ConflictError(f"{file} exists already. Choose another name.")
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    _clear_unfinished(file.parent)
    with (
        tempfile.TemporaryDirectory(dir=file.parent, prefix=_UNFINISHED_PREFIX) as folder,
        _locked(Path(folder)),
    ):
        draft = Path(folder) / file.name
        draft.touch(mode=0o600)
        _dump(config, engine, draft)
        draft.rename(file)


def _dump(config: Config, engine: Engine, file: Path) -> None:
    with engine.connect() as connection:
        program = find_pg_dump(server_major_version(connection))
    address = conninfo_to_dict(conninfo(config))
    # In the environment, because any user can read a command line.
    password = {"PGPASSWORD": str(address.pop("password"))} if "password" in address else {}
    source = ["--no-password", f"--dbname={make_conninfo('', **address)}"]
    # Old jobs must not run again.
    skipped = [f"--exclude-table-data={table}" for table in ("procrastinate_*", *PASSING_TABLES)]
    done = subprocess.run(
        [program, *source, *_FORMAT, *skipped, "--file", file],
        env=os.environ | password,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise YokedError(f"No backup was made, because {done.stderr.strip()}")


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The lock goes with its process, however that ends."""
    handle = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(handle)


def _clear_unfinished(folder: Path) -> None:
    """A killed backup leaves a part of its file, which holds people's data."""
    for draft in folder.glob(f"{_UNFINISHED_PREFIX}*/*"):
        with suppress(OSError), _locked(draft.parent):
            shutil.rmtree(draft.parent)


def clear_leftovers(config: Config) -> None:
    for folder in filter(None, (config.data_dir, config.backup_dir)):
        _clear_unfinished(folder)
    # An interrupted restore of version 0.1.0 left the whole backup here as plain text.
    for script in config.data_dir.glob("tmp*/restore.sql"):
        shutil.rmtree(script.parent, ignore_errors=True)
