"""A single control, which turns its value into text and back."""

import json
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import tomli_w
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from yoked.web.dashboard.labels import label
from yoked.web.dashboard.study_form.parts import MISSING, Part, Reading, Values

Control = Literal[
    "line",
    "lines",
    "page",
    "number",
    "money",
    "tick",
    "ticks",
    "choice",
    "options",
    "pairs",
    "values",
    "json",
]

_OPTION_SEPARATOR = " = "


@dataclass(frozen=True, kw_only=True)
class Field(Part):
    """Its value in the form is always one text. Several ticks are one a line."""

    kind = "field"

    control: Control
    required: bool = False
    options: dict[str, str] = field(default_factory=dict)
    """For a choice or ticks: each value's label."""

    def show(self, value: Any) -> str:
        match self.control:
            case _ if value is None:
                return ""
            case "tick":
                return "true" if value else ""
            case "ticks" | "lines":
                return "\n".join(value)
            case "pairs":
                return "; ".join(", ".join(map(str, pair)) for pair in value)
            case "options":
                return "\n".join(f"{key}{_OPTION_SEPARATOR}{words}" for key, words in value.items())
            case "values":
                return tomli_w.dumps(value).strip()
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
                raise ValueError(MISSING)
            case _ if not text:
                return None
            case "lines":
                return [line.strip() for line in text.splitlines() if line.strip()]
            case "options":
                return _read_options(text)
            case "pairs":
                return _read_pairs(text)
            case "values":
                return _read_values(text)
            case "number" | "json":
                return _read_json(text, self.control)
        return text

    def ticks(self, text: str) -> list[str]:
        """The options, placed so that a browser sends the ticked ones back in their own order."""
        ticked = [option for option in dict.fromkeys(text.splitlines()) if option in self.options]
        in_turn = iter(ticked)
        return [next(in_turn) if option in ticked else option for option in self.options]

    def is_default(self, values: Values) -> bool:
        text = values.get(self.path, "")
        return text == self.show(self.default) or not (text or self.control in ("tick", "ticks"))

    def fill(self, values: dict[str, str], value: Any, stored: Values) -> None:
        values[self.path] = self.show(value)

    def changed(self, reading: Reading, before: Any, place: str) -> Any:
        return self.typed(reading, before) if reading.touched(self.path) else before

    def typed(self, reading: Reading, otherwise: Any = None) -> Any:
        """If the text cannot be read, this notes why and gives `otherwise`."""
        try:
            return self.read(reading.values.get(self.path, ""))
        except ValueError as error:
            reading.unreadable[self.path] = str(error)
            return otherwise


def tidy(text: str) -> str:
    """As a browser sends a text back, so that one which nobody touched compares equal."""
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd").strip()


def field_of(path: str, info: FieldInfo) -> Field:
    kind = bare(info.annotation)
    control, options = _control(kind)
    default = default_of(info)
    labels = {option: label(option) for option in options}
    return Field(
        path=path,
        label=label(path.rpartition(".")[2]),
        control=control,
        help=info.description or "",
        default=default,
        options={"": "Not set"} | labels if control == "choice" and default is None else labels,
    )


def default_of(info: FieldInfo) -> Any:
    default = None if info.is_required() else info.get_default(call_default_factory=True)
    return to_jsonable_python(default)


def _control(kind: Any) -> tuple[Control, tuple[str, ...]]:
    origin, arguments = get_origin(kind), get_args(kind)
    if is_choice(kind):
        return "choice", arguments
    if is_choice(item_of(kind)):
        return "ticks", get_args(item_of(kind))
    if item_of(kind) is str:
        return "lines", ()
    if is_pair(item_of(kind)):
        return "pairs", ()
    if origin is dict and {*get_args(arguments[1])} == {bool, int, float, str}:
        return "values", ()
    simple: dict[Any, Control] = {
        bool: "tick",
        int: "number",
        float: "number",
        Decimal: "money",
        str: "line",
    }
    return simple.get(origin or kind, "json"), ()


def is_choice(kind: Any) -> bool:
    return get_origin(kind) is Literal and all(isinstance(each, str) for each in get_args(kind))


def is_pair(kind: Any) -> bool:
    """Of numbers."""
    numbers = [bare(each) in (int, float) for each in get_args(kind)]
    return get_origin(kind) is tuple and numbers == [True, True]


def item_of(kind: Any) -> Any:
    """The type of a list's items. None for what is no list."""
    origin, arguments = get_origin(kind), get_args(kind)
    is_list = (origin is list and arguments) or (origin is tuple and arguments[1:] == (...,))
    return bare(arguments[0]) if is_list else None


def bare(kind: Any) -> Any:
    """Without its constraints, and without None."""
    if get_origin(kind) is Annotated:
        return bare(get_args(kind)[0])
    others = [each for each in get_args(kind) if each is not NoneType]
    return bare(others[0]) if get_origin(kind) in (Union, UnionType) and len(others) == 1 else kind


def _read_json(text: str, control: Control) -> Any:
    try:
        if control == "json":
            return json.loads(text)
        number = float(text)
    except (ValueError, RecursionError):
        shape = "a number, such as 12 or 0.5" if control == "number" else "JSON, like the default"
        raise ValueError(f"Write this as {shape}.") from None
    return int(number) if number.is_integer() else number


def _read_values(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        raise ValueError('Write one a line, such as memory = 24 or rule = "worst".') from None


def _read_pairs(text: str) -> list[list[Any]]:
    advice = "Write pairs of numbers, such as 10, 20; 30, 40."
    pairs = [re.findall(r"[^\s,()\[\]]+", pair) for pair in re.split(r"[;\n)\]]", text)]
    if any(len(pair) not in (0, 2) for pair in pairs):
        raise ValueError(advice)
    try:
        return [[_read_json(number, "number") for number in pair] for pair in pairs if pair]
    except ValueError:
        raise ValueError(advice) from None


def _read_options(text: str) -> dict[str, str]:
    pairs = list(_option_pairs(text))
    if len(dict(pairs)) < len(pairs):
        raise ValueError("Two options have the same stored value. Give each its own.")
    return dict(pairs)


def _option_pairs(text: str) -> Iterator[tuple[str, str]]:
    for line in filter(str.strip, text.splitlines()):
        key, _, words = line.partition(_OPTION_SEPARATOR)
        yield key.strip(), (words or key).strip()
