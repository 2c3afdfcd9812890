"""One measured line of the performance table."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from time import perf_counter


@dataclass(frozen=True)
class Figure:
    what: str
    measured: str
    target: str = ""
    met: bool | None = None


def print_table(benchmarks: Iterable[tuple[str, Iterable[Figure]]]) -> None:
    """In Markdown, each line as soon as it is measured."""
    print("| Benchmark | What | Measured | Target |\n|---|---|---|---|")
    for name, figures in benchmarks:
        for figure in figures:
            target = figure.target + (" (**missed**)" if figure.met is False else "")
            print(f"| `{name}` | {figure.what} | {figure.measured} | {target} |", flush=True)


def best_seconds(work: Callable[[], object], *, repeats: int = 3) -> float:
    """The quickest of several runs, which is the one least disturbed by the machine."""
    timings = []
    for _ in range(repeats):
        start = perf_counter()
        work()
        timings.append(perf_counter() - start)
    return min(timings)
