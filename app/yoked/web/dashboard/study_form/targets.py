"""A box for each condition's target and for each cell's, which follow the design as it changes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import mode
from typing import Any

from pydantic import TypeAdapter, ValidationError

from yoked.errors import YokedError
from yoked.studies.spec import DEFAULT_TARGET, StudySpec
from yoked.studies.validation import NO_TARGET, bind_task, parse_spec
from yoked.tasks.factors import cells_of
from yoked.tasks.protocol import AnyTask
from yoked.web.dashboard.labels import label
from yoked.web.dashboard.study_form.fields import Field
from yoked.web.dashboard.study_form.parts import DAMAGED, Part, Reading, Values

Cells = dict[str, tuple[str, dict[str, str]]]
"""By name, each one's condition and its level of each factor."""

_CELLS = TypeAdapter(Cells)


def cells_in(task: AnyTask) -> Cells:
    return {name: (cell.condition, dict(cell.levels)) for name, cell in cells_of(task).items()}


def cells_named(names: Iterable[str]) -> Cells:
    """For a design that has a mistake, of which only the cells' names are known."""
    parts = {name: name.partition("/") for name in names}
    return {name: (own, {"": arm} if arm else {}) for name, (own, _, arm) in parts.items()}


def with_targets_of(spec: StudySpec, saved: Mapping[str, int], paths: Sequence[str]) -> StudySpec:
    """For the conditions at these paths, the targets in `saved`, however they divide into cells."""
    cells = cells_in(bind_task(spec))
    chosen = {condition for condition in _conditions(cells) if f"targets.{condition}" in paths}
    known = {name: cells[name][0] for name in cells} | {name: name for name in chosen}
    kept = {name: n for name, n in spec.targets.items() if known.get(name) not in chosen}
    theirs = {name: n for name, n in saved.items() if known.get(name) in chosen}
    return parse_spec(spec.model_dump() | {"targets": kept | theirs}) if chosen else spec


def by_condition(targets: Mapping[str, int], cells: Cells) -> dict[str, int]:
    """From every cell's target, the conditions' and those of the cells that differ."""
    fewest = {}
    for condition in _conditions(cells):
        own = {name: targets.get(name, 0) for name in cells if cells[name][0] == condition}
        # After a merge, one side may have given a target to what the other divided into cells.
        if condition in targets:
            fewest[condition] = targets[condition]
            continue
        usual = mode(own.values())
        fewest |= {condition: usual} if usual else {}
        fewest |= {name: target for name, target in own.items() if target != usual}
    return fewest


@dataclass(frozen=True, kw_only=True)
class Targets(Part):
    """Its own text holds the cells for which the boxes were drawn."""

    kind = "targets"

    def cells(self, values: Values) -> Cells:
        try:
            return _CELLS.validate_json(values[self.path])
        except ValidationError:
            raise YokedError(DAMAGED) from None

    def of_conditions(self, values: Values) -> list[Field]:
        return [self._box(name) for name in _conditions(self.cells(values))]

    def of_cells(self, values: Values) -> list[Field]:
        return [self._box(name) for name, (_, levels) in self.cells(values).items() if levels]

    def inside(self, values: Values) -> Sequence[Field]:
        return [*self.of_conditions(values), *self.of_cells(values)]

    def fill(self, values: dict[str, str], value: Any, stored: Values) -> None:
        """`value` is the cells, and the targets as a study file has them."""
        cells, targets = value
        values[self.path] = _CELLS.dump_json(cells).decode()
        for box in self.inside(values):
            box.fill(values, targets.get(self._name_of(box)), stored)

    def follow(self, values: dict[str, str], cells: Cells, typed: Values) -> None:
        """Draws the boxes for `cells`. What was renamed or divided keeps its target, and a new
        condition gets the usual one.
        """
        drawn = self.cells(values)
        texts = {self._name_of(box): values.get(box.path, "") for box in self.inside(values)}
        former = _former_names(_conditions(drawn), _conditions(cells))
        run = [texts[c] for c in _conditions(drawn) if texts[c] not in ("", "0")]
        usual = mode(run or [str(DEFAULT_TARGET)])
        new = {c: texts[former[c]] if c in former else usual for c in _conditions(cells)}
        for name, sources in _sources(drawn, cells).items():
            condition, levels = cells[name]
            own = [texts[source] for source in sources if drawn[source][1] and texts[source]]
            if own and (not new[condition] or (levels and len(sources) == 1)):
                new[name] = own[0]
        values[self.path] = _CELLS.dump_json(cells).decode()
        for box in self.inside(values):
            name = self._name_of(box)
            given = typed.get(box.path) if name not in texts else None
            values[box.path] = new.get(name, "") if given is None else given

    def changed(self, reading: Reading, before: Any, place: str) -> Any:
        boxes = {self._name_of(box): box for box in self.inside(reading.values)}
        reading.parts.update({f"{place}.{name}": box for name, box in boxes.items()})
        if not any(reading.touched(part.path) for part in self.walk(reading.values)):
            return before
        if not any(reading.values.get(box.path) for box in boxes.values()):
            reading.unreadable[self.path] = NO_TARGET
        targets = {name: box.typed(reading) for name, box in boxes.items()}
        return {name: target for name, target in targets.items() if target is not None}

    def _box(self, name: str) -> Field:
        words = " / ".join(map(label, name.split("/")))
        return Field(path=f"{self.path}.{name}", label=words, control="number")

    def _name_of(self, box: Part) -> str:
        return box.path.removeprefix(f"{self.path}.")


def _conditions(cells: Cells) -> list[str]:
    return list(dict.fromkeys(condition for condition, _ in cells.values()))


def _levels(cells: Cells) -> dict[str, list[str]]:
    """By factor."""
    levels: dict[str, dict[str, None]] = {}
    for _, own in cells.values():
        for factor, level in own.items():
            levels.setdefault(factor, {})[level] = None
    return {factor: list(names) for factor, names in levels.items()}


def _former_names(old: Iterable[str], new: Iterable[str]) -> dict[str, str]:
    """By new name. If as many names have come as have gone, they were renamed."""
    old, new = list(old), list(new)
    gone, come = [n for n in old if n not in new], [n for n in new if n not in old]
    renamed = dict(zip(come, gone, strict=True)) if len(come) == len(gone) else {}
    return {name: name for name in new if name in old} | renamed


def _sources(old: Cells, new: Cells) -> dict[str, list[str]]:
    """For each new cell, the old ones that it was, or that it was divided or joined from."""
    old_levels, new_levels = _levels(old), _levels(new)
    conditions = _former_names(_conditions(old), _conditions(new))
    factors = _former_names(old_levels, new_levels)
    levels = {f: _former_names(old_levels[was], new_levels[f]) for f, was in factors.items()}
    return {
        name: [
            source
            for source, (old_condition, at) in old.items()
            if old_condition == conditions.get(condition)
            and all(at.get(was) == levels[f].get(own[f]) for f, was in factors.items())
        ]
        for name, (condition, own) in new.items()
    }
