"""What routes ask for."""

from collections.abc import AsyncIterator, Iterator
from typing import Annotated

from fastapi import Depends, Request
from sqlalchemy import Connection, Engine

from yoked.config import Config
from yoked.studies.store import Study, get_study


async def _config(request: Request) -> Config:
    config: Config = request.app.state.config
    return config


async def _engine(request: Request) -> Engine:
    engine: Engine = request.app.state.engine
    return engine


ServerConfig = Annotated[Config, Depends(_config)]
DatabaseEngine = Annotated[Engine, Depends(_engine)]
"""For a route that streams or waits, and so must not hold one transaction throughout."""


async def _turn(request: Request) -> AsyncIterator[None]:
    """Wait here, and not in a thread, for a connection to be free.

    Otherwise a crowd could fill every thread with requests that wait for a connection, and leave
    none for the requests that hold one.
    """
    async with request.app.state.transactions:
        yield


def _transaction(
    engine: DatabaseEngine, _: Annotated[None, Depends(_turn, scope="function")]
) -> Iterator[Connection]:
    with engine.begin() as connection:
        yield connection


# With this scope the commit comes before the response: acknowledged means committed.
Database = Annotated[Connection, Depends(_transaction, scope="function")]


def _study(slug: str, connection: Database) -> Study:
    return get_study(connection, slug)


StudyInPath = Annotated[Study, Depends(_study)]


def _detached_study(slug: str, engine: DatabaseEngine) -> Study:
    with engine.connect() as connection:
        return get_study(connection, slug)


DetachedStudy = Annotated[Study, Depends(_detached_study)]
"""For a route that waits on something slow, and must not hold a transaction meanwhile."""
