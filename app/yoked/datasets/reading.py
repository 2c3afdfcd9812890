"""From the paths that a user names to a dataset, with no database."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from yoked.datasets.dataset import Dataset, unbroken_trials
from yoked.datasets.described import find_description
from yoked.datasets.exported import read_export
from yoked.datasets.files import find_files
from yoked.datasets.frozen_files import take_frozen_files
from yoked.datasets.laid_out import read_layout
from yoked.datasets.mapped import read_mapped
from yoked.datasets.own_files import take_files
from yoked.errors import YokedError
from yoked.sessions.marking import notes_on_tests
from yoked.tasks.table.map import TableMap, read_map


def read_dataset(
    paths: Sequence[Path],
    *,
    map: Path | Mapping[str, Any] | TableMap | None = None,
    task: str | None = None,
    under: Path | None = None,
) -> Dataset:
    """Read a Yoked export, or files in a task's own layout, from files, folders and zips.

    With a `map`, the files are anybody's table of trials. `task` says whose layout they are in,
    where it could be that of several. With `under`, messages name files relative to that folder.
    """
    source = None if map is None else read_map(map)
    try:
        with find_files(paths, under=under) as found:
            description = None if source else find_description(found)
            own_task = "table" if source else description and description.latest.task
            if task and own_task and task != own_task:
                raise YokedError(
                    f"These files are of the task {own_task}. Leave out --task {task}."
                )
            files = take_files(description, found) if description else {}
            frozen = take_frozen_files(found) if description else {}
            if source:
                found.passed_over.pop(Path(map).as_posix() if isinstance(map, Path) else "", None)
                dataset = read_mapped(source, found, title=_title(paths))
            elif description and description.participants is None:
                dataset = read_export(description, found)
            else:
                dataset = read_layout(description, found, title=_title(paths), task_name=task)
    except OSError as error:
        raise YokedError(
            f"The files could not be read: {error.strerror}. Large ones need room in the "
            "temporary folder, which TMPDIR names."
        ) from error
    passed_over = (f"{name} was passed over: {why}." for name, why in found.passed_over.items())
    tests = description.test_sessions if description else 0
    notes = [*passed_over, *dataset.notes, *notes_on_tests(tests), *_gaps(dataset)]
    sources = (description and description.sources) or {}
    return replace(
        dataset, notes=notes, test_sessions=tests, files=files, frozen=frozen, sources=sources
    )


def _title(paths: Sequence[Path]) -> str:
    first = "".join(path.absolute().name[:100] for path in paths[:1]) or "Files"
    return first if len(paths) < 2 else f"{first} and {len(paths) - 1} more"


def _gaps(dataset: Dataset) -> Iterator[str]:
    for session in dataset.sessions:
        task = dataset.task_of(session)
        expected, stored = task.fewest_trials(), session.trial_count
        if session.facts.condition and stored < expected:
            yield (
                f"{session.facts.participant} is incomplete, with {stored} of "
                f"{expected} trials; the first missing is trial {unbroken_trials(session.trials)}."
            )
        elif session.complete:
            yield from (
                f"{session.facts.participant} has no answer to {question.key}, so no exclusion "
                "that rests on it could be checked."
                for question in task.questions
                if question.key not in session.answers
            )
