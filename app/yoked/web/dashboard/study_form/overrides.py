"""The settings that one level of a factor changes, each with the control that it has elsewhere."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from yoked.studies.changes import overlap
from yoked.web.dashboard.study_form.fields import Field
from yoked.web.dashboard.study_form.generating import named
from yoked.web.dashboard.study_form.parts import MISSING, Part, PartGroup, Reading, Values
from yoked.web.dashboard.study_form.rows import Either, KeyedRows, Rows

Keys = tuple[str, ...]

_GONE = "This setting is no longer in the design. Choose another, or remove this change."


class Setting(NamedTuple):
    part: Part
    title: str
    keys: Keys
    """As a level names it in a study file."""
    position: Keys
    """As validation names it, which counts a list's items."""


def factors_part(settings: PartGroup) -> KeyedRows:
    level = Overrides(
        path="changes",
        label="Changes",
        noun="change",
        first_rows=1,
        item=PartGroup(path="", label="", parts=()),
        settings=settings,
    )
    levels = KeyedRows(
        path="levels", label="Levels", noun="level", first_rows=2, item=named("level", level)
    )
    return KeyedRows(
        path="factors",
        label="Factors",
        noun="factor",
        help="To compare settings within this study. Each person gets one of the conditions, and "
        "one level of every factor.",
        default={},
        item=named("factor", levels, help="Its name: small letters, digits, `-` and `_`."),
    )


@dataclass(frozen=True, kw_only=True)
class Overrides(Rows):
    """A row names its setting by that one's path in the form, and so follows a renamed item."""

    ordered = False

    settings: PartGroup

    def row(self, number: str, values: Values) -> PartGroup:
        path, known = f"{self.path}.{number}", self._known(values)
        chosen = values.get(f"{path}.setting", "")
        options = {"": "Choose…"} | {name: setting.title for name, setting in known.items()}
        value: list[Part] = []
        if chosen in known:
            part = replace(known[chosen].part, default=None, unless="")
            value = [replace(part, required=True) if isinstance(part, Field) else part]
        elif keys := _as_written(chosen):
            options[chosen] = ".".join(keys)
            value = [Field(path="value", label="Value", control="json", required=True)]
        elif chosen:
            options[chosen] = "(removed)"
        which = Field(path="setting", label="Setting", control="choice", options=options)
        # Each setting has a value of its own, so that choosing another never reuses a text.
        own = PartGroup(path="-".join(["to", *chosen.split(".")[1:]]), label="", parts=value)
        return PartGroup(path=path, label="", parts=[which, own] if value else [which])

    def prefill(self, values: dict[str, str]) -> None:
        """A setting that has just been chosen starts at the value that the study has."""
        known = self._known(values)
        for row in self.inside(values):
            chosen, value = _chosen_in(row, values)
            if chosen in known and value:
                for part in known[chosen].part.walk(values):
                    if part.path in values:
                        copy = value.path + part.path.removeprefix(chosen)
                        values.setdefault(copy, values[part.path])

    def fill(self, values: dict[str, str], value: Any, stored: Values) -> None:
        changes = list(_flattened(value or {}, self._known(values)))
        values[self.path] = "\n".join(map(str, range(len(changes))))
        for number, (chosen, own) in enumerate(changes):
            values[f"{self.path}.{number}.setting"] = chosen
            if part := _chosen_in(self.row(str(number), values), values)[1]:
                part.fill(values, own, stored)

    def changed(self, reading: Reading, before: Any, place: str) -> Any:
        values, known = reading.values, self._known(reading.values)
        stored = dict(enumerate(_flattened(before or {}, self._known(reading.stored))))
        table: dict[str, Any] = {}
        taken: list[str] = []
        for row in self.inside(values):
            chosen, part = _chosen_in(row, values)
            keys = known[chosen].keys if chosen in known else _as_written(chosen)
            path, which = ".".join(keys), f"{row.path}.setting"
            if not part:
                reading.unreadable[which] = _GONE if chosen else MISSING
                continue
            if any(overlap(path, other) for other in taken):
                reading.unreadable[which] = "This level already changes that setting. Keep one."
                continue
            taken.append(path)
            was, old = stored.get(int(row.name), (None, None))
            position = ".".join(known[chosen].position) if chosen in known else path
            value = part.read_from(reading, old if was == chosen else None, f"{place}.{position}")
            if value is None and (was, old) != (chosen, None):
                if not any(each.path in reading.unreadable for each in part.walk(values)):
                    reading.unreadable[part.path] = MISSING
                continue
            inner = table
            for key in keys[:-1]:
                inner = inner.setdefault(key, {})
            inner[keys[-1]] = value
        return table

    def _known(self, values: Values) -> dict[str, Setting]:
        top = Setting(self.settings, "", (), ())
        return {setting.part.path: setting for setting in _settings_in(top, values)}


def _chosen_in(row: PartGroup, values: Values) -> tuple[str, Part | None]:
    """The setting, and the control for its value."""
    which, *own = row.inside(values)
    return values.get(which.path, ""), own[0].inside(values)[0] if own else None


def _settings_in(outer: Setting, values: Values) -> Iterator[Setting]:
    """All that a level can change. A list can be replaced whole, or changed in a named item."""

    def inner(part: Part, title: str, key: str, position: str) -> Setting:
        title = f"{outer.title} › {title}" if outer.title else title
        return Setting(part, title, (*outer.keys, key), (*outer.position, position))

    if isinstance(group := outer.part, PartGroup):
        for part in group.inside(values):
            if part.applies(values):
                yield from _settings_in(inner(part, part.label, part.name, part.name), values)
        return
    yield outer
    if not isinstance(rows := outer.part, Rows):
        return
    for position, row in enumerate(rows.inside(values)):
        name, parts = values.get(f"{row.path}.{rows.key}", ""), row.inside(values)
        if isinstance(row, Either):
            name, parts = "" if values.get(parts[0].path) else name, parts[1:]
        rest = [part for part in parts if part.name != rows.key]
        if name and isinstance(rows, KeyedRows):
            yield from _settings_in(inner(rest[0], name, name, name), values)
        elif name:
            item = PartGroup(path=row.path, label="", parts=rest)
            yield from _settings_in(inner(item, name, name, str(position)), values)


def _flattened(table: Mapping[str, Any], known: Mapping[str, Setting]) -> Iterator[tuple[str, Any]]:
    """Each change, under its setting's path in the form, or as written if it has no control."""
    by_keys = {setting.keys: setting.part for setting in known.values()}

    def changes(keys: Keys, value: Any) -> list[tuple[str, Any]]:
        part, is_table = by_keys.get(keys), isinstance(value, dict)
        inner = [
            change
            for key, own in (value.items() if is_table else ())
            for change in changes((*keys, key), own)
        ]
        if inner and all(path in known for path, _ in inner):
            return inner
        if part and (not is_table or isinstance(part, Field | KeyedRows)):
            return [(part.path, value)]
        return inner or [(json.dumps(keys), value)]

    for name, value in table.items():
        yield from changes((name,), value)


def _as_written(chosen: str) -> Keys:
    """The keys of a stored change that has no control. Empty for any other."""
    try:
        keys = json.loads(chosen)
    except (ValueError, RecursionError):
        return ()
    return tuple(map(str, keys)) if isinstance(keys, list) else ()
