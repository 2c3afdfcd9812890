"""From the paths that a user names to a dataset, with no database."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from yoked.datasets.columns import Participation
from yoked.datasets.dataset import Dataset, RecordedSession, seed_for, unbroken_trials
from yoked.datasets.description import DESCRIPTION_FILE, DESCRIPTION_NAME, Description
from yoked.datasets.exported import answers_by_participant, parse_description, read_export
from yoked.datasets.files import SourceFile, find_files
from yoked.datasets.parsing import Workbook, parse_table
from yoked.errors import YokedError
from yoked.studies.spec import StudySpec
from yoked.studies.validation import bind_task
from yoked.tasks.formats import (
    FILE,
    ROW,
    FileFormat,
    SourceSession,
    SourceTable,
    column_key,
    file_error,
)
from yoked.tasks.protocol import AnyTask
from yoked.tasks.registry import task_class, task_classes

Layout = tuple[type[AnyTask], FileFormat]


def read_dataset(paths: Sequence[Path], *, under: Path | None = None) -> Dataset:
    """Read a Yoked export, or files in a task's own layout, from files, folders and zips.

    With `under`, messages name files relative to that folder.
    """
    files = find_files(paths, under=under)
    workbooks = {file.name: Workbook(file) for file in files if file.path.suffix == ".xlsx"}
    descriptions = {
        file.name: file.content for file in files if file.path.name == DESCRIPTION_FILE
    } | {
        name: workbook.text(DESCRIPTION_NAME).encode()
        for name, workbook in workbooks.items()
        if {DESCRIPTION_NAME, "codebook"} <= set(workbook.sheet_names)
    }
    if len(descriptions) > 1:
        raise YokedError(f"{' and '.join(descriptions)} are separate exports. Give one at a time.")
    description = parse_description(*descriptions.popitem()) if descriptions else None
    files = [file for file in files if file.path.suffix != ".json"]
    if description and description.participants is None:
        dataset = read_export(description, files, workbooks)
    else:
        tables = [(file, t) for file in files for t in _tables(file, workbooks.get(file.name))]
        dataset = _read_layout(description, tables)
    return replace(dataset, notes=[*dataset.notes, *_gaps(dataset)])


def _tables(file: SourceFile, workbook: Workbook | None) -> list[SourceTable]:
    if workbook:
        return [workbook.table(sheet) for sheet in workbook.sheet_names]
    # A .txt file in a folder is more often prose than a table.
    prose = file.path.suffix == ".txt" and b"participant" not in file.content[:1000].lower()
    return [] if prose and not file.named else [parse_table(file)]


def _read_layout(
    description: Description | None, tables: Sequence[tuple[SourceFile, SourceTable]]
) -> Dataset:
    layouts = [
        (task, layout)
        for task in ([task_class(description.latest.task)] if description else task_classes())
        for layout in task.formats()
    ]
    for task, layout in layouts:
        if any(_is_in(layout, table) for _, table in tables):
            spec = StudySpec(slug=layout.name, title=f"Files in {layout.title}", task=task.name)
            versions = description.versions if description else {1: spec}
            ours = SourceTable.stack([table for _, table in tables if _is_in(layout, table)])
            notes = list(_passed_over(layout, tables))
            sessions = _read_sessions(layout, ours, versions, description)
            return Dataset(versions=versions, sessions=sessions, notes=notes)
    raise _nothing_to_read([file for file, _ in tables], layouts)


def _is_in(layout: FileFormat, table: SourceTable) -> bool:
    (keys,) = table.headers.values()
    return any(column_key(name) in keys for name in layout.telltale_columns)


def _passed_over(
    layout: FileFormat, tables: Sequence[tuple[SourceFile, SourceTable]]
) -> Iterator[str]:
    """A folder may hold other tables. One without a header may be someone's damaged file."""
    used = {file.name for file, table in tables if _is_in(layout, table)}
    for file, table in tables:
        ((name, keys),) = table.headers.items()
        if _is_in(layout, table):
            if (
                table.rows.drop(FILE, ROW)
                .select(pl.all_horizontal(pl.all().is_null().all()))
                .item()
            ):
                yield f"{name} was passed over: it has a header, but no trials."
            continue
        headless = not keys or any(key.isdigit() for key in keys)
        if file.name not in used and (file.named or headless):
            raise file_error(
                name,
                f"there is no header with columns such as {', '.join(layout.telltale_columns)}. "
                "Restore it, or leave this file out.",
            )
        yield f"{name} was passed over: it has none of the columns of {layout.title}."


def _nothing_to_read(files: Sequence[SourceFile], layouts: Sequence[Layout]) -> YokedError:
    expected = "".join(
        f", or UTF-8 tables with the columns of {layout.title} "
        f"({', '.join(layout.telltale_columns)} and others)"
        for _, layout in layouts
    )
    cause = f"{files[0].name}: its columns are not known" if files else "No data files were found"
    return YokedError(f"{cause}. Give a whole Yoked export, with its {DESCRIPTION_FILE}{expected}.")


def _read_sessions(
    layout: FileFormat,
    table: SourceTable,
    versions: dict[int, StudySpec],
    description: Description | None,
) -> list[RecordedSession]:
    tasks = {number: bind_task(spec) for number, spec in versions.items()}
    known = (
        {facts.participant: facts for facts in description.participants or ()}
        if description
        else {}
    )
    answers = answers_by_participant(description.answers or ()) if description else {}
    # Someone whom the description does not list is taken to have run under the latest version.
    version = pl.lit(len(versions))
    if known and "participant" in table.rows:
        numbers = {participant: facts.study_version for participant, facts in known.items()}
        version = pl.col("participant").replace_strict(numbers, default=version)
    sessions = []
    for number, task in tasks.items():
        for source in layout.read(task, table.filter(version == number)):
            facts = known.get(source.participant) or _facts(source, number)
            sessions.append(
                RecordedSession(
                    facts=_with_status(facts, source, task),
                    trials=source.trials,
                    answers={**answers.get(source.participant, {}), **source.answers},
                )
            )
    if not sessions:
        raise file_error(next(iter(table.headers)), "there is a header, but there are no trials.")
    return sorted(sessions, key=lambda session: _natural_order(session.facts.participant))


def _facts(source: SourceSession, version: int) -> Participation:
    return Participation(
        participant=source.participant,
        kind="simulated" if source.simulated else "real",
        study_version=version,
        condition=source.condition,
        status="finished",
        seed=seed_for(source.participant),
    )


def _with_status(facts: Participation, source: SourceSession, task: AnyTask) -> Participation:
    cut_short = facts.status == "finished" and source.trials.height < task.phase_ends()[-1]
    status = "timed_out" if cut_short else facts.status
    return facts.model_copy(update={"status": status, "condition": source.condition})


def _natural_order(participant: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), participant), participant


def _gaps(dataset: Dataset) -> Iterator[str]:
    for session in dataset.sessions:
        task = dataset.tasks[session.facts.study_version]
        expected = task.phase_ends()[-1]
        if session.facts.condition and session.trials.height < expected:
            yield (
                f"{session.facts.participant} is incomplete, with {session.trials.height} of "
                f"{expected} trials; the first missing is trial {unbroken_trials(session.trials)}."
            )
        elif session.complete:
            yield from (
                f"{session.facts.participant} has no answer to {question.key}, so no exclusion "
                "that rests on it could be checked."
                for question in task.questions
                if question.key not in session.answers
            )
