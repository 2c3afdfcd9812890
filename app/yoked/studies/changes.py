"""What differs between two states of a study, setting by setting."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import orjson

from yoked.studies.spec import StudySpec
from yoked.studies.validation import bind_task
from yoked.studies.versions import targets_of
from yoked.tasks.protocol import AnyTask

Outline = dict[str, Any]
"""A study with every default written out, and its questions by key, so that two compare well."""

QUESTION_ORDER = "question_order"
"""The path of a change that only moves questions."""


@dataclass(frozen=True)
class Change:
    path: str
    """Dotted, as in a study file, but with a question's key in place of its position."""
    before: str
    after: str


def outline_of(spec: StudySpec, task: AnyTask | None = None) -> Outline:
    """Give a stored version's own `task`, whose defaults may have moved since."""
    task = task or bind_task(spec)
    return spec.model_dump() | {
        "settings": task.settings.model_dump(mode="json"),
        "targets": targets_of(spec, task),
        "questionnaire": {
            # As pairs, the options are one value in which the order counts.
            question.key: question.model_dump() | {"options": list(question.options.items())}
            for question in spec.questionnaire
        },
    }


def document_of(outline: Outline) -> dict[str, Any]:
    """In the shape of a study file."""
    questions = outline["questionnaire"].values()
    return outline | {"questionnaire": [q | {"options": dict(q["options"])} for q in questions]}


def changes_between(before: Outline, after: Outline) -> list[Change]:
    return [
        Change(path, text_at(before, path), text_at(after, path))
        for path in differing_paths(before, after)
    ]


def differing_paths(before: Outline, after: Outline) -> list[str]:
    paths = list(_differences(before, after, ""))
    old, new = before["questionnaire"], after["questionnaire"]
    moved = [key for key in old if key in new] != [key for key in new if key in old]
    return [*paths, QUESTION_ORDER] if moved else paths


def _differences(before: Any, after: Any, path: str) -> Iterator[str]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            written = f'"{key}"' if "." in str(key) else key
            yield from _differences(
                before.get(key), after.get(key), f"{path}.{written}".lstrip(".")
            )
    elif before != after:
        yield path


def keys_of(path: str) -> list[str]:
    """A key with a dot in it, such as a file's name, is in quotes."""
    return [key.strip('"') for key in re.findall(r'"[^"]*"|[^.]+', path)]


def overlap(one: str, other: str) -> bool:
    """Whether the two paths are equal, or one lies inside the other."""
    return f"{one}.".startswith(f"{other}.") or f"{other}.".startswith(f"{one}.")


def value_at(document: Any, path: str) -> Any:
    if path == QUESTION_ORDER:
        return list(document["questionnaire"])
    for key in keys_of(path):
        document = (document or {}).get(key)
    return document


def set_value(document: dict[str, Any], path: str, value: Any) -> None:
    """None removes the setting."""
    *parents, name = keys_of(path)
    for key in parents:
        if document.get(key) is None:
            if value is None:
                return
            document[key] = {}
        document = document[key]
    if value is None:
        document.pop(name, None)
    else:
        document[name] = value


def text_at(outline: Outline, path: str) -> str:
    """For people to read. Empty if the setting is not there."""
    return _as_text(value_at(outline, path))


def _as_text(value: Any) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case dict():
            texts = {name: _as_text(part) for name, part in value.items()}
            return "\n".join(f"{name}: {text}" for name, text in texts.items() if text)
        case [tuple(), *_]:
            return "\n".join(f"{key} = {words}" for key, words in value)
        case [*items] if any(isinstance(item, dict) for item in items):
            return "\n".join(_as_text(item).replace("\n", "; ") for item in items)
        case [list(), *_]:
            return orjson.dumps(value).decode()
        case [*parts]:
            return ", ".join(map(_as_text, parts))
        case float():
            return str(value).removesuffix(".0")
    return str(value)
