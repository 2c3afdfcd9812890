"""Reads a Yoked export back. Measures and twins are not read: they follow from the trials."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import polars as pl
from pydantic import BaseModel, ValidationError

from yoked.datasets.columns import (
    Answer,
    Column,
    Participation,
    SessionEvent,
    SetAside,
    columns_of,
    schema_of,
)
from yoked.datasets.dataset import Dataset, RecordedSession
from yoked.datasets.description import Description
from yoked.datasets.export_tables import ExportTables
from yoked.datasets.factor_columns import ARM, Tasks, cell_rows, factor_columns, factor_model
from yoked.datasets.files import FoundFiles
from yoked.datasets.overlap import map_ahead
from yoked.datasets.parsing import tables_in
from yoked.datasets.shelf import Shelf, Shelved
from yoked.datasets.tables import participant_models
from yoked.errors import FieldError, YokedError
from yoked.studies.validation import bind_task
from yoked.tasks.factors import arm_of, arms_of
from yoked.tasks.formats import FILE, ROW, SourceTable, column_key, file_error, is_missing
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Scalar

_FREE_TEXT = ("participant", "question", "answer", "override_reason", "problem", "payload")
_BOUNDS = {
    "minimum": (pl.Expr.lt, "at least"),
    "maximum": (pl.Expr.gt, "at most"),
    "exclusiveMinimum": (pl.Expr.le, "above"),
    "exclusiveMaximum": (pl.Expr.ge, "below"),
}


def answers_by_participant(answers: Iterable[Answer]) -> dict[str, dict[str, Scalar]]:
    grouped: dict[str, dict[str, Scalar]] = {}
    for row in answers:
        number = row.is_number and re.fullmatch(r"(-?\d{1,18})(\.0)?", row.answer or "")
        value = int(number[1]) if number else row.answer
        grouped.setdefault(row.participant, {})[row.question] = value
    return grouped


def read_export(description: Description, found: FoundFiles) -> Dataset:
    tasks = {number: bind_task(spec) for number, spec in description.versions.items()}
    factors = factor_columns(tasks, *participant_models(tasks))
    tables = ExportTables(tasks[1], factor_model(factors))
    for file in found.files:
        for table in tables_in(file):
            if why := tables.add(table):
                found.passed_over[table.name] = why
    shelf = Shelf()

    def read(group: dict[str, SourceTable]) -> tuple[list[RecordedSession], Shelved, Shelved]:
        people = _participants(group["participants"], tasks, factors)
        trials = _of_people(people, group["trials"], tables.models["trials"], "trial_index")
        _check_trials(trials, people, tasks)
        answers = _of_people(people, group["answers"], (Answer,), "question")
        own = list(_sessions(people, trials, answers, tasks, shelf))
        happened = _of_people(people, group["events"], (SessionEvent,), "run", "number")
        refused = _of_people(people, group["set_aside"], (SetAside,), "payload")
        return own, shelf.put(happened.rows), shelf.put(refused.rows)

    sessions, events, set_aside = zip(*map_ahead(read, tables.groups(), threads=2), strict=True)
    return Dataset(
        versions=description.versions,
        reading=description.reading.model_dump_json() if description.reading else "",
        sessions=list(chain.from_iterable(sessions)),
        events=events,
        set_aside=set_aside,
        notes=tables.notes,
    )


def _of_people(
    people: SourceTable, source: SourceTable, models: Sequence[type[BaseModel]], *keys: str
) -> SourceTable:
    table = _checked(source, *models).without_repeats("participant", *keys)
    table.reject(
        ~pl.col("participant").is_in(people.rows["participant"].implode()),
        "{participant} is not in the participants table. Remove them from both or neither.",
    )
    return table


def _sessions(
    people: SourceTable,
    trials: SourceTable,
    answers: SourceTable,
    tasks: Mapping[int, AnyTask],
    shelf: Shelf,
) -> Iterator[RecordedSession]:
    answer_rows = answers.rows.select(*Answer.model_fields).iter_rows(named=True)
    by_person = answers_by_participant(Answer(**row) for row in answer_rows)
    rows = trials.rows.sort("trial_index").select("participant", *tasks[1].trial_model.model_fields)
    parts = rows.partition_by("participant", as_dict=True, include_key=False)
    no_trials = rows.drop("participant").clear()
    for row in people.rows.iter_rows(named=True):
        facts = _participation(row)
        own = parts.get((facts.participant,), no_trials)
        arm = row[ARM] or ""
        fewest = arm_of(tasks[facts.study_version], arm).fewest_trials()
        if facts.override_included and own.height < fewest:
            raise YokedError(
                f"{facts.participant} lacks trials, so cannot be included by a researcher. "
                "Restore their rows, or empty their override_included."
            )
        yield RecordedSession(
            facts=facts,
            trials=shelf.put(own),
            answers=by_person.get(facts.participant, {}),
            arm=arm,
        )


def _participation(row: Mapping[str, Any]) -> Participation:
    with _faults_of(row):
        return Participation(**_cells(row, Participation))


def _cells(row: Mapping[str, Any], model: type[BaseModel]) -> dict[str, Any]:
    return {name: row[name] for name in model.model_fields}


@contextmanager
def _faults_of(row: Mapping[str, Any]) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        cause = FieldError.from_validation(error) if isinstance(error, ValidationError) else error
        raise file_error(row[FILE], str(cause), row=row[ROW]) from None


def _checked(source: SourceTable, *models: type[BaseModel]) -> SourceTable:
    """Holds every row to the models, a column at a time."""
    columns = columns_of(*models)
    table = source.typed(schema_of(*models), required=schema_of(*models), verbatim=_FREE_TEXT)
    table = table.with_columns(pl.col("participant").str.strip_chars())
    table.require_values(*(column.name for column in columns if not column.nullable))
    for column in columns:
        if column.dtype == pl.String and "enum" in column.rules:
            table = table.one_of(column.name, column.rules["enum"])
        _check_rules(table, column)
    return table


def _check_rules(table: SourceTable, column: Column) -> None:
    cell, found = pl.col(column.name), f"{column.name} is {{{column.name}!r}}"
    for rule, limit in column.rules.items():
        if rule in _BOUNDS:
            beyond, words = _BOUNDS[rule]
            table.reject(beyond(cell, limit), f"{found}, but must be {words} {limit:g}.")
        elif rule == "pattern":
            table.reject(~cell.str.contains(limit), f"{found}, which is not as Yoked wrote it.")
        elif rule == "maxLength":
            table.reject(cell.str.len_chars() > limit, f"{column.name} is too long. Shorten it.")


def _participants(source: SourceTable, tasks: Tasks, factors: Mapping[str, str]) -> SourceTable:
    people = _checked(_without_empty_reasons(source), Participation, factor_model(factors))
    people = people.without_repeats("participant")
    people.require_identifiers()
    version = pl.col("study_version")
    people.reject(~version.is_in(list(tasks)), "the export has no study version {study_version}.")
    people.require_values("condition", where=pl.col("status") == "finished")
    people.require_values("seed", where=pl.col("condition").is_not_null())
    cells, columns = cell_rows(tasks, factors), ["condition", *factors.values()]
    for column in columns:
        people = people.one_of(
            column, cells[column].drop_nulls().unique(maintain_order=True).to_list()
        )
    keys = ["study_version", *columns]
    people = SourceTable(
        people.rows.join(cells, keys, "left", nulls_equal=True, maintain_order="left")
    )
    people.reject(
        pl.col("condition").is_not_null() & pl.col(ARM).is_null(),
        f"{{participant}} is in no cell of version {{study_version}}. Check {', '.join(columns)}.",
    )
    return people


def _without_empty_reasons(source: SourceTable) -> SourceTable:
    """R writes NA for an empty cell, but a researcher may have typed it. If the program wrote it,
    the decision beside it has the same word."""
    reason, decision = (pl.col(column_key(f"override_{name}")) for name in ("reason", "included"))
    empty = (reason.str.strip_chars() == "") | (reason.eq_missing(decision) & is_missing(reason))
    return source.with_columns(pl.when(~empty).then(reason))


def _check_trials(trials: SourceTable, people: SourceTable, tasks: Mapping[int, AnyTask]) -> None:
    due = pl.DataFrame(
        [
            (number, arm, index, name)
            for number, whole in tasks.items()
            for arm, task in arms_of(whole).items()
            for index, name in enumerate(p.name for p in task.phases() for _ in range(p.trials))
        ],
        schema=["study_version", ARM, "trial_index", "due_phase"],
        orient="row",
    )
    assigned = people.rows.select("participant", "study_version", ARM, assigned="condition")
    joined = SourceTable(
        trials.rows.join(assigned, on="participant", maintain_order="left").join(
            due, on=["study_version", ARM, "trial_index"], how="left", maintain_order="left"
        )
    )
    joined.reject(pl.col("assigned").is_null(), "{participant} has trials, but no condition.")
    joined.reject(
        pl.col("due_phase").is_null() & (not tasks[1].open_ended),
        "the schedule ends before trial {trial_index}.",
    )
    joined.reject(
        (pl.col("phase") != pl.col("due_phase")) & tasks[1].scheduled,
        "trial {trial_index} is in phase {phase}, but the settings put it in {due_phase}.",
    )
    if not tasks[1].scheduled:
        # Such sessions have no set length, so only a gap can show that rows were lost.
        joined.reject(
            pl.col("trial_index") >= pl.len().over("participant"),
            "{participant} lacks some of the trials before {trial_index}. Restore their rows.",
        )
    # Scoring every row would take long; one for each pattern of empty cells finds what is missing.
    empty = pl.col(list(tasks[1].trial_model.model_fields)).is_null().name.suffix(" is empty")
    examples = joined.rows.filter(
        pl.struct("study_version", ARM, "phase", empty).is_first_distinct()
    )
    for row in examples.iter_rows(named=True):
        task = arm_of(tasks[row["study_version"]], row[ARM])
        with _faults_of(row):
            step = task.step_model(**_cells(row, task.step_model))
            scored = task.score(step, task.response_model(**_cells(row, task.response_model)))
        if lost := [name for name, value in scored if value is not None and row[name] is None]:
            cause = f"{lost[0]} is empty. Fill it in from the original."
            raise file_error(row[FILE], cause, row=row[ROW])
        # Points and angles may differ by the source's rounding, but a yes or no cannot.
        if odd := [
            name for name, value in scored if isinstance(value, bool) and row[name] != value
        ]:
            cause = f"{odd[0]} contradicts the response. Restore its columns from the original."
            raise file_error(row[FILE], cause, row=row[ROW])
