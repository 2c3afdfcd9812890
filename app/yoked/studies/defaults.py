"""A study keeps the defaults that it was made with, when an upgrade moves them."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import to_jsonable_python

from yoked.tasks.former import Formerly
from yoked.tasks.records import Json

Path = tuple[str, ...]
Values = Mapping[Path, Any]
"""Settings as JSON, each by its place among the tables."""


def former_defaults(settings: BaseModel, written: Json) -> Values:
    """Those of a version's stored `settings` that were defaults once, and are no longer."""
    today = values_of(_as_read_today(settings, written))
    declared = list(_declared(settings))
    return {
        path: value
        for path, value in values_of(settings).items()
        if (path, value) in declared or (_leaves_out(written, path) and today.get(path) != value)
    }


def spelt_out(settings: BaseModel, written: Json) -> Json:
    """`written`, with what it takes for today's code to read it as the stored `settings`."""
    filled = filled_in(written, former_defaults(settings, written))
    if _as_read_today(settings, filled) == settings:
        return filled
    # A default has moved inside a list, where it has no path.
    return settings.model_dump(mode="json", exclude_none=True)


def filled_in(written: Json, values: Values) -> Json:
    """`written`, with those of the values that it leaves out."""
    filled = deepcopy(written)
    for path, value in values.items():
        if _leaves_out(written, path):
            table = filled
            for name in path[:-1]:
                table = table.setdefault(name, {})
            table[path[-1]] = deepcopy(value)
    return filled


def values_of(settings: BaseModel) -> Values:
    return dict(_leaves(settings.model_dump(mode="json")))


def _leaves(table: Json, above: Path = ()) -> Iterator[tuple[Path, Any]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _leaves(value, (*above, name))
        else:
            yield (*above, name), value


def _leaves_out(written: Any, path: Path) -> bool:
    if not path or not isinstance(written, dict):
        return False
    return path[0] not in written or _leaves_out(written[path[0]], path[1:])


def _as_read_today(settings: BaseModel, written: Json) -> BaseModel:
    try:
        return settings.model_validate(written)
    except ValidationError:
        # What was written fits only the defaults of its time. These are today's.
        return settings.model_construct()


def _declared(settings: BaseModel, above: Path = ()) -> Iterator[tuple[Path, Any]]:
    for name, field in type(settings).model_fields.items():
        for note in field.metadata:
            if isinstance(note, Formerly):
                yield (*above, name), to_jsonable_python(note.default)
        if isinstance(inner := getattr(settings, name), BaseModel):
            yield from _declared(inner, (*above, name))
