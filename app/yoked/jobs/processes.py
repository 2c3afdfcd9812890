"""The worker's two processes: one for measures, live twins and choices, and one for all else."""

import asyncio
import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import procrastinate

from yoked.config import Config
from yoked.db.engine import open_engine
from yoked.db.queue import Queue
from yoked.jobs.app import create_job_app
from yoked.jobs.upkeep import (
    HEARTBEAT_SECONDS,
    STALLED_SECONDS,
    keep_backups,
    keep_beating,
    keep_up,
)
from yoked.logs import configure_logging
from yoked.operations.worker_status import Role
from yoked.pauses import keep_pauses_short

# On a shared machine, participants come before live twins, and those before all else.
_NICENESS: dict[Role, int] = {"live": 3, "background": 15}
_JOBS_AT_ONCE: dict[Queue, int] = {"errands": 8, "lab": 6, "compute": 2, "choices": 4}
_THREADS = 24


def run_process(config: Config, role: Role) -> None:
    # The supervisor decides when to stop, even if Ctrl-C reaches the whole process group.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    os.nice(_NICENESS[role])
    configure_logging(config.log_level)
    keep_pauses_short()
    asyncio.run(_work(config, role))


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


async def _work(config: Config, role: Role) -> None:
    # More than all the queues can use, so that no job waits for another's thread.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
    engine = open_engine(config)
    app = create_job_app(config, engine)
    async with app.open_async():
        duties = (
            [
                _serve(app, "measures"),
                _serve(app, "live"),
                _serve(app, "lab"),
                _serve(app, "choices"),
            ]
            if role == "live"
            else [
                _serve(app, "compute"),
                _serve(app, "evidence"),
                _serve(app, "errands"),
                keep_up(app, engine),
                keep_backups(config, engine),
            ]
        )
        tasks = [asyncio.create_task(duty) for duty in (*duties, keep_beating(app, role))]
        # Procrastinate returns quietly when the database restarts. The supervisor starts anew.
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        if error := done.pop().exception():
            logging.getLogger(__name__).warning("The %s process stopped: %r", role, error)
        # Without waiting for a thread that is still training: every job can be done again.
        os._exit(1)


def _serve(app: procrastinate.App, queue: Queue) -> Coroutine[Any, Any, None]:
    return app.run_worker_async(
        name=queue,
        queues=[queue],
        concurrency=_JOBS_AT_ONCE.get(queue, 1),
        delete_jobs="always",
        install_signal_handlers=False,
        update_heartbeat_interval=HEARTBEAT_SECONDS,
        stalled_worker_timeout=STALLED_SECONDS,
    )
