"""Brings the database's schema up to date."""

from alembic import command
from alembic.config import Config as AlembicConfig
from alembic.script import ScriptDirectory
from alembic.util import CommandError
from sqlalchemy import Connection, Engine

from yoked.db.locks import lock
from yoked.errors import YokedError
from yoked.resources import MIGRATIONS_DIR


def alembic_config(connection: Connection) -> AlembicConfig:
    config = AlembicConfig(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS_DIR).replace("%", "%%"))
    return config


def migrate(engine: Engine) -> None:
    """Safe to call from several processes at once: one migrates while the others wait."""
    with engine.begin() as connection:
        migrate_in_transaction(connection)


def lock_schema(connection: Connection) -> None:
    """Every process migrates as it starts, so none can start while this is held."""
    lock(connection, "migrations")


def migrate_in_transaction(connection: Connection) -> None:
    lock_schema(connection)
    try:
        command.upgrade(alembic_config(connection), "head")
    except CommandError as error:
        raise YokedError(
            f"This database was last used by a newer Yoked ({error}). Install that version."
        ) from error


def known_revisions() -> set[str]:
    return {script.revision for script in ScriptDirectory(MIGRATIONS_DIR).walk_revisions()}
