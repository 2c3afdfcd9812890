"""The parts that hold several values: lists, tables with free keys, pairs and alternatives."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, ClassVar

from yoked.printing import capitalised
from yoked.web.dashboard.study_form.fields import Field
from yoked.web.dashboard.study_form.parts import MISSING, Part, PartGroup, Reading, Values


@dataclass(frozen=True, kw_only=True)
class Rows(Part):
    """A list. A row keeps its number when it moves, so its texts are known to be untouched."""

    kind = "rows"
    ordered: ClassVar[bool] = True

    item: PartGroup
    noun: str
    first_rows: int = 0
    """How many it has inside a new row."""
    shorthands: Sequence[str] = ()
    """The task's settings that stand for it while it is empty."""

    @property
    def key(self) -> str | None:
        """The part that names an item."""
        return next((part.name for part in self.item.parts if part.name in ("key", "name")), None)

    @property
    def placeholder(self) -> str:
        """What the browser replaces by a new row's number. Lists within that row have others."""
        return f"ROW{self.path.count('.')}X"

    def numbers(self, values: Values) -> list[str]:
        return list(dict.fromkeys(re.findall(r"[0-9]+", values.get(self.path, ""))))

    def row(self, number: str, values: Values) -> PartGroup:
        return self.item.at(f"{self.path}.{number}")

    def inside(self, values: Values) -> Sequence[PartGroup]:
        return [
            replace(self.row(number, values), label=f"{capitalised(self.noun)} {position}")
            for position, number in enumerate(self.numbers(values), start=1)
        ]

    def blank(self, values: Values) -> tuple[PartGroup, Values]:
        """A new row, and the form's texts with that row's."""
        row = replace(self.row(self.placeholder, values), label=f"New {self.noun}")
        row.start(texts := dict(values))
        return row, texts

    def start(self, values: dict[str, str]) -> None:
        self.fill(values, self.default, {})
        if self.first_rows:
            values[self.path] = "\n".join(map(str, range(self.first_rows)))
            for row in self.inside(values):
                row.start(values)

    def fill(self, values: dict[str, str], value: Any, stored: Values) -> None:
        known = {stored.get(f"{row.path}.{self.key}"): row.name for row in self.inside(stored)}
        unused = map(str, count(max(map(int, self.numbers(stored)), default=-1) + 1))
        numbers = []
        for item in self.items(value):
            name = item.get(self.key) if isinstance(item, dict) else None
            numbers.append((name and known.pop(name, None)) or next(unused))
            self.row(numbers[-1], values).fill(values, item, stored)
        values[self.path] = "\n".join(numbers)

    def items(self, value: Any) -> list[Any]:
        return list(value or ())

    def stored_items(self, before: Any) -> dict[str, Any]:
        """By the number of the row."""
        items = self.items(self.default if before is None else before)
        return {str(number): item for number, item in enumerate(items)}

    def changed(self, reading: Reading, before: Any, place: str) -> Any:
        value = self.collected(reading, self.stored_items(before), place)
        return None if before is None and value == self.default else value

    def collected(self, reading: Reading, stored: dict[str, Any], place: str) -> Any:
        return [
            row.read_from(reading, stored.get(row.name), f"{place}.{position}") or {}
            for position, row in enumerate(self.inside(reading.values))
        ]


@dataclass(frozen=True, kw_only=True)
class KeyedRows(Rows):
    """A table whose keys the researcher gives. Its item has two parts: the key, then the value."""

    ordered = False

    def items(self, value: Any) -> list[Any]:
        names = [part.name for part in self.item.parts]
        return [dict(zip(names, entry, strict=True)) for entry in (value or {}).items()]

    def collected(self, reading: Reading, stored: dict[str, Any], place: str) -> Any:
        table: dict[str, Any] = {}
        for row in self.inside(reading.values):
            key, part = row.inside(reading.values)
            name, before = reading.values.get(key.path, ""), stored.get(row.name, {}).get(part.name)
            if not name:
                reading.unreadable[key.path] = MISSING
            elif name in table:
                reading.unreadable[key.path] = f"Another {self.noun} has this name. Use each once."
            else:
                reading.parts[f"{place}.{name}.[key]"] = key
                table[name] = part.read_from(reading, before, f"{place}.{name}") or {}
        return table


@dataclass(frozen=True, kw_only=True)
class Either(PartGroup):
    """One of some names, or a model of one's own. Its first part says which, and is empty then."""

    kind = "either"

    def fill(self, values: dict[str, str], value: Any, stored: Values) -> None:
        super().fill(
            values, {self.parts[0].name: value} if isinstance(value, str) else value, stored
        )

    def changed(self, reading: Reading, before: Any, place: str) -> Any:
        if name := reading.values.get(self.inside(reading.values)[0].path):
            return name
        own = PartGroup(path=self.path, label=self.label, parts=self.parts[1:])
        return own.changed(reading, before if isinstance(before, dict) else None, place)


@dataclass(frozen=True, kw_only=True)
class Pair(Part):
    """Two numbers, such as the least and the most."""

    kind = "pair"

    def inside(self, values: Values) -> Sequence[Field]:
        return [
            Field(path=f"{self.path}.{at}", label=label, control="number", required=True)
            for at, label in enumerate(("From", "To"))
        ]

    def fill(self, values: dict[str, str], value: Any, stored: Values) -> None:
        for field, number in zip(self.inside(values), value or (None, None), strict=True):
            field.fill(values, number, stored)

    def changed(self, reading: Reading, before: Any, place: str) -> Any:
        fields = self.inside(reading.values)
        reading.parts.update({f"{place}.{field.name}": field for field in fields})
        if not any(reading.touched(field.path) for field in fields):
            return before
        if not any(reading.values.get(field.path) for field in fields):
            return None
        numbers = [field.typed(reading) for field in fields]
        return before if None in numbers else numbers
