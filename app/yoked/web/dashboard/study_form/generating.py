"""Chooses the part of the form for each field of a model, by its type."""

from dataclasses import replace
from typing import Any, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from yoked.printing import capitalised
from yoked.web.dashboard.labels import label
from yoked.web.dashboard.study_form.fields import (
    Field,
    bare,
    default_of,
    field_of,
    is_choice,
    is_pair,
    item_of,
)
from yoked.web.dashboard.study_form.parts import Part, PartGroup
from yoked.web.dashboard.study_form.rows import Either, KeyedRows, Pair, Rows


def group_of(model: type[BaseModel], path: str = "") -> PartGroup:
    parts = [part_of(name, info) for name, info in model.model_fields.items()]
    return PartGroup(path=path, label="", parts=parts)


def part_of(name: str, info: FieldInfo) -> Part:
    kind, noun = bare(info.annotation), label(name).lower().removesuffix("s")
    about: dict[str, Any] = {
        "path": name,
        "label": label(name),
        "help": info.description or "",
        "default": default_of(info),
    }
    if _is_model(kind):
        return replace(group_of(kind), **about)
    if is_pair(kind):
        return Pair(**about)
    if item := _item(item_of(kind), noun):
        return Rows(item=item, noun=noun, **about)
    if get_origin(kind) is dict:
        keys, entry = map(bare, get_args(kind))
        if _is_model(entry):
            return KeyedRows(
                item=named(noun, group_of(entry, "is"), get_args(keys)), noun=noun, **about
            )
        if is_choice(keys):
            fields = [field_of(key, FieldInfo.from_annotation(entry)) for key in get_args(keys)]
            return PartGroup(parts=fields, **about)
    return field_of(name, info)


def named(noun: str, part: Part, names: tuple[str, ...] = (), *, help: str = "") -> PartGroup:
    """An item of a table. Without `names` to choose from, its name is typed."""
    key = Field(path="name", label=capitalised(noun), control="line", help=help)
    if names:
        key = replace(key, control="choice", options={"": "Choose…"} | _labelled(names))
    return PartGroup(path="", label="", parts=[key, part])


def _item(kind: Any, noun: str) -> PartGroup | None:
    if _is_model(kind):
        return group_of(kind)
    match get_args(kind):
        case (names, model) if is_choice(names) and _is_model(model):
            options = _labelled(get_args(names)) | {"": "Your own"}
            which = Field(path="is", label=capitalised(noun), control="choice", options=options)
            return Either(path="", label="", parts=[which, *group_of(model).parts])
    return None


def _labelled(names: tuple[str, ...]) -> dict[str, str]:
    return {name: label(name) for name in names}


def _is_model(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, BaseModel)
