"""Sends a number of simulated participants through a study."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Literal

import httpx
from sqlalchemy import Engine

from yoked.config import Config
from yoked.sessions.messages import Ticket
from yoked.sessions.simulated import start_requested, start_simulated
from yoked.simulation.bot import TurnedAwayError, post, take_part
from yoked.studies.store import get_study
from yoked.web.app import create_app

_AT_ONCE = 4
_AT_ONCE_WHEN_PACED = 1_000
_TIMEOUT_SECONDS = 60

TicketSource = Callable[[], Awaitable[Ticket]]
Fate = Literal["finished", "dropped out", "turned away"]


def remote_client(url: str) -> httpx.AsyncClient:
    return httpx.AsyncClient(base_url=url, timeout=_TIMEOUT_SECONDS)


@asynccontextmanager
async def own_client(config: Config) -> AsyncIterator[httpx.AsyncClient]:
    """The real API, served inside this process, so that no running server is needed or slowed."""
    app = create_app(config)
    transport = httpx.ASGITransport(app)
    async with (
        app.router.lifespan_context(app),
        httpx.AsyncClient(transport=transport, base_url=config.public_url) as client,
    ):
        yield client


def tickets_from_database(engine: Engine, slug: str, *, queued: bool = False) -> TicketSource:
    start = start_requested if queued else start_simulated

    def issue() -> Ticket:
        with engine.begin() as connection:
            return start(connection, study=get_study(connection, slug))

    return lambda: asyncio.to_thread(issue)


def tickets_from_api(client: httpx.AsyncClient, slug: str, api_token: str) -> TicketSource:
    async def issue() -> Ticket:
        path = f"/api/studies/{slug}/simulated-sessions"
        return Ticket(**await post(client, path, token=api_token))

    return issue


async def simulate(
    client: httpx.AsyncClient,
    tickets: TicketSource,
    *,
    participants: int,
    paced: bool,
    progress: Callable[[int], None] = lambda _participants: None,
) -> Counter[Fate]:
    """Some drop out, as real people do."""
    room = asyncio.Semaphore(_AT_ONCE_WHEN_PACED if paced else _AT_ONCE)

    async def one() -> Fate:
        try:
            async with room:
                finished = await take_part(client, await tickets(), paced=paced)
        except TurnedAwayError:
            return "turned away"
        finally:
            progress(1)
        return "finished" if finished else "dropped out"

    try:
        async with asyncio.TaskGroup() as group:
            runs = [group.create_task(one()) for _ in range(participants)]
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return Counter(run.result() for run in runs)
