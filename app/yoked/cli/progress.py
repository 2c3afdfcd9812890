"""Progress bars for long work. They are drawn on stderr, and only on a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress, TaskID


@contextmanager
def _bar(description: str, total: float | None) -> Iterator[tuple[Progress, TaskID]]:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        yield progress, progress.add_task(description, total=total)


@contextmanager
def progress_bar(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Gives a function that takes how much more is done."""
    with _bar(description, total) as (progress, bar):
        yield lambda amount: progress.advance(bar, amount)


@contextmanager
def progress_gauge(description: str, total: float) -> Iterator[Callable[[float], None]]:
    """Gives a function that takes how much is done in all."""
    with _bar(description, total) as (progress, bar):
        yield lambda done: progress.update(bar, completed=done)
