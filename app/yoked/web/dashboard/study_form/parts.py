"""What every part of the form can do: show a value as texts, and read the texts back."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

Values = Mapping[str, str]
"""Each control's text, by its path. A list's text names its rows; the stored ones are 0, 1, 2, …"""

DAMAGED = "The form arrived damaged. Reload the settings."
MISSING = "This must be filled in."


@dataclass(frozen=True)
class Reading:
    """One pass over a typed form, with what it finds on the way."""

    values: Values
    stored: Values
    unreadable: dict[str, str] = field(default_factory=dict)
    """By the control's path."""
    parts: dict[str, "Part"] = field(default_factory=dict)
    """By the path in a study file, which has a position or a name where the form has a row."""

    def touched(self, path: str) -> bool:
        return self.values.get(path) != self.stored.get(path)


@dataclass(frozen=True, kw_only=True)
class Part(ABC):
    kind: ClassVar[str]
    """The macro that draws it."""

    path: str
    label: str
    help: str = ""
    default: Any = None
    unless: str = ""
    """The path of a list that takes its place, once that has any rows."""

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]

    def at(self, path: str) -> Self:
        return replace(self, path=path)

    def applies(self, values: Values) -> bool:
        return not (self.unless and values.get(self.unless))

    def inside(self, values: Values) -> Sequence["Part"]:
        return ()

    def walk(self, values: Values) -> Iterator["Part"]:
        yield self
        for part in self.inside(values):
            yield from part.walk(values)

    def is_default(self, values: Values) -> bool:
        self.fill(usual := dict(values), self.default, {})
        return self._texts(usual) == self._texts(values)

    def _texts(self, values: Values) -> list[str]:
        return [values.get(part.path, "") for part in self.walk(values) if part.kind == "field"]

    def start(self, values: dict[str, str]) -> None:
        """Adds the texts that it has in a new row."""
        self.fill(values, self.default, {})

    @abstractmethod
    def fill(self, values: dict[str, str], value: Any, stored: Values) -> None:
        """Adds the texts that show `value`. An item that `stored` has keeps its row."""

    def read_from(self, reading: Reading, before: Any, place: str) -> Any:
        """`before`, with only what was touched changed. None leaves it to its default."""
        if not self.applies(reading.values):
            return None if self.applies(reading.stored) else before
        reading.parts[place] = self
        return self.changed(reading, before, place)

    @abstractmethod
    def changed(self, reading: Reading, before: Any, place: str) -> Any: ...


@dataclass(frozen=True, kw_only=True)
class PartGroup(Part):
    """A model, or a table with fixed keys."""

    kind = "group"

    parts: Sequence[Part]

    def inside(self, values: Values) -> Sequence[Part]:
        return [part.at(f"{self.path}.{part.name}") for part in self.parts]

    def is_default(self, values: Values) -> bool:
        return all(part.is_default(values) for part in self.inside(values))

    def start(self, values: dict[str, str]) -> None:
        for part in self.inside(values):
            part.start(values)

    def fill(self, values: dict[str, str], value: Any, stored: Values) -> None:
        for part in self.inside(values):
            part.fill(values, (value or {}).get(part.name, part.default), stored)

    def changed(self, reading: Reading, before: Any, place: str) -> Any:
        table = dict(before or {})
        for part in self.inside(reading.values):
            old = table.get(part.name)
            if (new := part.read_from(reading, old, f"{place}.{part.name}")) is not None:
                table[part.name] = new
            elif old is not None:
                del table[part.name]
        return table if table or before is not None else None
