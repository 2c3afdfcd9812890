"""How objects print and display in Python: briefly, however much they hold."""

from collections.abc import Iterable, Mapping, Sized
from dataclasses import fields
from functools import singledispatch
from itertools import islice
from textwrap import fill
from typing import Any, TypeVar

from yoked.errors import NotFoundError

ItemT = TypeVar("ItemT")

_MOST_CHARACTERS = 90
_MOST_NAMES = 6
_MOST_LINES = 12
_MOST_ENTRIES = 80


def counted(count: int, one: str, several: str = "") -> str:
    return f"{count:,} {one if count == 1 else several or one + 's'}"


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, this keeps the capitals of a name such as ADHD."""
    return text[:1].upper() + text[1:]


def shortened(text: str, most: int = _MOST_CHARACTERS) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def brief(value: object) -> str:
    """The value itself if it is small, and otherwise what it is and how much it holds."""
    kind = type(value).__name__
    if shape := getattr(value, "shape", None):
        return f"<{kind} of {' × '.join(f'{size:,}' for size in shape)}>"
    if isinstance(value, str):
        return repr(shortened(value))
    is_small = not isinstance(value, Sized) or len(value) <= _MOST_CHARACTERS // 3
    if is_small and len(whole := repr(value)) <= _MOST_CHARACTERS and "\n" not in whole:
        return whole
    if isinstance(value, Mapping):
        names = ", ".join(map(str, islice(value, _MOST_NAMES)))
        names += ", …" * (len(value) > _MOST_NAMES)
        return f"<{counted(len(value), 'key')}: {shortened(names)}>"
    return f"<{counted(len(value), 'item')}>" if isinstance(value, Sized) else f"<{kind}>"


def brief_fields(self: Any) -> str:
    """A `__repr__` for a dataclass or a named tuple."""
    names = getattr(self, "_fields", None) or [each.name for each in fields(self) if each.repr]
    parts = ", ".join(f"{name}={brief(getattr(self, name))}" for name in names)
    return f"{type(self).__name__}({parts})"


def overview(self: object, title: str, facts: Iterable[str], parts: str) -> str:
    """A `__repr__` for what `yoked.api` returns. `parts` says where to look next."""
    lines = (shortened(each, 400) for each in (*facts, f"See {parts}.") if each)
    indented = (fill(each, 100, initial_indent="  ", subsequent_indent="    ") for each in lines)
    return "\n".join([f"{type(self).__name__}: {shortened(title)}", *indented])


class Listing(list[ItemT]):
    """A list that prints a line for each of its first items."""

    def __repr__(self) -> str:
        lines = [shortened(repr(each).partition("\n")[0], 140) for each in self[:_MOST_LINES]]
        more = [f"… and {len(self) - _MOST_LINES:,} more"] * (len(self) > _MOST_LINES)
        return "[" + ",\n ".join([*lines, *more]) + "]"


class Catalogue(dict[str, ItemT]):
    """A dictionary that prints a line for each name, and lists them when given an unknown one."""

    def __repr__(self) -> str:
        lines = [
            f"{name!r}: {brief(getattr(each, 'title', each))}"
            for name, each in islice(self.items(), _MOST_ENTRIES)
        ]
        more = [f"… and {len(self) - _MOST_ENTRIES:,} more"] * (len(self) > _MOST_ENTRIES)
        return "{" + ",\n ".join([*lines, *more]) + "}"

    def __missing__(self, name: str) -> ItemT:
        raise UnknownNameError(f"Nothing is called {name!r}. There are: {', '.join(self)}.")


class UnknownNameError(NotFoundError, KeyError):
    __str__ = NotFoundError.__str__


@singledispatch
def notebook_html(_shown: object) -> str | None:
    """`reports.notebook` gives it for each kind, since the kinds cannot import what draws them."""
    return None


class Displayed:
    """Jupyter shows it as HTML."""

    def _repr_html_(self) -> str | None:
        return notebook_html(self)
