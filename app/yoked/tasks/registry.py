"""Finds tasks through the `yoked.tasks` entry point."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points

from yoked.errors import NotFoundError
from yoked.tasks.protocol import AnyTask


@cache
def _entry_points() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group="yoked.tasks")}


def task_names() -> list[str]:
    return sorted(_entry_points())


def task_class(name: str) -> type[AnyTask]:
    if name not in _entry_points():
        raise NotFoundError(f"No task is called {name!r}. Installed: {', '.join(task_names())}.")
    loaded: type[AnyTask] = _entry_points()[name].load()
    return loaded


def task_classes() -> list[type[AnyTask]]:
    return [task_class(name) for name in task_names()]
