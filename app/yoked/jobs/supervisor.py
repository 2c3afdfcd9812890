"""Keeps the worker's processes running."""

import multiprocessing
import os
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.process import BaseProcess
from typing import get_args

from yoked.config import Config
from yoked.jobs.processes import run_process
from yoked.operations.worker_status import Role
from yoked.watchdog import watching

# Each job trains on one core. To use more cores, run more workers.
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


@contextmanager
def running_worker(config: Config) -> Iterator[None]:
    """Start the worker, restart whatever exits, and stop it all at the end."""
    for variable in _THREAD_LIMITS:
        os.environ.setdefault(variable, "1")
    spawner = multiprocessing.get_context("spawn")
    processes: dict[Role, BaseProcess] = {}

    def start_missing() -> None:
        for role in get_args(Role):
            if role not in processes or not processes[role].is_alive():
                processes[role] = spawner.Process(target=run_process, args=(config, role))
                processes[role].start()

    try:
        start_missing()
        with watching(start_missing):
            yield
    finally:
        # There is nothing to wind down: a job's work is committed whole or done again.
        for process in processes.values():
            process.kill()
        for process in processes.values():
            process.join()
