"""The first rows of somebody's table, and a guess at its map for them to correct."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from yoked.datasets.files import find_files
from yoked.datasets.parsing import tables_in
from yoked.errors import YokedError
from yoked.tasks.formats import as_boolean, as_number, column_key
from yoked.tasks.table.levels import Levels, level_key

_FILES_LOOKED_AT, _ROWS_SHOWN, _CELL_CHARACTERS = 12, 6, 60
_MOST_OPTIONS, _MOST_LEVELS = 12, 50

# Each is matched against whole column keys, and the earlier alternatives win.
_NAMES = {
    "participant": "(participant|subject|subj?|person|worker|prolific)(p?id|nr|no|num|code)?|p?id",
    "trial": "trial(index|idx|number|num|nr|no|n|id)?|.*thisn|order|t",
    "block": "(block|run|session|day)(index|idx|number|num|nr|no|n|id)?",
    "phase": "phase|stage|part|section|.*(phase|stage)",
    "condition": "condition|cond|group|curriculum|regime|.*(condition|group)",
    "context": "context|ctx|cue|rule|task|.*context",
    "response": "response|resp|choice|answer|action|chosen|.*keys|(resp|choice|answer|estimate).*",
    "correct": "(correct|corr|best|right|true|optimal).+|target.*|correct|best|truth|label",
    "feedback": "(feedback|fb).*|.*feedback",
    "reward": "reward|outcome|payoff|points|win",
    "rt": "rt(ms|s|sec)?|(response|reaction)time.*|.*rt(ms|s)|latency.*",
}
_NOT_SHOWN = re.compile(
    "acc|corr|best|truth|err|hit|score|point|reward|outcome|payoff|resp|choice|chose|conf|time|date|rt$|"
    "onset|duration|block|trial|feedback|unnamed|^index$"
)


@dataclass(frozen=True, kw_only=True)
class Preview:
    table: str
    files: int
    columns: list[str]
    rows: list[list[str]]
    proposed: dict[str, Any]
    """Keys of a map, which may still lack some that it needs."""


def preview_tables(paths: Sequence[Path], *, under: Path | None = None) -> Preview:
    """Of the commonest kind of table among the files, and of those the largest."""
    samples: list[tuple[str, pl.DataFrame]] = []
    with find_files(paths, under=under) as found:
        for file in found.files[:_FILES_LOOKED_AT]:
            for table in tables_in(file, ()):
                names = {column_key(name): name.strip() for name in table.header}
                part = next(table.parts(table.keys), None) if table.keys else None
                if part is not None and part.height:
                    cells = [part[key].alias(name) for key, name in names.items() if key]
                    samples.append((table.name, pl.DataFrame(cells)))
    if not samples:
        raise YokedError("No table with rows was found. Give CSV, Parquet or XLSX files, or a zip.")
    weights = Counter[tuple[str, ...]]()
    for _, rows in samples:
        weights[tuple(rows.columns)] += rows.height * rows.width
    name, rows = max(samples, key=lambda each: weights[tuple(each[1].columns)])
    shown = rows.head(_ROWS_SHOWN).rows()
    return Preview(
        table=name,
        files=len(found.files),
        columns=rows.columns,
        rows=[[(cell or "")[:_CELL_CHARACTERS] for cell in row] for row in shown],
        proposed=_Proposal(rows).map(),
    )


class _Proposal:
    def __init__(self, rows: pl.DataFrame) -> None:
        # Under plain names, since polars takes some for patterns.
        self._names = {column_key(name): name for name in rows.columns}
        self._rows = pl.DataFrame([cells.alias(column_key(cells.name)) for cells in rows])
        self._free = list(self._names)
        self._levels = {
            key: Levels((text, 1) for text in self._rows[key].unique()).names for key in self._free
        }
        self._who = self._take("participant")

    def map(self) -> dict[str, Any]:
        found = {"participant": self._who, "rt": self._take("rt", self._is_number)}
        found["condition"] = self._take("condition", lambda key: not self._varies(key))
        found["phase"] = self._take("phase", self._is_few)
        found["context"] = self._take(
            "context", lambda key: self._varies(key) and self._is_few(key)
        )
        found["feedback"] = self._take("feedback", lambda key: self._all(key, as_boolean))
        response = found["response"] = self._take("response")
        answers = {level_key(each) for each in self._levels.get(response, ())}
        is_choice = len(answers) <= _MOST_OPTIONS or not self._is_number(response)
        found["correct"] = self._take(
            "correct",
            lambda key: (
                bool(answers & set(map(level_key, self._levels[key])))
                if is_choice
                else self._is_number(key)
            ),
        )
        rewards = self._rewards(response) if is_choice and response else {}
        if is_choice and not rewards and not found["correct"]:
            found["reward"] = self._take("reward", self._is_number)
        order = self._order(found["phase"])
        if rt := found.pop("rt"):
            found["rt_s" if max(self._numbers(rt)) < 100 else "rt_ms"] = rt
        phases = self._levels.get(found["phase"], ())
        later = [name for name in phases if re.search("(?i)^(re|post.?)?test|transfer|probe", name)]
        return {
            **{use: self._names[key] for use, key in found.items() if key},
            **({} if is_choice else self._scale(response, found["correct"])),
            "order": [self._names[key] for key in order],
            "held_out": later if len(later) < len(phases) else [],
            "inputs": [self._names[key] for key in self._free if self._may_be_input(key)],
            "rewards": rewards,
        }

    def _take(self, use: str, fits: Callable[[str], bool] = bool) -> str:
        for pattern in re.split(r"\|(?![^(]*\))", _NAMES[use]):
            for key in self._free:
                if re.fullmatch(pattern, key) and self._levels[key] and fits(key):
                    self._free.remove(key)
                    return key
        return ""

    def _all(self, key: str, parse: Callable[[pl.Expr], pl.Expr]) -> bool:
        values = pl.DataFrame({"cell": self._levels[key]}, schema={"cell": pl.String})
        return bool(values.select(parse(pl.col("cell")).is_not_null().all()).item())

    def _is_number(self, key: str) -> bool:
        return self._all(key, as_number)

    def _numbers(self, key: str) -> list[float]:
        cells = pl.Series(self._levels.get(key, ()), dtype=pl.String)
        return pl.select(as_number(pl.lit(cells))).to_series().to_list()

    def _is_few(self, key: str) -> bool:
        return len(self._levels[key]) <= _MOST_LEVELS

    def _varies(self, key: str) -> bool:
        """Within a person."""
        return self._distinct(key) > self._distinct()

    def _distinct(self, *keys: str) -> int:
        columns = list(dict.fromkeys(filter(None, (self._who, *keys))))
        return self._rows.select(columns).n_unique() if columns else 1

    def _may_be_input(self, key: str) -> bool:
        usable = self._is_number(key) or self._is_few(key)
        return usable and self._varies(key) and not _NOT_SHOWN.search(key)

    def _order(self, phase: str) -> list[str]:
        """With whatever the count starts again in."""
        trial, block = self._take("trial", self._is_number), self._take("block")
        for outer in ([], [block], [phase], [phase, block]) if trial else ():
            if all(outer) and self._distinct(*outer, trial) == self._rows.height:
                return [*outer, trial]
        return [trial] if trial else []

    def _rewards(self, response: str) -> dict[str, str]:
        """Columns such as reward_left, for each option."""
        found = {}
        for option in self._levels[response]:
            own = column_key(option)
            named = f"(reward|payoff|outcome|points|value)(if|for|of)?{own}(ed|d|ing)?"
            for key in self._free:
                if own and re.fullmatch(named, key) and self._is_number(key):
                    found[option] = self._names[key]
        self._free = [key for key in self._free if self._names[key] not in found.values()]
        return found

    def _scale(self, response: str, correct: str) -> dict[str, Any]:
        numbers = self._numbers(response) + self._numbers(correct)
        if re.search("deg|rad|angle|direction|orientation", response + correct):
            return {"unit": "degrees" if max(map(abs, numbers)) > 7 else "radians"}
        return {"bounds": [min(numbers), max(numbers)]}
