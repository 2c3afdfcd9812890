"""Shares work among processes, where threads would mostly wait for the interpreter's lock."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from queue import SimpleQueue
from typing import TypeVar

from yoked.analysis.sandbox import own_process
from yoked.datasets.overlap import map_ahead

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")

MOST_SECONDS = 3600
"""For one piece of work in another process."""
_MOST_WORKERS = 4


def usual_workers() -> int:
    return min(os.cpu_count() or 1, _MOST_WORKERS)


def map_on_cores(
    work: Callable[[ItemT], ResultT], items: Iterable[ItemT], *, workers: int
) -> Iterator[ResultT]:
    """In order. This process is one of the workers, and the others end with the work."""
    if workers == 1:
        yield from map(work, items)
        return
    idle: SimpleQueue[Callable[[ItemT], ResultT]] = SimpleQueue()

    def on_any(item: ItemT) -> ResultT:
        worker = idle.get()
        try:
            return worker(item)
        finally:
            idle.put(worker)

    with ExitStack() as others:
        idle.put(work)
        for _ in range(workers - 1):
            idle.put(others.enter_context(own_process(work, seconds=MOST_SECONDS)))
        yield from map_ahead(on_any, items, threads=workers, ahead=4 * workers)
