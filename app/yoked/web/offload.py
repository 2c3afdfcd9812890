"""Runs a researcher's heavy request where it cannot hold up participants."""

import os
from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

from anyio import CapacityLimiter, to_process
from anyio.lowlevel import RunVar

ResultT = TypeVar("ResultT")
ArgumentsT = TypeVarTuple("ArgumentsT")

_NICENESS = 10
_MOST_CHILDREN = 2
_limiter = RunVar[CapacityLimiter]("offload limiter")


async def run_apart(work: Callable[[*ArgumentsT], ResultT], *arguments: *ArgumentsT) -> ResultT:
    """In a child process of low priority, which is reused. All that passes must be picklable."""
    limiter = _limiter.get(None) or CapacityLimiter(_MOST_CHILDREN)
    _limiter.set(limiter)
    return await to_process.run_sync(lower_priority_and_call, work, *arguments, limiter=limiter)


def lower_priority_and_call(
    work: Callable[[*ArgumentsT], ResultT], *arguments: *ArgumentsT
) -> ResultT:
    os.nice(max(_NICENESS - os.nice(0), 0))
    return work(*arguments)
