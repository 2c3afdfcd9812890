"""The database of a command."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from pydantic import ValidationError
from sqlalchemy import Engine
from sqlalchemy.exc import DBAPIError

from yoked.config import Config
from yoked.db.cluster import Cluster
from yoked.db.engine import temporary_engine
from yoked.db.migrate import migrate
from yoked.errors import FieldError, YokedError
from yoked.logs import configure_logging
from yoked.operations.address import stored_address
from yoked.operations.storage import NOT_ANSWERING, explain_outage
from yoked.watchdog import watching


@dataclass(frozen=True)
class Database:
    config: Config
    """Its `database_url` is always set."""
    engine: Engine


def read_config() -> Config:
    """Unless told another, a command has the same address as the server."""
    try:
        config = Config()
        if "public_url" not in config.model_fields_set and (address := stored_address(config)):
            return Config(public_url=address)
        return config
    except ValidationError as error:
        problems = FieldError.from_validation(error).problems.items()
        raise FieldError({f"YOKED_{name.upper()}": text for name, text in problems}) from None


@contextmanager
def open_database(*, migrated: bool = True) -> Iterator[Database]:
    """The configured Postgres, or else the private cluster."""
    config = read_config()
    configure_logging(config.log_level)
    with ExitStack() as stack:
        if config.database_url is None:
            cluster = Cluster(config.data_dir)
            stack.enter_context(cluster.in_use())
            stack.enter_context(watching(cluster.ensure_running, every_seconds=5))
            config = config.with_database(cluster.url())
        engine = stack.enter_context(temporary_engine(config))
        try:
            if migrated:
                migrate(engine)
            yield Database(config, engine)
        except DBAPIError as error:
            cause = explain_outage(config, error)
            if cause is None:
                raise
            if cause != NOT_ANSWERING:
                raise YokedError(cause) from error
            raise YokedError(
                f"Postgres did not answer: {error.orig}\n"
                "Check that it is running, and that YOKED_DATABASE_URL is right."
            ) from error
