"""Lets Postgres, the parser and the writer work at the same time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")


def map_ahead(
    work: Callable[[ItemT], ResultT], items: Iterable[ItemT], *, threads: int, ahead: int = 0
) -> Iterator[ResultT]:
    """In order. Unlike an executor's `map`, it runs only a little ahead, to bound the memory."""
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[ResultT]] = deque()
        try:
            for item in items:
                pending.append(pool.submit(work, item))
                if len(pending) > max(threads, ahead):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
