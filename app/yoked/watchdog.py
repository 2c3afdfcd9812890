"""Repeats a check in the background."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def watching(check: Callable[[], None], *, every_seconds: float = 2) -> Iterator[None]:
    stopped = threading.Event()

    def watch() -> None:
        while not stopped.wait(every_seconds):
            try:
                check()
            except Exception:
                logging.getLogger(__name__).exception("A check failed, and will be tried again")

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
