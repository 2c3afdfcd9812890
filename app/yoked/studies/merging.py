"""Brings an edit that began from an older version together with the edits made since."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from datetime import datetime
from difflib import unified_diff

from yoked.studies.changes import (
    QUESTION_ORDER,
    Outline,
    differing_paths,
    document_of,
    outline_of,
    overlap,
    set_value,
    text_at,
    value_at,
)
from yoked.studies.files import version_named_in
from yoked.studies.history import Edit, last_to_change
from yoked.studies.spec import StudySpec
from yoked.studies.store import refuse_another_study
from yoked.studies.validation import parse_spec
from yoked.studies.versions import Version


@dataclass(frozen=True, kw_only=True)
class Clash:
    """A setting at which saving would overwrite another edit, so that someone has to choose."""

    path: str
    theirs: str
    mine: str
    number: int
    """Of the version that brought theirs in."""
    author: str | None
    saved_at: datetime


def merge(history: Sequence[Edit], spec: StudySpec, *, base: Edit) -> tuple[Outline, list[Clash]]:
    """The latest version with the changes from `base` to `spec`, and where both sides changed."""
    mine, theirs = outline_of(spec), history[-1].outline
    their_paths = differing_paths(base.outline, theirs)
    merged, clashes = deepcopy(theirs), {}
    for my_path in differing_paths(base.outline, mine):
        # If one side removed a question that the other reworded, the whole question clashes.
        overlapping = [path for path in their_paths if overlap(path, my_path)]
        path = min([my_path, *overlapping], key=len)
        _adopt(merged, mine, path)
        if overlapping and value_at(mine, path) != value_at(theirs, path):
            clashes[path] = _clash(path, history, mine, last_to_change(path, history))
    return merged, list(clashes.values())


def overwritten_by_file(
    history: Sequence[Edit], spec: StudySpec, *, content: bytes, author: str
) -> list[Clash]:
    """The edits that the file may not know of, and would undo.

    Those are the edits since the version that its heading names, or else all of them. But someone
    who keeps a study in a file may go on changing what they saved from it. They may even go back
    to an old value, if the file shows that it is not simply an old copy.
    """
    refuse_another_study(history[-1].version, spec)
    began_as = version_named_in(content, (edit.version for edit in history))
    mine = outline_of(spec)
    since = [edit for edit in history if not began_as or edit.version.number >= began_as.number]
    own = {e.version.number for e in since if e.version.from_file and e.version.author == author}
    known = max(own & _versions_seen_in(mine, history), default=0)
    clashes = []
    for path in differing_paths(history[-1].outline, mine):
        if last := last_to_change(path, since[1:]):
            goes_back = any(value_at(edit.outline, path) == value_at(mine, path) for edit in since)
            if last.number not in own or (goes_back and last.number > known):
                clashes.append(_clash(path, history, mine, last))
    return clashes


def _versions_seen_in(outline: Outline, history: Sequence[Edit]) -> set[int]:
    """The numbers of those that were the first to have one of its values."""
    seen = set()
    for path in {change.path for edit in history for change in edit.changes}:
        value = value_at(outline, path)
        holders = [edit.version.number for edit in history if value_at(edit.outline, path) == value]
        seen.update(holders[:1])
    return seen


def keep_theirs(spec: StudySpec, latest: Edit, clashes: Iterable[Clash]) -> StudySpec:
    """`spec`, but as `latest` has it at these clashes. Raises FieldError if that does not fit."""
    # With its own settings, so that what it leaves to a default stays so.
    outline = outline_of(spec) | {"settings": deepcopy(spec.settings)}
    for clash in clashes:
        _adopt(outline, latest.outline, clash.path)
    return parse_spec(document_of(outline))


def describe(clashes: Iterable[Clash]) -> str:
    """For a terminal: the lines that would go, marked with -, and those that would come, with +."""
    lines = []
    for clash in clashes:
        by = f" by {clash.author}" if clash.author else ""
        saved = f"{clash.saved_at.astimezone():%Y-%m-%d %H:%M %Z}"
        lines.append(f"{clash.path}, changed in version {clash.number}{by} at {saved}")
        difference = unified_diff(clash.theirs.splitlines(), clash.mine.splitlines(), n=0)
        lines += [f"  {line[0]} {line[1:]}" for line in list(difference)[2:] if line[0] != "@"]
    return "\n".join(lines)


def _clash(path: str, history: Sequence[Edit], mine: Outline, last: Version | None) -> Clash:
    last = last or history[-1].version
    return Clash(
        path=path,
        theirs=text_at(history[-1].outline, path),
        mine=text_at(mine, path),
        number=last.number,
        author=last.author,
        saved_at=last.created_at,
    )


def _adopt(outline: Outline, source: Outline, path: str) -> None:
    order, wanted = value_at(outline, QUESTION_ORDER), value_at(source, QUESTION_ORDER)
    if path == QUESTION_ORDER:
        order = _interleaved(wanted, order)
    else:
        set_value(outline, path, deepcopy(value_at(source, path)))
        order = _interleaved(order, wanted)
    questions = outline["questionnaire"]
    outline["questionnaire"] = {key: questions[key] for key in order if key in questions}


def _interleaved(order: list[str], other: list[str]) -> list[str]:
    """`order`, with each key that only `other` has put behind the one that it follows there."""
    keys = list(order)
    for position, key in enumerate(other):
        if key not in keys:
            keys.insert(keys.index(other[position - 1]) + 1 if position else 0, key)
    return keys
