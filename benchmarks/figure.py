"""One measured line of the performance table."""

from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter


@dataclass(frozen=True)
class Figure:
    what: str
    measured: str
    target: str = ""
    met: bool | None = None


def best_seconds(work: Callable[[], object], *, repeats: int = 3) -> float:
    """The quickest of several runs, which is the one least disturbed by the machine."""
    timings = []
    for _ in range(repeats):
        start = perf_counter()
        work()
        timings.append(perf_counter() - start)
    return min(timings)
