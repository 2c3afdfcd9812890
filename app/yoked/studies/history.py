"""A study's versions, each with what it changed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from yoked.errors import NotFoundError
from yoked.studies.changes import Change, Outline, changes_between, outline_of, overlap
from yoked.studies.editing import without_codes
from yoked.studies.store import Study
from yoked.studies.versions import Version, list_versions


@dataclass(frozen=True)
class Edit:
    version: Version
    outline: Outline
    changes: list[Change]
    """From the version before. The first has none."""


def read_history(connection: Connection, study: Study, *, with_codes: bool = True) -> list[Edit]:
    """Oldest first, and up to the version that `study` has."""
    edits: list[Edit] = []
    for stored in list_versions(connection, study_id=study.id):
        if stored.number > study.version.number:
            break
        version = stored if with_codes else replace(stored, spec=without_codes(stored.spec))
        outline = outline_of(version.spec, version.task)
        changes = changes_between(edits[-1].outline, outline) if edits else []
        edits.append(Edit(version, outline, changes))
    return edits


def numbered(history: Sequence[Edit], number: str | None) -> Edit:
    """With no number, the latest."""
    for edit in reversed(history):
        if number in (None, str(edit.version.number)):
            return edit
    latest = history[-1].version.number
    raise NotFoundError(f"This study has no version {number!r}. Its latest is {latest}.")


def last_to_change(path: str, history: Sequence[Edit]) -> Version | None:
    for edit in reversed(history):
        if any(overlap(path, change.path) for change in edit.changes):
            return edit.version
    return None
