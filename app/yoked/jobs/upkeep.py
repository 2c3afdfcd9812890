"""The worker's rounds, which make up for any job that was lost."""

import asyncio
import logging
from itertools import count

import procrastinate
from procrastinate.jobs import Status
from sqlalchemy import Engine, exists, select

from yoked.accounts.sent_forms import forget_old_forms
from yoked.analysis.settings import twin_digest
from yoked.comparing.live import wake_followers
from yoked.config import Config
from yoked.datasets.held_uploads import forget_old_uploads
from yoked.datasets.hosted_map import refresh_readings
from yoked.db.queue import BACKGROUND, Lane, wake
from yoked.db.tables.derived import due
from yoked.errors import YokedError
from yoked.jobs.background import waiting_studies
from yoked.operations.scheduled_backups import back_up_if_due
from yoked.operations.worker_status import BEAT, Role
from yoked.recruitment.sona import GRANT_CREDITS, next_credit
from yoked.sessions.balance import time_out_silent
from yoked.sessions.simulated import SIMULATE
from yoked.studies.store import list_studies
from yoked.twins.backlog import mark_overlooked
from yoked.twins.choosing import wake_choosers

HEARTBEAT_SECONDS = 5
STALLED_SECONDS = 30
_ROUND_SECONDS = 5
_ROUNDS_PER_SEARCH = 60
_BACKUP_ROUND_SECONDS = 60
_MOST_ATTEMPTS = 5


async def keep_up(app: procrastinate.App, engine: Engine) -> None:
    seen: dict[int, list[str]] = {}
    for round_number in count():
        await _restart_stalled_jobs(app)
        await asyncio.to_thread(_quick_round, engine)
        if round_number % _ROUNDS_PER_SEARCH == 0:
            seen.clear()
        await asyncio.to_thread(search_for_overlooked, engine, seen)
        await asyncio.sleep(_ROUND_SECONDS)


async def keep_beating(app: procrastinate.App, role: Role) -> None:
    """Not in a thread, since long jobs may hold them all."""
    while True:
        await app.connector.execute_query_async(BEAT, role=role)
        await asyncio.sleep(HEARTBEAT_SECONDS)


async def keep_backups(config: Config, engine: Engine) -> None:
    while True:
        try:
            await asyncio.to_thread(forget_old_uploads, config)
            await asyncio.to_thread(back_up_if_due, config, engine)
        except (YokedError, OSError) as error:
            logging.getLogger(__name__).error("The scheduled backup failed: %s", error)
        await asyncio.sleep(_BACKUP_ROUND_SECONDS)


async def _restart_stalled_jobs(app: procrastinate.App) -> None:
    manager = app.job_manager
    for job in await manager.get_stalled_jobs(seconds_since_heartbeat=STALLED_SECONDS):
        # A simulation would start again from the top, and add more people than were asked for.
        if job.task_name == SIMULATE.name or job.attempts >= _MOST_ATTEMPTS:
            await manager.finish_job(job, Status.FAILED, delete_job=True)
        else:
            await manager.retry_job(job)


def _quick_round(engine: Engine) -> None:
    with engine.begin() as connection:
        for lane in Lane:
            if connection.scalar(select(exists().where(due.c.lane == lane.name))):
                wake(connection, lane.job)
        if next_credit(connection):
            wake(connection, GRANT_CREDITS)
        if waiting_studies(connection):
            wake(connection, BACKGROUND)
        wake_choosers(connection)
        wake_followers(connection)
        time_out_silent(connection)
        forget_old_forms(connection)


def search_for_overlooked(engine: Engine, seen: dict[int, list[str]] | None = None) -> None:
    """In each study whose rules, twins or models' files are not as they were last `seen`."""
    seen = {} if seen is None else seen
    refresh_readings(engine)
    with engine.connect() as connection:
        for study in list_studies(connection):
            task = study.version.task
            recipes = [f"{twin.key} {twin_digest(task, twin)}" for twin in study.version.twins]
            recipes.append(str(task.engine_version))
            if seen.get(study.id) != recipes:
                mark_overlooked(connection, study=study)
                connection.commit()
                seen[study.id] = recipes
