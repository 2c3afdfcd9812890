"""Finds a mapped table's options, levels and scales, and whether its values suit the map."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from yoked.errors import YokedError
from yoked.tasks.formats import FILE, ROW, SourceTable, as_number, literal
from yoked.tasks.table.levels import Levels, level_key, listed
from yoked.tasks.table.map import TableMap, did_you_mean
from yoked.tasks.table.settings import EVERYONE, Input

_MOST_LEVELS = {"condition": 30, "phase": 50, "context": 100, "response": 100, "correct": 100}
_MOST_INPUT_LEVELS, _LONGEST_LEVEL, _MANY_OPTIONS = 1_000, 200, 6
_IF_TOO_MANY = {
    "condition": "Give as condition the column of each person's group.",
    "phase": "Give as phase a column with a few parts, such as training and test.",
    "context": "If it is a quantity, put it in inputs.",
    "response": 'For angles add unit = "degrees" to the map, and for numbers bounds = [0, 100].',
}
_ROWS, _HELD = "rows alike", "held out"


class Survey:
    """It keeps the first row with each distinct value of a column, so that errors can name it."""

    def __init__(self, source: TableMap, labels: Mapping[str, str]) -> None:
        self.map, self.labels = source, labels
        self.notes: list[str] = []
        self.levels: dict[str, Levels] = {}
        """For the cells that are text, by their use."""
        self._parts: dict[str, list[pl.DataFrame]] = defaultdict(list)

    def is_held_out(self, table: SourceTable) -> pl.Expr:
        if not self.map.phase:
            return pl.lit(False)
        keys = set(map(level_key, self.map.held_out))
        phases = table.rows["phase"].drop_nulls().unique()
        return pl.col("phase").is_in([each for each in phases if level_key(each) in keys])

    def add(self, table: SourceTable) -> None:
        rows = table.rows.with_columns(self.is_held_out(table).alias(_HELD))
        for use in self.labels.keys() - {"participant", "rt", "feedback"}:
            distinct = rows.group_by(use, _HELD, maintain_order=True)
            self._parts[use].append(distinct.agg(pl.first(FILE, ROW), pl.len().alias(_ROWS)))

    def values(self, use: str) -> SourceTable:
        return SourceTable(pl.concat(self._parts[use]), labels=self.labels)

    def respelled(self, use: str) -> pl.Expr:
        typed = self.values(use).rows[use].drop_nulls().unique()
        names = {each: self.levels[use].name(each) for each in typed}
        return pl.col(use).replace_strict(names, default=None, return_dtype=pl.String)

    def settings(self) -> dict[str, Any]:
        """All but the phases' order and lengths."""
        names = {
            use: self._levels(use, self.values(use)).names if use in self.labels else ()
            for use in ("condition", "phase", "context")
        }
        found = {
            "map": self.map,
            "conditions": names["condition"] or (EVERYONE,),
            "contexts": names["context"],
            "held_out": self._held_out(),
            "inputs": [self._input(f"input{at}") for at in range(len(self.map.inputs))],
        }
        if self.map.kind == "choice":
            return found | self._choices()
        for use in self.labels.keys() & {"response", "correct"}:
            self._check_range(use)
        return found

    def _levels(self, use: str, values: SourceTable, stated: Iterable[str] = ()) -> Levels:
        cell, is_input = pl.col(use), use.startswith("input")
        values.reject_cell(
            use,
            (cell.str.len_chars() > _LONGEST_LEVEL) | cell.str.contains(r"\x00"),
            f"but must be plain text of at most {_LONGEST_LEVEL} characters. Shorten it.",
        )
        levels = Levels([*values.rows.select(use, _ROWS).rows(), *((each, 1) for each in stated)])
        if len(levels.names) > (most := _MOST_INPUT_LEVELS if is_input else _MOST_LEVELS[use]):
            fix = _IF_TOO_MANY.get(use, "Describe what was shown with columns of fewer values.")
            beyond = set(levels.names[most:])
            typed = [each for each in values.rows[use] if levels.name(each) in beyond]
            values.reject_cell(
                use,
                cell.is_in(typed),
                f"one of {len(levels.names):,} different values, and the limit is {most:,}. {fix}",
            )
        if merged := list(levels.merged()):
            self.notes.append(f"In {self.labels[use]}, these were read as one: {listed(merged)}.")
        if slips := list(levels.likely_slips()):
            self.notes.append(
                f"In {self.labels[use]}, these rare values were kept apart, but may be slips: "
                f"{listed(slips)}. If they are, correct them."
            )
        self.levels[use] = levels
        return levels

    def _held_out(self) -> tuple[str, ...]:
        if not self.map.phase:
            if self.map.held_out:
                self.notes.append("held_out was not used, because the map has no phase.")
            return ()
        phases, column = self.levels["phase"], self.map.phase
        for name in self.map.held_out:
            if phases.name(name) is None:
                raise YokedError(
                    f"The map holds out the phase {name!r}, but no row has that in {column}."
                    f"{did_you_mean(name, phases.names)} Choose held_out from: "
                    f"{listed(phases.names)}."
                )
        held = set(map(phases.name, self.map.held_out))
        if held == set(phases.names):
            raise YokedError(
                f"The map holds out every phase in {column}, which leaves none to fit models to. "
                "Take one out of held_out."
            )
        return tuple(name for name in phases.names if name in held)

    def _input(self, use: str) -> Input:
        values, column, cell = self.values(use), self.labels[use], pl.col(use)
        is_text = cell.is_not_null() & as_number(cell).is_null()
        texts = values.filter(is_text).rows[_ROWS].sum()
        numbers = values.filter(as_number(cell).is_not_null()).rows[_ROWS].sum()
        if not texts and not numbers:
            values.require_values(use, fix="So are all its cells. Take it out of inputs.")
        if not numbers or self.map.is_category(column):
            levels = self._levels(use, values).names
            return Input(column=column, levels=levels, ever_empty=values.rows[use].has_nulls())
        usual, odd = ("numbers", is_text) if numbers >= texts else ("text", ~is_text)
        values.reject_cell(
            use,
            odd & cell.is_not_null(),
            f"but its other cells are {usual}. Correct it or, if they are all names, add "
            f'categories = ["{literal(column)}"] to the map.',
        )
        values.require_values(use, fix="Fill it in, or leave such rows out with [skip] in the map.")
        parsed = values.typed({use: pl.Float64()}, required=()).rows[use].to_numpy()
        return Input(column=column, span=(parsed.min(), parsed.max()))

    def _choices(self) -> dict[str, Any]:
        """No response in a held-out phase has a say in the options or the scale."""
        source, given = self.map, self.values("response")
        right = self.values("correct") if source.correct else None
        known = given.filter(~pl.col(_HELD))
        if right:
            known = SourceTable(
                pl.concat([known.rows, right.rows.rename({"correct": "response"})]),
                labels=self.labels,
            )
        if source.options:
            known = known.filter(pl.lit(False))
        options = self.levels["correct"] = self._levels("response", known, source.options)
        if right:
            self._compare_answers(given, right)
        listing = literal(listed(options.names))
        for use, values in (("response", given), *([("correct", right)] if right else [])):
            strange = [each for each in values.rows[use].drop_nulls() if not options.name(each)]
            values.reject_cell(
                use,
                pl.col(use).is_in(strange),
                f"which is none of the options: {listing}. Correct it, list every option under "
                "options in the map or, if it stands for no answer, list it under missed.",
            )
        if len(options.names) < 2:
            raise YokedError(
                f"{source.response} has fewer than two different answers. Give as response the "
                "column of what people chose, or list the options under options in the map."
            )
        rewarded = [options.name(option) for option in sorted(source.rewards)]
        for option, name in zip(sorted(source.rewards), rewarded, strict=True):
            if name is None or rewarded.count(name) > 1:
                stray = f" Or move {option} above [rewards]." * (option in TableMap.model_fields)
                raise YokedError(
                    f"[rewards] in the map has {option!r}, but must name options in "
                    f"{source.response}, each once: {listed(options.names)}."
                    f"{did_you_mean(option, options.names)}{stray}"
                )
        many = f" {_IF_TOO_MANY['response']}" * (len(options.names) > _MANY_OPTIONS)
        self.notes.append(f"The answers were read as choices among: {listed(options.names)}.{many}")
        span = self._reward_span(some_earn_nothing=0 < len(rewarded) < len(options.names))
        return {"options": options.names, "rewarded": rewarded, "reward_span": span}

    def _compare_answers(self, given: SourceTable, right: SourceTable) -> None:
        answers = Levels(given.rows.select("response", _ROWS).rows())
        best = Levels(right.rows.select("correct", _ROWS).rows())
        never_right = [name for name in answers.names if not best.name(name)]
        if best.names and never_right and len(never_right) == len(answers.names):
            right.reject_cell(
                "correct",
                pl.col("correct").is_not_null(),
                f"but the answers in {literal(self.map.response)} are "
                f"{literal(listed(answers.names))}. Give as correct the column that holds the "
                "right answer, not whether the answer was right.",
            )
        if never_right and not self.map.options:
            self.notes.append(
                f"These answers in {self.map.response} are never right: {listed(never_right)}. If "
                "one stands for no answer, list it under missed in the map."
            )

    def _reward_span(self, *, some_earn_nothing: bool) -> tuple[float, float]:
        amounts = [0.0] * some_earn_nothing
        for use in self.labels:
            if use == "reward" or use.startswith("pay"):
                values = self.values(use).filter(~pl.col(_HELD) | (use != "reward"))
                amounts += values.rows[use].drop_nulls().to_list()
        if len(set(amounts)) < 2:
            amounts += [0.0] if any(amounts) else [0.0, 1.0]
        return min(amounts), max(amounts)

    def _check_range(self, use: str) -> None:
        values, cell = self.values(use), pl.col(use)
        missed = " If it stands for no answer, list it under missed." * (use == "response")
        if self.map.bounds:
            low, high = self.map.bounds
            fix = f"which is outside {low:g} to {high:g}. Correct it, or bounds in the map."
            values.reject_cell(use, ~cell.is_between(low, high), fix + missed)
            return
        turn, other = (360, "radians") if self.map.unit == "degrees" else (math.tau, "degrees")
        fix = f'Correct it, or write unit = "{other}" in the map.'
        values.reject_cell(use, cell.abs() > 2 * turn, f"which is over two turns. {fix}{missed}")
        if other == "radians" and use == "response":
            values.reject_cell(
                use,
                (cell.abs().max() < math.tau + 0.01) & (cell != cell.round()),
                'and none is above 2π. Write unit = "radians" in the map or, for small angles, '
                "give bounds instead.",
            )
