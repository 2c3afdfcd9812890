"""Turns a model's fields into form controls, and values into text and back."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from yoked.web.dashboard.labels import label

Control = Literal["line", "page", "number", "money", "tick", "ticks", "choice", "options", "json"]

_OPTION_SEPARATOR = " = "


@dataclass(frozen=True, kw_only=True)
class Field:
    """Its value in the form is always one text. Several ticks are one a line."""

    path: str
    label: str
    control: Control
    help: str = ""
    default: Any = None
    required: bool = False
    options: dict[str, str] = field(default_factory=dict)
    """For a choice or ticks: each value's label."""

    def show(self, value: Any) -> str:
        match self.control:
            case _ if value is None:
                return ""
            case "tick":
                return "true" if value else ""
            case "ticks":
                return "\n".join(option for option in self.options if option in value)
            case "options":
                return "\n".join(f"{key}{_OPTION_SEPARATOR}{words}" for key, words in value.items())
            case "json":
                return json.dumps(value)
            case "number":
                return str(value).removesuffix(".0")
        return tidy(str(value))

    def read(self, text: str) -> Any:
        """None leaves the setting to its default. Raises ValueError for what cannot be read."""
        match self.control:
            case "tick":
                return bool(text)
            case "ticks":
                return text.splitlines()
            case _ if not text and self.required:
                raise ValueError("This must be filled in.")
            case _ if not text:
                return None
            case "options":
                return _read_options(text)
            case "number" | "json":
                return _read_json(text, self.control)
        return text


@dataclass(frozen=True, kw_only=True)
class Group:
    path: str
    title: str = ""
    help: str = ""
    fields: list[Field]


def tidy(text: str) -> str:
    """As a browser sends a text back, so that one which nobody touched compares equal."""
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd").strip()


def groups_of(model: type[BaseModel], path: str, title: str = "", help: str = "") -> list[Group]:
    """The model's own fields first, then a group for each model or fixed set of keys inside it."""
    own, nested = [], []
    for name, info in model.model_fields.items():
        kind, inner = _bare(info.annotation), f"{path}.{name}"
        heading = f"{title}: {label(name).lower()}" if title else label(name)
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            nested += groups_of(kind, inner, heading, info.description or "")
        elif get_origin(kind) is dict and get_origin(keys := get_args(kind)[0]) is Literal:
            fields = [
                Field(path=f"{inner}.{key}", label=label(key), control="line")
                for key in get_args(keys)
            ]
            nested.append(
                Group(path=inner, title=heading, help=info.description or "", fields=fields)
            )
        else:
            own.append(field_of(inner, info))
    return [Group(path=path, title=title, help=help, fields=own), *nested]


def field_of(path: str, info: FieldInfo) -> Field:
    kind = _bare(info.annotation)
    control, options = _control(kind)
    default = None if info.is_required() else info.get_default(call_default_factory=True)
    labels = {option: label(option) for option in options}
    return Field(
        path=path,
        label=label(path.rpartition(".")[2]),
        control=control,
        help=info.description or "",
        default=to_jsonable_python(default),
        options={"": "Not set"} | labels if control == "choice" and default is None else labels,
    )


def _control(kind: Any) -> tuple[Control, tuple[str, ...]]:
    origin, arguments = get_origin(kind), get_args(kind)
    if _is_choice(kind):
        return "choice", arguments
    if origin is tuple and arguments[1:] == (...,) and _is_choice(arguments[0]):
        return "ticks", get_args(arguments[0])
    simple: dict[Any, Control] = {
        bool: "tick",
        int: "number",
        float: "number",
        Decimal: "money",
        str: "line",
    }
    return simple.get(origin or kind, "json"), ()


def _is_choice(kind: Any) -> bool:
    return get_origin(kind) is Literal and all(isinstance(each, str) for each in get_args(kind))


def _bare(kind: Any) -> Any:
    """Without its constraints, and without None."""
    if get_origin(kind) is Annotated:
        return _bare(get_args(kind)[0])
    others = [each for each in get_args(kind) if each is not NoneType]
    return _bare(others[0]) if get_origin(kind) in (Union, UnionType) and len(others) == 1 else kind


def _read_json(text: str, control: Control) -> Any:
    try:
        if control == "json":
            return json.loads(text)
        number = float(text)
    except (ValueError, RecursionError):
        shape = "a number, such as 12 or 0.5" if control == "number" else "JSON, like the default"
        raise ValueError(f"Write this as {shape}.") from None
    return int(number) if number.is_integer() else number


def _read_options(text: str) -> dict[str, str]:
    pairs = list(_option_pairs(text))
    if len(dict(pairs)) < len(pairs):
        raise ValueError("Two options have the same stored value. Give each its own.")
    return dict(pairs)


def _option_pairs(text: str) -> Iterator[tuple[str, str]]:
    for line in filter(str.strip, text.splitlines()):
        key, _, words = line.partition(_OPTION_SEPARATOR)
        yield key.strip(), (words or key).strip()
