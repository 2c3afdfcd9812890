"""Reads a session's trials by the study's map, into the rows that the table task works on.

A survey of the study's trials has found the options, levels and scales. Here they are applied to
one row at a time, which a live twin can afford.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import polars as pl

from yoked.tasks.columns import table_schema
from yoked.tasks.formats import as_boolean, column_key
from yoked.tasks.hosted.trials import EARLY_END, as_cell, in_last_run, own_columns
from yoked.tasks.records import Json
from yoked.tasks.table.levels import level_key
from yoked.tasks.table.map import TableMap
from yoked.tasks.table.settings import WHOLE_SESSION, input_columns, reward_columns
from yoked.tasks.table.task import TableTask

_column_key, _level_key = lru_cache(4_096)(column_key), lru_cache(4_096)(level_key)
_ADDED_ROWS = ("late-changes", "continued", EARLY_END)
_TYPED_FORMS = ("survey", "survey-text", "survey-html-form", "cloze")


class Read(NamedTuple):
    trials: pl.DataFrame
    """Those of the last run that the map keeps. Each has its `trial_index` in the session."""
    unread: Counter[str]
    """By column, how many trials were left out for a value that the survey has not seen."""


class _UnknownValueError(Exception):
    """Its argument is the column."""


def cells_of(data: str) -> dict[str, str | None]:
    """By each column's key. Of two with one key, the first counts.

    jsPsych records the space bar as a space, which would be read as no answer.
    """
    columns = reversed(own_columns(data).items())
    return {_column_key(name): "space" if own == " " else as_cell(own) for name, own in columns}


def is_for_the_map(cells: dict[str, str | None], source: TableMap) -> bool:
    """Not a row that Yoked has added, nor a filled-in form, whose words would become an option."""
    kind, response = cells.get("trialtype"), cells.get(_column_key(source.response)) or ""
    return not (kind in _ADDED_ROWS or (kind in _TYPED_FORMS and response.startswith(("{", "["))))


class Reader:
    def __init__(self, table: TableTask) -> None:
        self._table, self._settings, self._map = table, table.settings, table.settings.map
        self._skipped = {name: set(map(level_key, own)) for name, own in self._map.skip.items()}
        self._missed = set(map(level_key, self._map.missed))
        self._inputs = list(input_columns(self._map.inputs).values())
        self._phases = tuple(dict(self._settings.phases))
        paying = [column for _, column in sorted(self._map.rewards.items())]
        self._pay = dict(zip(reward_columns(self._settings.rewarded).values(), paying, strict=True))

    def read(self, trials: pl.DataFrame) -> Read:
        rows, unread = [], Counter[str]()
        for index, data in in_last_run(trials).select("trial_index", "data").iter_rows():
            try:
                if row := self._row(cells_of(data)):
                    rows.append(row | {"trial_index": index})
            except _UnknownValueError as error:
                unread[error.args[0]] += 1
        read = pl.DataFrame(rows, schema=table_schema(self._table.trial_model))
        return Read(read.with_columns(self._table.accuracy(read)), unread)

    def _row(self, cells: dict[str, str | None]) -> Json | None:
        settings, source = self._settings, self._map

        def key_in(column: str) -> str:
            return _level_key(cells.get(_column_key(column)) or "")

        def value(column: str, levels: Sequence[str] = (), *, needed: bool = False) -> object:
            """One of the levels or, without any, a number."""
            if not (key := key_in(column)) and not needed:
                return None
            if (found := _names(levels).get(key) if levels else _number(key)) is None:
                raise _UnknownValueError(column)
            return found

        skipped = any(key_in(column) in keys for column, keys in self._skipped.items())
        if skipped or not is_for_the_map(cells, source):
            return None
        phase = value(source.phase, self._phases, needed=True) if source.phase else WHOLE_SESSION
        missed = key_in(source.response) in self._missed
        row: Json = {
            "phase": phase,
            "response": None if missed else self._answer(source.response, value),
            "correct": self._answer(source.correct, value) if source.correct else None,
            **{name: value(column) for name, column in self._pay.items()},
        }
        for name, each in zip(self._inputs, settings.inputs, strict=True):
            row[name] = value(each.column, each.levels, needed=not each.ever_empty)
        if source.context:
            row["context"] = value(source.context, settings.contexts, needed=True)
        if source.reward:
            row["reward"] = value(source.reward)
        if isinstance(source.feedback, bool):
            row["feedback"] = source.feedback
        elif source.feedback:
            row["feedback"] = _truth(key_in(source.feedback) or "false")
            if row["feedback"] is None:
                raise _UnknownValueError(source.feedback)
        elif source.reward:
            row["feedback"] = row["reward"] is not None
        else:
            row["feedback"] = phase not in settings.held_out
        return row

    def _answer(self, column: str, value: Callable[[str, Sequence[str]], object]) -> object:
        answer, source = value(column, self._settings.options), self._map
        if not isinstance(answer, float):
            return answer
        if source.unit:
            return (math.radians(answer) if source.unit == "degrees" else answer) % math.tau
        if not source.bounds[0] <= answer <= source.bounds[1]:
            raise _UnknownValueError(column)
        return answer


@lru_cache(maxsize=1_024)
def _names(levels: tuple[str, ...]) -> dict[str, str]:
    return {level_key(each): each for each in levels}


def _number(key: str) -> float | None:
    try:
        return number if math.isfinite(number := float(key)) else None
    except ValueError:
        return None


@lru_cache(maxsize=256)
def _truth(key: str) -> bool | None:
    truth: bool | None = pl.select(as_boolean(pl.lit(key))).item()
    return truth
