"""Finds tasks through the `yoked.tasks` entry point."""

import inspect
import logging
from contextlib import suppress
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from yoked.errors import UnavailableError
from yoked.tasks.protocol import AnyTask


@cache
def _entry_points() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group="yoked.tasks")}


def task_names() -> list[str]:
    return sorted(_entry_points())


def task_class(name: str) -> type[AnyTask]:
    if name not in _entry_points():
        installed = ", ".join(task_names())
        raise UnavailableError(f"No task called {name!r} is installed. These are: {installed}.")
    if isinstance(loaded := _load(name), str):
        raise UnavailableError(f"The task {name!r} is installed, but cannot be used: {loaded}")
    return loaded


def task_classes() -> list[type[AnyTask]]:
    """Those that can be played with no upload. One broken plug-in must not stop the server."""
    classes = []
    for name in task_names():
        with suppress(UnavailableError):
            classes.append(task_class(name))
    return [each for each in classes if each.playable and not each.open_ended]


@cache
def _load(name: str) -> type[AnyTask] | str:
    try:
        loaded: type[AnyTask] = _entry_points()[name].load()
    except Exception as error:
        logging.getLogger(__name__).exception("The task %s could not be loaded", name)
        return f"importing it raised {error!r}."
    if inspect.isabstract(loaded):
        return f"it lacks the methods {', '.join(sorted(loaded.__abstractmethods__))}."
    return loaded
