"""Finds and reads the description that every export has."""

from collections.abc import Iterator

from pydantic import ValidationError

from yoked.datasets.description import (
    DESCRIPTION_FILE,
    DESCRIPTION_NAME,
    SOURCE_FOLDER,
    Description,
)
from yoked.datasets.files import FoundFiles, SourceFile
from yoked.datasets.sheets import open_sheets
from yoked.errors import FieldError, TooLargeError, YokedError
from yoked.studies.twins import upgraded
from yoked.studies.validation import bind_task
from yoked.tasks.formats import file_error
from yoked.tasks.registry import task_class

_MAX_CHARACTERS = 64 * 2**20
# They are written with every export and say nothing that the description does not.
_COMPANIONS = ("codebook.md", "dataset_description.json")


def find_description(found: FoundFiles) -> Description | None:
    """Its file and its companions leave `found`, since they hold no tables."""
    texts = ((file.name, text) for file in found.files if (text := _text_in(file)) is not None)
    if (first := next(texts, None)) is None:
        return None
    if second := next(texts, None):
        raise YokedError(f"{first[0]} and {second[0]} are separate exports. Give one at a time.")
    _narrow_to_source(found, first[0])
    found.files = [file for file in found.files if file.path.name != DESCRIPTION_FILE]
    for name in [name for name in found.passed_over if name.rpartition("/")[2] in _COMPANIONS]:
        del found.passed_over[name]
    return _parse(*first)


def _narrow_to_source(found: FoundFiles, name: str) -> None:
    """A BIDS export holds a plain one, from which all else in it follows."""
    root, inside, _ = name.rpartition(f"{SOURCE_FOLDER}/{DESCRIPTION_FILE}")
    if not inside or f"{root}dataset_description.json" not in found.passed_over:
        return

    def is_kept(other: str) -> bool:
        return other.startswith(f"{root}{SOURCE_FOLDER}/") or not other.startswith(root)

    found.files = [file for file in found.files if is_kept(file.name)]
    found.passed_over = {other: why for other, why in found.passed_over.items() if is_kept(other)}


def _text_in(file: SourceFile) -> str | None:
    if file.path.name == DESCRIPTION_FILE:
        return _joined(file, file.text_blocks())
    if file.path.suffix == ".xlsx":
        with open_sheets(file) as sheets:
            if {DESCRIPTION_NAME, "codebook"} <= sheets.keys():
                return _joined(file, (row[0] or "" for row in sheets[DESCRIPTION_NAME] if row))
    return None


def _joined(file: SourceFile, pieces: Iterator[str]) -> str:
    kept, length = [], 0
    for piece in pieces:
        kept.append(piece)
        length += len(piece)
        if length > _MAX_CHARACTERS:
            raise TooLargeError(
                f"{file.name}: the study's description is over {_MAX_CHARACTERS // 2**20} MB. "
                "Export the study as csv or parquet."
            )
    return "".join(kept)


def _parse(file: str, text: str) -> Description:
    try:
        description = Description.model_validate_json(text)
        for number, spec in description.versions.items():
            description.versions[number] = upgraded(task_class(spec.task), spec, spec.settings)
            bind_task(description.versions[number])
    except (ValidationError, FieldError) as error:
        cause = FieldError.from_validation(error) if isinstance(error, ValidationError) else error
        problem = f"this is not as Yoked wrote it. Export the study again.\n{cause}"
        raise file_error(file, problem) from None
    return description
