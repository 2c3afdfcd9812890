"""Shares work among processes, where threads would mostly wait for the interpreter's lock."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from queue import SimpleQueue
from typing import TypeVar

import polars as pl

from yoked.analysis.failures import gist
from yoked.analysis.sandbox import own_process
from yoked.datasets.overlap import map_ahead

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")

MOST_SECONDS = 3600
"""For one piece of work in another process."""
_MOST_WORKERS = 4


def usual_workers() -> int:
    # Unlike `os.cpu_count`, this heeds a container's or a cluster job's share of the machine.
    return min(pl.thread_pool_size(), _MOST_WORKERS)


def map_on_cores(
    work: Callable[[ItemT], ResultT], items: Iterable[ItemT], *, workers: int
) -> Iterator[ResultT]:
    """In order. This process is one of the workers, and the others end with the work.

    Another process can be killed, or be unable to load a lab's task. The rest then take over its
    share, so the results and the errors are always those that one process would give.
    """
    if workers == 1:
        yield from map(work, items)
        return
    idle: SimpleQueue[Callable[[ItemT], ResultT]] = SimpleQueue()

    def on_any(item: ItemT) -> ResultT:
        while (other := idle.get()) is not work:
            try:
                result = other(item)
            except Exception as error:
                logging.getLogger(__name__).warning(
                    "Going on with one process fewer: %s", gist(str(error))
                )
            else:
                idle.put(other)
                return result
        try:
            return work(item)
        finally:
            idle.put(work)

    with ExitStack() as others:
        idle.put(work)
        for _ in range(workers - 1):
            idle.put(others.enter_context(own_process(work, seconds=MOST_SECONDS)))
        yield from map_ahead(on_any, items, threads=workers, ahead=4 * workers)
