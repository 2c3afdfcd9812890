"""Reads files in a task's own layout, whether Yoked wrote them or another program did."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise

import polars as pl

from yoked.datasets.columns import Participation
from yoked.datasets.dataset import Dataset, RecordedSession, seed_for
from yoked.datasets.description import DESCRIPTION_FILE, Description
from yoked.datasets.exported import answers_by_participant
from yoked.datasets.files import FoundFiles, SourceFile
from yoked.datasets.grouping import Grouping
from yoked.datasets.parsing import tables_in
from yoked.datasets.raw_table import RawTable
from yoked.datasets.shelf import Shelf
from yoked.errors import YokedError
from yoked.studies.spec import StudySpec
from yoked.studies.validation import bind_task
from yoked.tasks.formats import FILE, FileFormat, SourceSession, SourceTable, column_key, file_error
from yoked.tasks.protocol import AnyTask
from yoked.tasks.registry import task_class, task_classes
from yoked.tasks.table.levels import natural_order

_MOST_NAMED = 5
_ROWS = "rows"

Layout = tuple[type[AnyTask], FileFormat]


class UnknownLayoutError(YokedError):
    """No file is in a layout that a task knows, though a map might make sense of them."""


def read_layout(
    description: Description | None, found: FoundFiles, *, title: str, task_name: str | None
) -> Dataset:
    """The first table that is in some layout decides which. `title` is for files without one."""
    # Files that name no task go to the one that brought their layout, not to one derived from it.
    owners = [task for task in task_classes() if "formats" in vars(task)]
    task_name = description.latest.task if description else task_name
    tasks = [task_class(task_name)] if task_name else owners
    layouts = [(task, layout) for task in tasks for layout in task.formats()]
    grouping = Grouping()
    headers: dict[str, Collection[str]] = {}
    used: set[SourceFile] = set()
    others: list[tuple[SourceFile, str, Collection[str]]] = []
    for file in found.files:
        for table in tables_in(file):
            if not (matching := [each for each in layouts if _is_in(each[1], table)]):
                others.append((file, table.name, table.keys))
                continue
            layouts = matching[:1]
            used.add(file)
            headers[table.name] = table.keys
            if not grouping.add(_ROWS, table.parts(layouts[0][1].row_model.model_fields)):
                found.passed_over[table.name] = "it has a header, but no trials"
    if not used:
        raise _nothing_to_read(found, layouts)
    ((task, layout),) = layouts
    for file, name, keys in others:
        if file not in used and may_be_damaged(file, keys):
            raise file_error(
                name,
                f"there is no header with columns such as {', '.join(layout.telltale_columns)}. "
                "Restore it, or leave this file out.",
            )
        found.passed_over[name] = f"it has none of the columns of {layout.title}"
    spec = StudySpec(slug=layout.name, title=title, task=task.name)
    versions = description.versions if description else {1: spec}
    tables = (
        SourceTable(rows, {name: headers[name] for name in rows[FILE].unique(maintain_order=True)})
        for group in grouping.groups()
        for rows in group.values()
    )
    sessions = list(_sessions(layout, tables, versions, description))
    if not sessions:
        raise file_error(next(iter(headers)), "there is a header, but there are no trials.")
    sessions.sort(key=lambda session: natural_order(session.facts.participant))
    for one, other in pairwise(session.facts.participant for session in sessions):
        if one == other:
            raise YokedError(f"{one} is in two files, under two names. Leave one of them out.")
    return Dataset(versions=versions, sessions=sessions, described=description is not None)


def _is_in(layout: FileFormat, table: RawTable) -> bool:
    return any(column_key(name) in table.keys for name in layout.telltale_columns)


def may_be_damaged(file: SourceFile, keys: Collection[str]) -> bool:
    """A folder may hold other tables and prose. A table without a header may be someone's."""
    headless = not keys or any(key.isdigit() for key in keys)
    return file.named or (headless and file.path.suffix != ".txt")


def _nothing_to_read(found: FoundFiles, layouts: Sequence[Layout]) -> YokedError:
    expected = "".join(
        f", or tables with the columns of {layout.title} "
        f"({', '.join(layout.telltale_columns)} and others)"
        for _, layout in layouts
    )
    causes = {file.name: "its columns are not known" for file in found.files} | found.passed_over
    named = [f"{name}: {why}" for name, why in list(causes.items())[:_MOST_NAMED]]
    if len(causes) > _MOST_NAMED:
        named.append(f"Nor could {len(causes) - _MOST_NAMED:,} more be used")
    cause = ". ".join(named) or "No data files were found"
    return UnknownLayoutError(
        f"{cause}. Give a whole Yoked export, with its {DESCRIPTION_FILE}{expected}. Any other "
        "table of trials needs a map of its columns: add --map FILE, or use the Import page."
    )


def _sessions(
    layout: FileFormat,
    tables: Iterator[SourceTable],
    versions: Mapping[int, StudySpec],
    description: Description | None,
) -> Iterator[RecordedSession]:
    tasks = {number: bind_task(spec) for number, spec in versions.items()}
    known = {each.participant: each for each in (description and description.participants) or ()}
    answers = answers_by_participant((description and description.answers) or ())
    codes = (description and description.participant_codes) or {}
    # Someone whom the description does not list is taken to have run under the latest version.
    version = pl.lit(len(versions))
    if known:
        numbers = {participant: facts.study_version for participant, facts in known.items()}
        version = pl.col("participant").str.strip_chars().replace_strict(numbers, default=version)
    shelf = Shelf()
    for table in tables:
        for number, task in tasks.items():
            for source in layout.read(task, table.filter(version == number)):
                facts = known.get(source.participant) or _facts(source, number)
                changes = {
                    "participant": codes.get(source.participant, source.participant),
                    "condition": source.condition,
                }
                if facts.status == "finished" and source.trials.height < task.phase_ends()[-1]:
                    changes["status"] = "timed_out"
                yield RecordedSession(
                    facts=facts.model_copy(update=changes),
                    trials=shelf.put(source.trials),
                    answers={**answers.get(source.participant, {}), **source.answers},
                )


def _facts(source: SourceSession, version: int) -> Participation:
    return Participation(
        participant=source.participant,
        kind="simulated" if source.simulated else "real",
        study_version=version,
        condition=source.condition,
        status="finished",
        seed=seed_for(source.participant),
    )
