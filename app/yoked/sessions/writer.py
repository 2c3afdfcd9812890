"""The quick way in for trials: requests that arrive together share one statement and one commit.

It handles only the usual case of valid, new trials. Anything else, a failure included, is left to
`record_upload`, in a transaction of its own, so that a bad row cannot fail its neighbours.
"""

import asyncio
import logging
from collections import OrderedDict
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from time import monotonic
from typing import Any

from sqlalchemy import Engine

from yoked.db.engine import WAIT_FOR_THE_DISK
from yoked.db.liveness import WatchedAsyncConnection
from yoked.db.queue import Lane, wake
from yoked.errors import YokedError
from yoked.sessions.append import APPEND_TRIALS, append_parameters
from yoked.sessions.scoring import ScoredTrial, Scorer
from yoked.sessions.tokens import get_by_token

log = logging.getLogger(__name__)

_CACHED_SESSIONS, _CACHED_SECONDS = 10_000, 600
# A commit costs as much as several trials do. So when some uploads have had to share one, the next
# waits for more of them, unless they already come in plenty.
_GATHERING_SECONDS, _PLENTY = 0.01, 20
_SECONDS_BETWEEN_WAKES = 0.05

_Waiting = tuple[list[ScoredTrial], asyncio.Future[bool]]


class TrialWriter:
    def __init__(self, engine: Engine, conninfo: str) -> None:
        self._engine = engine
        self._conninfo = conninfo
        self._connection: WatchedAsyncConnection | None = None
        self._scorers: OrderedDict[str, tuple[Scorer, float]] = OrderedDict()
        """By token, each with when it was last used. The least recent comes first."""
        self._waiting: asyncio.Queue[_Waiting] = asyncio.Queue()
        self._committed = asyncio.Event()
        self._waker = ThreadPoolExecutor(1)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        loops = [asyncio.create_task(self._write()), asyncio.create_task(self._wake_worker())]
        try:
            yield
        finally:
            for loop in loops:
                loop.cancel()
            await asyncio.wait(loops)
            # Cancelling does not stop a thread, which would keep its connection open.
            await asyncio.to_thread(self._waker.shutdown)
            await self._disconnect()

    async def try_append(self, token: str, items: Sequence[Any]) -> bool:
        """True once every item is committed as a new trial."""
        scorer = await self._scorer(token)
        try:
            trials = [scorer.score(item) for item in items]
        except YokedError:
            # It may be from before this visit, whose steps it then lacks.
            self._scorers.pop(token, None)
            return False
        done = asyncio.get_running_loop().create_future()
        self._waiting.put_nowait((trials, done))
        added: bool = await done
        if not added:
            self._scorers.pop(token, None)
        return added

    async def _scorer(self, token: str) -> Scorer:
        if cached := self._scorers.get(token):
            self._scorers[token] = cached[0], monotonic()
            self._scorers.move_to_end(token)
            return cached[0]
        scorer = await asyncio.to_thread(self._load_scorer, token)
        if scorer.steps:
            self._forget_old_scorers()
            self._scorers[token] = scorer, monotonic()
        return scorer

    def _forget_old_scorers(self) -> None:
        while self._scorers and (
            len(self._scorers) >= _CACHED_SESSIONS
            or next(iter(self._scorers.values()))[1] < monotonic() - _CACHED_SECONDS
        ):
            self._scorers.popitem(last=False)

    def _load_scorer(self, token: str) -> Scorer:
        with self._engine.connect() as connection:
            return Scorer.load(connection, get_by_token(connection, token))

    async def _write(self) -> None:
        while True:
            batch = [await self._waiting.get()]
            batch += [self._waiting.get_nowait() for _ in range(self._waiting.qsize())]
            added = await self._commit([trial for trials, _ in batch for trial in trials])
            self._committed.set()
            start = 0
            for trials, done in batch:
                if not done.cancelled():
                    done.set_result(added.issuperset(range(start, start + len(trials))))
                start += len(trials)
            if 2 < len(batch) + self._waiting.qsize() < _PLENTY:
                await asyncio.sleep(_GATHERING_SECONDS)

    async def _commit(self, trials: Sequence[ScoredTrial]) -> set[int]:
        try:
            if self._connection is None:
                self._connection = await WatchedAsyncConnection.to(
                    self._conninfo, autocommit=True, prepare_threshold=0
                )
                await self._connection.execute(WAIT_FOR_THE_DISK)
            cursor = await self._connection.execute(APPEND_TRIALS, append_parameters(trials))
            return set((await cursor.fetchall())[0][0])
        except Exception as error:
            # Whatever went wrong, this loop must live on, or every later upload would hang.
            log.warning("A shared commit failed: %s", type(error).__name__)
            await self._disconnect()
            return set()

    async def _disconnect(self) -> None:
        if self._connection is not None:
            await self._connection.close()
        self._connection = None

    async def _wake_worker(self) -> None:
        """Apart from the commits, so that a busy server queues a few jobs and not thousands."""
        while True:
            await self._committed.wait()
            self._committed.clear()
            await asyncio.wrap_future(self._waker.submit(self._wake))
            await asyncio.sleep(_SECONDS_BETWEEN_WAKES)

    def _wake(self) -> None:
        try:
            with self._engine.begin() as connection:
                wake(connection, Lane.LIVE.job)
        except Exception as error:
            # The worker's own round finds the marks.
            log.warning("The worker could not be woken: %s", type(error).__name__)
