"""Runs a lab's model in a process of its own, within a budget of time and memory.

This guards against accidents: a model that hangs, crashes or leaks harms nothing else. It is no
defence against malice, so the lab's folder must hold only code that the lab trusts.
"""

import atexit
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from tempfile import TemporaryFile
from typing import Any, ParamSpec, TypeVar

import psutil

from yoked.analysis.failures import YOKED_FOLDER, ModelError, as_text, tidied
from yoked.config import process_config
from yoked.models.registry import Source

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_LOOK_SECONDS = 0.05
_IDLE_SECONDS = 120
_START_SECONDS = 120
_STOPS_BEFORE_A_REST, _REST_SECONDS = 3, 240


def contained(
    source: Source,
    work: Callable[Arguments, Result],
    *,
    subject: str = "",
    seconds: float = 0,
    once: bool = False,
) -> Callable[Arguments, Result]:
    """`work`, run wherever that model should be. Whatever goes wrong raises `ModelError`.

    Each `subject`, such as one twin, has a process to itself. It is kept for the next call,
    unless the work is done only `once`. `seconds` adds to the budget.
    The library's models run here, since their cost is known, and checked, beforehand.
    """

    def call(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        if not source.is_ours:
            there = apart((source, subject), work, seconds=seconds, once=once)
            return there(*arguments, **options)
        try:
            return work(*arguments, **options)
        except Exception as error:
            raise ModelError(as_text(error)) from error

    return call


def apart(
    place: Hashable, work: Callable[Arguments, Result], *, seconds: float = 0, once: bool = False
) -> Callable[Arguments, Result]:
    """`work`, run in the process that is kept for that place."""

    def call(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        sandbox = _sandboxes.setdefault(place, _Sandbox())
        result: Result = sandbox.call((work, arguments, options), seconds, once=once)
        return result

    return call


@contextmanager
def own_process(
    work: Callable[Arguments, Result], *, seconds: float = 0
) -> Iterator[Callable[Arguments, Result]]:
    """`work`, run in a process that ends with the block."""
    place = object()
    try:
        yield apart(place, work, seconds=seconds)
    finally:
        if sandbox := _sandboxes.pop(place, None):
            sandbox.close()


@atexit.register
def close_sandboxes() -> None:
    while _sandboxes:
        _sandboxes.popitem()[1].close()


class _StoppedError(ModelError):
    """The process had to be ended, or ended by itself."""


class _Sandbox:
    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._child: _Child | None = None
        self._stops, self._stopped_at, self._reason = 0, 0.0, ""

    def call(self, request: object, seconds: float, *, once: bool) -> Any:
        with self._turn:
            # Otherwise a model that hangs would take its whole budget again for every session.
            resting = time.monotonic() - self._stopped_at < _REST_SECONDS
            if self._stops >= _STOPS_BEFORE_A_REST and resting:
                raise ModelError(f"Not tried, after it was stopped for others:\n{self._reason}")
            try:
                if self._child is None:
                    self._child = _Child()
                    threading.Thread(target=self._close_when_idle, daemon=True).start()
                error, result = self._child.ask(request, seconds)
            except BaseException as stop:
                self.close()
                if isinstance(stop, _StoppedError):
                    self._stops, self._reason = self._stops + 1, str(stop)
                    self._stopped_at = time.monotonic()
                raise
            self._stops = 0
            if once:
                self.close()
        if error:
            raise ModelError(error)
        return result

    def close(self) -> None:
        if child := self._child:
            self._child = None
            child.end()

    def _close_when_idle(self) -> None:
        child = self._child
        while child and self._child is child:
            time.sleep(_IDLE_SECONDS / 4)
            with self._turn:
                if self._child is child and time.monotonic() - child.used_at > _IDLE_SECONDS:
                    self.close()


class _Child:
    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        self._stack = TemporaryFile()  # noqa: SIM115
        files = (theirs.fileno(), self._stack.fileno())
        command = [sys.executable, "-B", "-P", "-m", "yoked.analysis.sandboxed", *map(str, files)]
        with theirs:
            # What a model prints goes to the log, and Ctrl-C is for the parent to act on.
            self._process = psutil.Popen(
                command, pass_fds=files, stdin=subprocess.DEVNULL, stdout=2, start_new_session=True
            )
        self._line, self.used_at = Connection(ours.detach()), time.monotonic()
        self._ready = False

    def ask(self, request: object, seconds: float) -> tuple[str, Any]:
        try:
            if not self._ready:
                self._ready = self._answer(_START_SECONDS)
            seconds += process_config().model_seconds
            self._line.send((seconds, request))
            answer: tuple[str, Any] = self._answer(seconds)
        except (EOFError, OSError, psutil.NoSuchProcess):
            self._kill()
            code = self._process.wait() or 0
            how = signal.strsignal(-code) if code < 0 else f"exit status {code}"
            raise self._stopped(f"The model's process ended ({how}).") from None
        self.used_at = time.monotonic()
        return answer

    def _answer(self, seconds: float) -> Any:
        deadline, most_mb = time.monotonic() + seconds, process_config().model_memory_mb
        while True:
            answered = self._line.poll(_LOOK_SECONDS)
            if self._process.memory_info().rss > most_mb * 2**20:
                broken = f"took more than {most_mb:,} MB of memory (YOKED_MODEL_MEMORY_MB)"
            elif answered:
                return self._line.recv()
            elif time.monotonic() > deadline:
                broken = f"ran for more than {seconds:.3g} s (YOKED_MODEL_SECONDS)"
            else:
                continue
            self._process.send_signal(signal.SIGUSR1)
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                self._process.wait(timeout=1)
            raise self._stopped(f"The model {broken}, and was stopped.")

    def _stopped(self, reason: str) -> _StoppedError:
        """With the lines that it had reached, which the child writes as it goes down."""
        self._stack.seek(0)
        lines = self._stack.read().decode(errors="replace").splitlines()
        frames = [line for line in lines if line.startswith("  File ")]
        ours = (at for at, line in enumerate(frames) if f"{YOKED_FOLDER}models/" in line)
        frames = frames[: next(ours, 0)][::-1]
        heading = ["Traceback (most recent call last):"] if frames else []
        return _StoppedError(tidied("\n".join([*heading, *frames, reason])))

    def _kill(self) -> None:
        with suppress(psutil.NoSuchProcess):
            for process in (*self._process.children(recursive=True), self._process):
                process.kill()

    def end(self) -> None:
        self._kill()
        self._process.wait()
        self._line.close()
        self._stack.close()


_sandboxes: dict[Hashable, _Sandbox] = {}
