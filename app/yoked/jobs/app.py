"""Every job that the worker knows."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import procrastinate
from sqlalchemy import Engine

from yoked.comparing.live import advance_evidence, wake_followers
from yoked.config import Config
from yoked.db.engine import conninfo
from yoked.db.queue import BACKGROUND, CHOOSE, FOLLOW_LAB, FOLLOW_LIBRARY, Job, Lane, is_wanted
from yoked.errors import YokedError
from yoked.jobs.background import Background
from yoked.recruitment.sona import GRANT_CREDITS, grant_due_credits
from yoked.sessions.simulated import SIMULATE
from yoked.twins.advance import advance_lane
from yoked.twins.choosing import make_choice, wake_choosers
from yoked.twins.derive import RecentTrials

# Without a pause, a steady trickle of trials would keep a whole core busy with tiny batches.
_SECONDS_BETWEEN_BATCHES = 0.05
# A batch costs as much as fifty trials of live twins do, so a crowd gets fewer and larger ones.
_CYCLE_SECONDS_PER_SESSION, _LONGEST_CYCLE_SECONDS = 0.002, 0.25


def _advance(engine: Engine, lane: Lane, recent: RecentTrials | None) -> None:
    began = time.monotonic()
    while done := advance_lane(engine, lane, recent):
        if lane is Lane.LIVE:
            with engine.begin() as connection:
                wake_choosers(connection)
                wake_followers(connection)
        cycle = min(done * _CYCLE_SECONDS_PER_SESSION, _LONGEST_CYCLE_SECONDS)
        time.sleep(max(began + cycle - time.monotonic(), _SECONDS_BETWEEN_BATCHES))
        began = time.monotonic()


def _choose(engine: Engine, recent: RecentTrials) -> None:
    while make_choice(engine, recent):
        pass


def _follow(engine: Engine, recent: RecentTrials, *, lab: bool) -> None:
    while done := advance_evidence(engine, recent, lab=lab):
        time.sleep(_SECONDS_BETWEEN_BATCHES / done)


async def _simulate(
    config: Config, engine: Engine, *, slug: str, participants: int, paced: bool
) -> None:
    # Loads the whole web server, which most workers never need.
    from yoked.simulation.crowd import own_client, simulate, tickets_from_database

    async with own_client(config) as client:
        tickets = tickets_from_database(engine, slug, queued=True)
        try:
            await simulate(client, tickets, participants=participants, paced=paced)
        except YokedError:
            # Deleting the sessions fails those under way, which is no fault.
            with engine.connect() as connection:
                if is_wanted(connection, SIMULATE, slug=slug):
                    raise


def _handlers(config: Config, engine: Engine) -> dict[Job, Callable[..., Any]]:
    """A handler takes the job's arguments by keyword. One that is not async runs in a thread."""
    return {
        Lane.MEASURES.job: partial(_advance, engine, Lane.MEASURES, None),
        Lane.LIVE.job: partial(_advance, engine, Lane.LIVE, RecentTrials()),
        Lane.LAB.job: partial(_advance, engine, Lane.LAB, RecentTrials()),
        CHOOSE: partial(_choose, engine, RecentTrials()),
        FOLLOW_LIBRARY: partial(_follow, engine, RecentTrials(), lab=False),
        FOLLOW_LAB: partial(_follow, engine, RecentTrials(), lab=True),
        BACKGROUND: Background(engine).work,
        GRANT_CREDITS: partial(grant_due_credits, engine),
        SIMULATE: partial(_simulate, config, engine),
    }


def create_job_app(config: Config, engine: Engine) -> procrastinate.App:
    connector = procrastinate.PsycopgConnector(conninfo=conninfo(config), min_size=1, max_size=3)
    app = procrastinate.App(connector=connector)
    for job, handler in _handlers(config, engine).items():
        app.task(name=job.name, queue=job.queue)(_as_function(handler))
    return app


def _as_function(handler: Callable[..., Any]) -> Callable[..., Any]:
    """Procrastinate wants a function with a name, which a partial is not."""

    async def run(**arguments: Any) -> None:
        if asyncio.iscoroutinefunction(handler):
            await handler(**arguments)
        else:
            await asyncio.to_thread(handler, **arguments)

    return run
