"""Checks a study's `[factors.NAME]` tables, and crosses its task with them."""

import math
from collections.abc import Callable, Iterator, Mapping
from itertools import combinations
from typing import Any

from pydantic import ValidationError

from yoked.errors import FieldError
from yoked.studies.advice import in_plain_words
from yoked.tasks.factors import (
    Factors,
    arms_of,
    combinations_of,
    crossed,
    levels_in_words,
    settings_at,
)
from yoked.tasks.protocol import AnyTask

MOST_FACTORS, MOST_CELLS = 3, 64

Problems = Iterator[tuple[str, str]]


def cross(task: AnyTask, factors: Factors) -> AnyTask:
    """Raises FieldError."""
    for find in (_shape_problems, _settings_problems):
        if factors and (problems := dict(find(task, factors))):
            raise FieldError(problems)
    return crossed(task, factors)


def in_every_arm(task: AnyTask, find: Callable[[AnyTask], Mapping[str, str]]) -> dict[str, str]:
    """A problem that only some arms have names the first of them."""
    found = {name: find(arm) for name, arm in arms_of(task).items()}
    problems: dict[str, str] = {}
    for name, own in found.items():
        for path, problem in own.items():
            shared = all(each.get(path) == problem for each in found.values())
            problems.setdefault(path, problem if shared else f"In {name}: {problem}")
    return problems


def _shape_problems(task: AnyTask, factors: Factors) -> Problems:
    cells = len(task.conditions()) * math.prod(map(len, factors.values()))
    if not task.playable:
        yield "factors", "A study that was read from a table has no settings to vary."
    elif len(factors) > MOST_FACTORS:
        yield "factors", f"A study may have at most {MOST_FACTORS} factors."
    elif cells > MOST_CELLS:
        yield "factors", f"These make {cells:,} cells, and a study may have {MOST_CELLS}."
    if "condition" in factors:
        yield "factors.condition", "That name belongs to the task's own conditions. Choose another."
    for name, levels in factors.items():
        if len(levels) < 2:
            yield f"factors.{name}", "A factor needs at least two levels."
    changed = {name: set(_paths(*levels.values())) for name, levels in factors.items()}
    for one, other in combinations(factors, 2):
        for path in sorted(changed[other]):
            if any(path[: len(own)] == own[: len(path)] for own in changed[one]):
                yield (
                    f"factors.{other}",
                    f"The factor {one} also sets {'.'.join(path)}. Set it in one.",
                )


def _paths(*tables: Mapping[str, Any]) -> Iterator[tuple[str, ...]]:
    for table in tables:
        for name, value in table.items():
            inner = _paths(value) if isinstance(value, dict) else [()]
            yield from ((name, *rest) for rest in inner)


def _settings_problems(task: AnyTask, factors: Factors) -> Problems:
    for levels in combinations_of(factors):
        try:
            own = task.settings_model.model_validate(settings_at(task, factors, levels))
        except LookupError as error:
            yield (
                "factors",
                f"With {levels_in_words(levels)}: nothing in that list is called {error}.",
            )
        except ValidationError as error:
            for path, problem in in_plain_words(error).problems.items():
                setting = path.partition(".")[0]
                blamed = [
                    f"factors.{f}.{at}.{path}"
                    for f, at in levels.items()
                    if setting in factors[f][at]
                ]
                yield (
                    (blamed[0], problem)
                    if blamed
                    else ("factors", f"With {levels_in_words(levels)}: {problem}")
                )
        else:
            if list(type(task)(own).conditions()) != list(task.conditions()):
                yield (
                    "factors",
                    "Factors cross with the conditions, so a level cannot change those.",
                )
