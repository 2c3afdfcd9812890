"""Fills the form from a study, and applies to the study only what the researcher changed."""

import re
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

from yoked.errors import FieldError
from yoked.studies.changes import Outline, document_of, outline_of, set_value, value_at
from yoked.studies.editing import editable_spec
from yoked.studies.spec import StudySpec
from yoked.studies.validation import NO_TARGET, parse_spec
from yoked.studies.versions import Version
from yoked.web.dashboard.study_form.fields import Field
from yoked.web.dashboard.study_form.names import Names
from yoked.web.dashboard.study_form.sections import question_fields, sections_of

Values = Mapping[str, str]
"""Each control's text, by path. `questionnaire` lists its rows; the stored ones are 0, 1, 2, …"""


class StudyForm:
    def __init__(self, version: Version) -> None:
        self.version = version
        self.sections = sections_of(version)
        self._spec = editable_spec(version)
        self._rows_by_key = {q.key: str(row) for row, q in enumerate(self._spec.questionnaire)}
        self.stored = self.values_of(outline_of(version.spec, version.task))

    def values_of(self, outline: Outline) -> dict[str, str]:
        """What the form shows for this state of the study."""
        new_rows = map(str, count(len(self._rows_by_key)))
        document = document_of(outline)
        questions = document["questionnaire"] = {
            self._rows_by_key.get(question["key"]) or next(new_rows): question
            for question in document["questionnaire"]
        }
        rows = {"questionnaire": "\n".join(questions)}
        return rows | {f.path: f.show(value_at(document, f.path)) for f in self._fields(rows)}

    def read(self, typed: Values) -> StudySpec:
        """Raises FieldError. A control that was not sent counts as untouched."""
        values = {**self.stored, **typed}
        document = self._spec.model_dump(mode="json")
        document["questionnaire"] = _in_rows(document["questionnaire"])
        unreadable = {}
        for field in self._touched(values):
            try:
                set_value(document, field.path, field.read(values.get(field.path, "")))
            except ValueError as error:
                unreadable[field.path] = str(error)
        targets = [values[f.path] for f in self._fields(values) if f.path.startswith("targets.")]
        if targets and not any(targets):
            unreadable["targets"] = NO_TARGET
        document["questionnaire"] = [
            _without_unused_options(document["questionnaire"].get(row, {})) for row in _rows(values)
        ]
        try:
            spec = parse_spec(document)
        except FieldError as error:
            raise FieldError(_by_row(error.problems, _rows(values)) | unreadable) from None
        if unreadable:
            raise FieldError(unreadable)
        return spec

    def place(self, problems: Mapping[str, str], values: Values) -> dict[str, str]:
        """Moves each problem to the control that it is about, where there is one."""
        paths = [field.path for field in self._fields(values)]
        names = Names(self.sections, values)
        placed: dict[str, str] = {}
        for path, problem in problems.items():
            placed.setdefault(_control_for(path, problem, paths), names.within(problem))
        return placed

    def _fields(self, values: Values) -> Iterator[Field]:
        for section in self.sections:
            for group in section.groups:
                yield from group.fields
        for row in _rows(values):
            yield from question_fields(row).values()

    def _touched(self, values: Values) -> list[Field]:
        fields = list(self._fields(values))
        paths = {f.path for f in fields if values.get(f.path) != self.stored.get(f.path)}
        # With no stored targets every condition has the default, so one alone cannot be set.
        targets = any(path.startswith("targets.") for path in paths)
        return [f for f in fields if f.path in paths or (targets and f.path.startswith("targets."))]


def _in_rows(questions: list[Any]) -> dict[str, Any]:
    return {str(row): question for row, question in enumerate(questions)}


def _rows(values: Values) -> list[str]:
    return list(dict.fromkeys(re.findall(r"[0-9]+", values["questionnaire"])))


def _without_unused_options(question: dict[str, Any]) -> dict[str, Any]:
    return question if question.get("type") == "choice" else question | {"options": {}}


def _by_row(problems: Mapping[str, str], rows: list[str]) -> dict[str, str]:
    """Validation counts questions by position, and the form names them by row."""
    position = re.compile(r"(?<=^questionnaire\.)\d+")
    return {
        position.sub(lambda at: rows[int(at[0])], path): text for path, text in problems.items()
    }


def _control_for(path: str, problem: str, paths: list[str]) -> str:
    for candidate in paths:
        if f"{path}.".startswith(f"{candidate}."):
            return candidate
    # A rule about several fields belongs to their model, and its message names them.
    inside = [candidate for candidate in paths if candidate.startswith(f"{path}.")]
    for word in re.findall(r"\w+(?:\.\w+)*", problem):
        if f"{path}.{word}" in inside:
            return f"{path}.{word}"
    return inside[0] if inside else path
