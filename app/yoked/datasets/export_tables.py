"""Tells which of an export's tables a file or sheet is, and gathers their rows."""

import re
from collections.abc import Collection, Iterator

import polars as pl
from pydantic import BaseModel

from yoked.datasets.choice_tables import CHOICE_TABLES
from yoked.datasets.columns import Answer, Participation, SessionEvent, SetAside, Who, schema_of
from yoked.datasets.description import DESCRIPTION_NAME
from yoked.datasets.grouping import Grouping
from yoked.datasets.own_columns import as_stored
from yoked.datasets.raw_table import RawTable
from yoked.datasets.shelf import table_bytes
from yoked.errors import TooLargeError, YokedError
from yoked.tasks.factors import arms_of
from yoked.tasks.formats import FILE, ROW, SourceTable, column_key, require_columns
from yoked.tasks.protocol import AnyTask
from yoked.tasks.visits import WAITED, visits_of

# Unlike trials, answers all stay in memory.
MAX_ANSWERS_BYTES = 128 * 2**20

_DERIVED = (
    "twins",
    "twin_trials",
    "fits",
    "pictures",
    "files",
    "codebook",
    DESCRIPTION_NAME,
    *CHOICE_TABLES,
)
# Columns of `participants` that earlier releases lacked, with what was true of everyone then.
_ADDED_FACTS: dict[str, object] = {"yoked_to": None, "in_lab": False}


def _is_called(name: str, title: str) -> bool:
    """As a file, as a sheet that may be continued, as one design's, or as Psych-DS names it."""
    psych_ds = rf".*description-{column_key(name)}(v\d+)?_data"
    return bool(re.fullmatch(rf"{name}(_v\d+)?( \d+)?|{psych_ds}", title))


class ExportTables:
    def __init__(self, task: AnyTask, levels: type[BaseModel]) -> None:
        self.models: dict[str, tuple[type[BaseModel], ...]] = {
            "participants": (Participation, levels),
            "trials": (Who, task.trial_model),
            "answers": (Answer,),
            "events": (SessionEvent,),
            "set_aside": (SetAside,),
        }
        self.notes: list[str] = []
        self._task = task
        self._seen: set[str] = set()
        self._answers_bytes = 0
        self._grouping = Grouping()

    def add(self, table: RawTable) -> str | None:
        """Gives the reason if the table is passed over, unless it follows from the others."""
        for name in self.models:
            if _is_called(name, table.title):
                self._seen.add(name)
                self._grouping.add(name, self._parts(name, table))
                return None
        if any(_is_called(name, table.title) for name in (*_DERIVED, *self._task.extra_tables([]))):
            return None
        if _is_called("identifiers", table.title):
            return "recruiters' identifiers are never imported"
        return "an export has no table of this name"

    def groups(self) -> Iterator[dict[str, SourceTable]]:
        """Each has all the tables, for some of the participants."""
        for name in self.models:
            if name not in self._seen:
                raise YokedError(
                    f"The export has no {name} table. Give all its files, under their names."
                )
        for group in self._grouping.groups():
            yield {
                name: SourceTable(group[name] if name in group else self._no_rows(name))
                for name in self.models
            }

    def _no_rows(self, name: str) -> pl.DataFrame:
        keys = [*map(column_key, schema_of(*self.models[name])), FILE]
        return pl.DataFrame(schema={**dict.fromkeys(keys, pl.String), ROW: pl.Int64})

    def _parts(self, name: str, table: RawTable) -> Iterator[pl.DataFrame]:
        columns = schema_of(*self.models[name]).names()
        gathered = name == "trials" and self._task.open_ended
        table = as_stored(table) if gathered else table
        defaults = self._absent_defaults(table.keys) if name == "trials" else {}
        if name == "events" and "detail" not in table.keys:
            defaults = {"detail": None}
        if name == "participants":
            defaults = {c: v for c, v in _ADDED_FACTS.items() if column_key(c) not in table.keys}
        require_columns(table.name, table.keys, [c for c in columns if c not in defaults])
        unremarked = (WAITED, "played_alternative", "detail", *_ADDED_FACTS)
        if not gathered and (noted := [name for name in defaults if name not in unremarked]):
            self.notes.append(
                f"{table.name} has no column {', '.join(noted)}, so the default was used."
            )
        absent = {column_key(c): pl.lit(default).cast(pl.String) for c, default in defaults.items()}
        for part in table.parts(columns):
            if name == "answers":
                self._count_answers(table, part)
            yield part.with_columns(**absent)

    def _absent_defaults(self, keys: Collection[str]) -> dict[str, object]:
        """An earlier release's export lacks what browsers have begun to report since.

        What was shown, and the score, cannot be absent: a default would change the results.
        """
        single = not any(visits_of(arm)[1:] for arm in arms_of(self._task).values())
        no_wait = {WAITED: None} if single and column_key(WAITED) not in keys else {}
        return no_wait | {
            name: field.get_default(call_default_factory=True)
            for name, field in self._task.response_model.model_fields.items()
            if not (field.is_required() or column_key(name) in keys)
        }

    def _count_answers(self, table: RawTable, part: pl.DataFrame) -> None:
        self._answers_bytes += table_bytes(part.drop(FILE, ROW))
        if self._answers_bytes > MAX_ANSWERS_BYTES:
            raise TooLargeError(
                f"{table.name}: the answers take more than {MAX_ANSWERS_BYTES // 2**20} MB. "
                "Give the participants in parts."
            )
