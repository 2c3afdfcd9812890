"""Runs a researcher's heavy request where it cannot hold up participants."""

import asyncio
from collections.abc import Callable
from functools import cache
from typing import TypeVar, TypeVarTuple

import anyio
from anyio import CapacityLimiter, to_process
from anyio.lowlevel import RunVar
from starlette.requests import ClientDisconnect, Request

from yoked.pauses import keep_pauses_short
from yoked.priority import lower_priority

ResultT = TypeVar("ResultT")
ArgumentsT = TypeVarTuple("ArgumentsT")

_MOST_CHILDREN = 2
_MOST_LONG_CHILDREN = 4
_limiter = RunVar[CapacityLimiter]("offload limiter")
_long_limiter = RunVar[CapacityLimiter]("limiter of long work")
# Otherwise a large study's results spend more time in collecting garbage than in all else.
_settle = cache(keep_pauses_short)


async def run_in_child_process(
    work: Callable[[*ArgumentsT], ResultT], *arguments: *ArgumentsT
) -> ResultT:
    """In a child process of low priority, which is reused. All that passes must be picklable."""
    limiter = _limiter.get(None) or CapacityLimiter(_MOST_CHILDREN)
    _limiter.set(limiter)
    return await to_process.run_sync(lower_priority_and_call, work, *arguments, limiter=limiter)


async def run_while_wanted(
    request: Request, work: Callable[[*ArgumentsT], None], *arguments: *ArgumentsT
) -> None:
    """The same for work of unknown length. It has children of its own, and ends with the client."""
    with anyio.CancelScope() as scope:

        async def cancel_on_leaving() -> None:
            while (await request.receive())["type"] != "http.disconnect":
                pass
            scope.cancel()

        watcher = asyncio.create_task(cancel_on_leaving())
        limiter = _long_limiter.get(None) or CapacityLimiter(_MOST_LONG_CHILDREN)
        _long_limiter.set(limiter)
        try:
            await to_process.run_sync(
                lower_priority_and_call, work, *arguments, cancellable=True, limiter=limiter
            )
        finally:
            watcher.cancel()
    if scope.cancelled_caught:
        raise ClientDisconnect


def lower_priority_and_call(
    work: Callable[[*ArgumentsT], ResultT], *arguments: *ArgumentsT
) -> ResultT:
    lower_priority()
    _settle()
    return work(*arguments)
