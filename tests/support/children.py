"""The web app's child processes, kept from one test to the next.

Each app would start its own, and their imports take longer than most tests. Servers that run as
whole processes, and work that can be cancelled, still start theirs in the usual way.
"""

import asyncio
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest
from anyio import to_process

from yoked.sessions.chance import TEST_SEED_VARIABLE
from yoked.web import offload


class KeptChildren:
    def __init__(self):
        self.pool, self.surroundings = None, None

    async def run_sync(self, work, *arguments, limiter, cancellable=False):
        if cancellable:
            return await to_process.run_sync(work, *arguments, limiter=limiter, cancellable=True)
        # A child inherits these as it starts, and they say which tasks and models it can find.
        names = {name for name in os.environ if name.startswith("YOKED_")} - {TEST_SEED_VARIABLE}
        surroundings = ({name: os.environ[name] for name in names}, list(sys.path))
        if surroundings != self.surroundings:
            self.close()
            self.pool = ProcessPoolExecutor(limiter.total_tokens, get_context("spawn"))
            self.surroundings = surroundings
        async with limiter:
            return await asyncio.wrap_future(self.pool.submit(work, *arguments))

    def close(self):
        if self.pool:
            self.pool.shutdown()


@pytest.fixture(scope="session", autouse=True)
def kept_children():
    children = KeptChildren()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(offload, "to_process", children)
        yield
    children.close()
