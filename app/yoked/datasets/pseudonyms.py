"""Finds the names in imported files that say who someone is, which viewers must not see."""

import re
import secrets

from yoked.datasets.dataset import Dataset
from yoked.sessions.free_text import WITHHELD
from yoked.studies.spec import StudySpec
from yoked.tasks.formats import column_key
from yoked.tasks.table.map import TableMap
from yoked.tasks.table.settings import TableSettings
from yoked.tasks.table.task import TableTask

CODED_NOTE = (
    "The participants' names look like recruiters' IDs, email addresses or people's names, which "
    "viewers may not see. So everyone was given a random code. A researcher can search for a "
    "name, and an export with identifiers lists them all."
)

_EMAIL = r"[^\s@]@[^\s@]+\.[a-z]{2}"
_PROLIFIC_OR_CONNECT = r"[0-9a-f]{24}|[0-9a-f]{32}"
_MTURK = r"(?-i:A(?=[A-Z]*\d)[A-Z0-9]{11,20})"
# Also as part of a name, such as a file's.
_PERSONAL_VALUE = re.compile(
    rf"{_EMAIL}|(?<![a-z0-9])({_PROLIFIC_OR_CONNECT}|{_MTURK})(?![a-z0-9])", re.IGNORECASE
)
_PERSONAL_COLUMN = re.compile(
    r"prolific|worker|turk|(?<!per)sona|student|mail|^(first|last|sur|full|user|participant)?name$"
)


def has_personal_names(dataset: Dataset) -> bool:
    # An export's map tells of the first table, whose names have been replaced already.
    maps = () if dataset.described else map(_map_in, dataset.versions.values())
    columns = (source.participant for source in maps if source)
    return any(_PERSONAL_COLUMN.search(column_key(column)) for column in columns) or any(
        _PERSONAL_VALUE.search(each.facts.participant) for each in dataset.sessions
    )


def codes_for(dataset: Dataset) -> dict[str, str]:
    """By name. All get one or none does, since a mistyped ID looks like nothing in particular."""
    coded = dataset.sessions if has_personal_names(dataset) else ()
    return {each.facts.participant: f"p-{secrets.token_hex(6)}" for each in coded}


def without_personal_skips(spec: StudySpec, *, coded: bool) -> StudySpec:
    """The settings hold the map, whose `[skip]` may name the people who were left out."""
    if not (source := _map_in(spec)):
        return spec

    def shown(column: str, value: str) -> str:
        key = column_key(column)
        names_people = _PERSONAL_COLUMN.search(key) or (
            coded and key == column_key(source.participant)
        )
        return WITHHELD if value and (names_people or _PERSONAL_VALUE.search(value)) else value

    skip = {column: [shown(column, v) for v in values] for column, values in source.skip.items()}
    settings = spec.settings | {"map": source.model_dump(mode="json") | {"skip": skip}}
    return spec.model_copy(update={"settings": settings})


def _map_in(spec: StudySpec) -> TableMap | None:
    return TableSettings.model_validate(spec.settings).map if spec.task == TableTask.name else None
