"""Reads a Yoked export back. Measures and twins are not read: they follow from the trials."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import polars as pl
from pydantic import BaseModel, ValidationError

from yoked.datasets.columns import (
    Answer,
    Column,
    Participation,
    SessionEvent,
    SetAside,
    Who,
    columns_of,
    schema_of,
)
from yoked.datasets.dataset import Dataset, RecordedSession
from yoked.datasets.description import Description
from yoked.datasets.files import SourceFile
from yoked.datasets.parsing import Workbook, parse_table
from yoked.errors import FieldError, YokedError
from yoked.studies.validation import bind_task
from yoked.tasks.columns import table_schema
from yoked.tasks.formats import FILE, ROW, SourceTable, file_error
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Scalar

_FREE_TEXT = ("participant", "question", "answer", "override_reason", "problem", "payload")
_TABLE_NAMES = {
    # As a file, as a sheet that may be continued, and as Psych-DS names it.
    name: re.compile(rf"{name}( \d+)?|.*description-{name.replace('_', '')}_data")
    for name in ("participants", "trials", "answers", "events", "set_aside")
}
_BOUNDS = {
    "minimum": (pl.Expr.lt, "at least"),
    "maximum": (pl.Expr.gt, "at most"),
    "exclusiveMinimum": (pl.Expr.le, "above"),
    "exclusiveMaximum": (pl.Expr.ge, "below"),
}


def parse_description(file: str, content: bytes) -> Description:
    try:
        description = Description.model_validate_json(content.decode("utf-8-sig"))
        for spec in description.versions.values():
            bind_task(spec)
    except ValidationError as error:
        raise _not_a_description(file, FieldError.from_validation(error)) from None
    except (FieldError, UnicodeDecodeError) as error:
        raise _not_a_description(file, error) from None
    return description


def _not_a_description(file: str, error: Exception) -> YokedError:
    return file_error(file, f"this is not as Yoked wrote it. Export the study again.\n{error}")


def answers_by_participant(answers: Iterable[Answer]) -> dict[str, dict[str, Scalar]]:
    grouped: dict[str, dict[str, Scalar]] = {}
    for row in answers:
        number = row.is_number and re.fullmatch(r"(-?\d{1,18})(\.0)?", row.answer or "")
        value = int(number[1]) if number else row.answer
        grouped.setdefault(row.participant, {})[row.question] = value
    return grouped


def read_export(
    description: Description,
    files: Sequence[SourceFile],
    workbooks: Mapping[str, Workbook],
) -> Dataset:
    tasks = {number: bind_task(spec) for number, spec in description.versions.items()}
    trial_model = tasks[1].trial_model
    people = _participants(_find("participants", files, workbooks), tasks)

    def read(name: str, *models: type[BaseModel], keys: Sequence[str]) -> SourceTable:
        table = _checked(_find(name, files, workbooks), *models).without_repeats(
            "participant", *keys
        )
        table.reject(
            ~pl.col("participant").is_in(people.rows["participant"].implode()),
            "{participant} is not in the participants table. Remove them from both or neither.",
        )
        return table

    trials = read("trials", Who, trial_model, keys=["trial_index"])
    _check_trials(trials, people, tasks)
    answers = read("answers", Answer, keys=["question"]).rows.select(*Answer.model_fields)
    by_person = answers_by_participant(Answer(**row) for row in answers.iter_rows(named=True))
    parts = trials.rows.sort("trial_index").partition_by("participant", as_dict=True)
    sessions = [
        _session(
            _participation(row),
            parts.get((row["participant"],), trials.rows.clear())[list(table_schema(trial_model))],
            by_person.get(row["participant"], {}),
            tasks[row["study_version"]],
        )
        for row in people.rows.iter_rows(named=True)
    ]
    return Dataset(
        versions=description.versions,
        sessions=sessions,
        events=read("events", SessionEvent, keys=["run", "number"]).rows,
        set_aside=read("set_aside", SetAside, keys=["payload"]).rows,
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


def _session(
    facts: Participation, trials: pl.DataFrame, answers: Mapping[str, Scalar], task: AnyTask
) -> RecordedSession:
    if facts.override_included and trials.height < task.phase_ends()[-1]:
        raise YokedError(
            f"{facts.participant} lacks trials, so cannot be included by a researcher. "
            "Restore their rows, or empty their override_included."
        )
    return RecordedSession(facts=facts, trials=trials, answers=answers)


def _find(name: str, files: Sequence[SourceFile], workbooks: Mapping[str, Workbook]) -> SourceTable:
    matches = _TABLE_NAMES[name].fullmatch
    tables = [
        parse_table(file)
        for file in files
        if file.name not in workbooks and matches(file.path.stem)
    ] + [
        workbook.table(sheet)
        for workbook in workbooks.values()
        for sheet in workbook.sheet_names
        if matches(sheet.lower())
    ]
    if not tables:
        raise YokedError(f"The export has no {name} table. Give all its files, under their names.")
    return SourceTable.stack(tables)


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


def _participants(source: SourceTable, tasks: Mapping[int, AnyTask]) -> SourceTable:
    people = _checked(source, Participation).without_repeats("participant")
    people.require_identifiers()
    version = pl.col("study_version")
    people.reject(~version.is_in(list(tasks)), "the export has no study version {study_version}.")
    conditions = dict.fromkeys(name for task in tasks.values() for name in task.conditions())
    people.require_values("condition", where=pl.col("status") == "finished")
    people.require_values("seed", where=pl.col("condition").is_not_null())
    # R writes NA for an empty cell.
    overridden = pl.col("override_included").is_not_null()
    return people.one_of("condition", conditions).with_columns(
        override_reason=pl.when(overridden).then("override_reason")
    )


def _check_trials(trials: SourceTable, people: SourceTable, tasks: Mapping[int, AnyTask]) -> None:
    due = pl.DataFrame(
        [
            (number, index, name)
            for number, task in tasks.items()
            for index, name in enumerate(p.name for p in task.phases() for _ in range(p.trials))
        ],
        schema=["study_version", "trial_index", "due_phase"],
        orient="row",
    )
    assigned = people.rows.select("participant", "study_version", assigned="condition")
    joined = SourceTable(
        trials.rows.join(assigned, on="participant", maintain_order="left").join(
            due, on=["study_version", "trial_index"], how="left", maintain_order="left"
        )
    )
    joined.reject(pl.col("assigned").is_null(), "{participant} has trials, but no condition.")
    joined.reject(pl.col("due_phase").is_null(), "the schedule ends before trial {trial_index}.")
    joined.reject(
        pl.col("phase") != pl.col("due_phase"),
        "trial {trial_index} is in phase {phase}, but the settings put it in {due_phase}.",
    )
    # Scoring every row would take long; one for each pattern of empty cells finds what is missing.
    empty = pl.col(list(tasks[1].trial_model.model_fields)).is_null().name.suffix(" is empty")
    examples = joined.rows.filter(pl.struct("study_version", "phase", empty).is_first_distinct())
    for row in examples.iter_rows(named=True):
        task = tasks[row["study_version"]]
        with _faults_of(row):
            step = task.step_model(**_cells(row, task.step_model))
            scored = task.score(step, task.response_model(**_cells(row, task.response_model)))
        if lost := [name for name, value in scored if value is not None and row[name] is None]:
            cause = f"{lost[0]} is empty. Fill it in from the original."
            raise file_error(row[FILE], cause, row=row[ROW])
