"""Connections that give an error, and do not wait for ever, when Postgres is frozen.

A time limit on statements would not do: a frozen server enforces none, and an export or a wait for
a lock may rightly take long. So a statement that is slow prompts a new connection instead, and is
given up only if that gets no answer either.
"""

import threading
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from time import monotonic
from typing import Any, Self, TypeVar

import psycopg
from psycopg.errors import ConnectionTimeout
from psycopg.rows import TupleRow

ResultT = TypeVar("ResultT")
Steps = Generator[Any, Any, ResultT]
"""One exchange with the server. While it waits, psycopg resumes it ten times a second."""

SLOW_SECONDS = 3.0
# Long enough for every request that has queued meanwhile to be refused without a wait of its own.
_SILENCE_HOLDS_SECONDS = 3.0


class _Server:
    def __init__(self, address: str) -> None:
        self._address = address
        self._silent_until = 0.0
        self._probe_after = 0.0

    @contextmanager
    def connecting(self) -> Iterator[None]:
        self._refuse_if_silent()
        try:
            yield
        except ConnectionTimeout:
            self._silent_until = monotonic() + _SILENCE_HOLDS_SECONDS
            raise

    def watch(self, steps: Steps[ResultT]) -> Steps[ResultT]:
        slow_at = monotonic() + SLOW_SECONDS
        try:
            awaited = next(steps)
            while True:
                if not (ready := (yield awaited)):
                    self._refuse_if_silent()
                    if monotonic() > max(slow_at, self._probe_after):
                        self._probe_after = float("inf")
                        threading.Thread(target=self._probe, daemon=True).start()
                awaited = steps.send(ready)
        except StopIteration as end:
            result: ResultT = end.value
            return result

    def _probe(self) -> None:
        try:
            # A refusal, such as for too many connections, is an answer too.
            with suppress(psycopg.OperationalError), self.connecting():
                psycopg.connect(self._address).close()
        finally:
            self._probe_after = monotonic() + SLOW_SECONDS

    def _refuse_if_silent(self) -> None:
        if monotonic() < self._silent_until:
            raise ConnectionTimeout("the server has stopped answering")


_server_at = cache(_Server)


class WatchedConnection(psycopg.Connection[TupleRow]):
    _server: _Server

    @classmethod
    def to(cls, address: str) -> Self:
        with _server_at(address).connecting():
            connection = cls.connect(address)
        connection._server = _server_at(address)
        return connection

    def wait(self, gen: Steps[ResultT], *arguments: Any, **options: Any) -> ResultT:
        try:
            return super().wait(self._server.watch(gen), *arguments, **options)
        except ConnectionTimeout:
            self.pgconn.finish()
            raise


class WatchedAsyncConnection(psycopg.AsyncConnection[TupleRow]):
    _server: _Server

    @classmethod
    async def to(cls, address: str, **options: Any) -> Self:
        with _server_at(address).connecting():
            connection = await cls.connect(address, **options)
        connection._server = _server_at(address)
        return connection

    async def wait(self, gen: Steps[ResultT], *arguments: Any, **options: Any) -> ResultT:
        try:
            return await super().wait(self._server.watch(gen), *arguments, **options)
        except ConnectionTimeout:
            self.pgconn.finish()
            raise
