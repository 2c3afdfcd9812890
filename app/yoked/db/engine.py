"""Connections to Postgres."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import orjson
import psycopg
from sqlalchemy import (
    ARRAY,
    JSON,
    BigInteger,
    ColumnElement,
    Connection,
    Engine,
    Text,
    cast,
    create_engine,
    func,
    literal,
    text,
)

from yoked.config import Config
from yoked.db.liveness import WatchedConnection
from yoked.errors import YokedError

POOL_SIZE = 8
# For a machine that has gone. `WatchedConnection` is for a Postgres that is there, but frozen.
CONNECT_OPTIONS = {"connect_timeout": 10, "keepalives_idle": 30, "tcp_user_timeout": 60_000}
# A lab's Postgres may be set, now or later, to acknowledge a commit that it has not yet written.
WAIT_FOR_THE_DISK = """SELECT set_config('synchronous_commit',
coalesce(nullif(current_setting('synchronous_commit'), 'off'), 'on'), false)"""


def conninfo(config: Config) -> str:
    """The database's address as libpq reads it."""
    if config.database_url is None:
        raise YokedError("No database is configured. Set YOKED_DATABASE_URL.")
    url = config.database_url.get_secret_value().replace("postgresql+psycopg:", "postgresql:", 1)
    password_file = config.database_password_file
    password = password_file.read_text().strip() if password_file else None
    try:
        return psycopg.conninfo.make_conninfo(url, password=password, **CONNECT_OPTIONS)
    except psycopg.ProgrammingError:
        # libpq's own message would repeat the password.
        raise YokedError(
            "YOKED_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/DATABASE."
        ) from None


def to_json(value: object) -> str:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def readable(document: ColumnElement[Any]) -> ColumnElement[Any]:
    """Postgres reads no field of a JSON document that holds a NUL, so this makes each a space."""
    return cast(func.replace(cast(document, Text), r"\u0000", r"\u0020"), JSON)


def among(column: ColumnElement[int], ids: Iterable[int]) -> ColumnElement[bool]:
    """Unlike `in_`, it makes the same statement however many there are, which is parsed once."""
    return column == func.any(literal(list(ids), ARRAY(BigInteger)))


def _connect(address: str) -> psycopg.Connection:
    connection = WatchedConnection.to(address)
    # Postgres overrates our subqueries, and would spend longer compiling them than running them.
    connection.execute("SET jit = off")
    connection.execute(WAIT_FOR_THE_DISK)
    connection.commit()
    return connection


def open_engine(config: Config) -> Engine:
    return create_engine(
        "postgresql+psycopg://",
        creator=partial(_connect, conninfo(config)),
        json_serializer=to_json,
        pool_size=POOL_SIZE,
        max_overflow=POOL_SIZE,
        pool_pre_ping=True,
        # Errors are logged, and their parameters may be participants' data.
        hide_parameters=True,
    )


@contextmanager
def temporary_engine(config: Config) -> Iterator[Engine]:
    """For a command, or for work in a child process, to which no engine can be passed."""
    engine = open_engine(config)
    try:
        yield engine
    finally:
        engine.dispose()


def server_major_version(connection: Connection) -> int:
    return int(connection.execute(text("SHOW server_version_num")).scalar_one()) // 10_000
