"""The form as it was typed. It applies to the study only what the researcher changed."""

import re
from collections.abc import Mapping
from typing import Any

from yoked.errors import FieldError
from yoked.studies.changes import set_value, value_at
from yoked.studies.spec import StudySpec
from yoked.studies.validation import parse_spec
from yoked.web.dashboard.study_form.form import StudyForm
from yoked.web.dashboard.study_form.names import Names
from yoked.web.dashboard.study_form.overrides import Overrides
from yoked.web.dashboard.study_form.parts import Part, Reading, Values
from yoked.web.dashboard.study_form.rows import Rows
from yoked.web.dashboard.study_form.sections import TARGETS
from yoked.web.dashboard.study_form.targets import cells_in

_BEARS_ON_THE_ESTIMATE = ("settings", "factors", "targets", "pay")


class MisfilledError(FieldError):
    """Its problems are by control, and in the form's words."""


class Draft:
    def __init__(self, form: StudyForm, typed: Values) -> None:
        """A control that was not sent counts as untouched."""
        self._form, self.values = form, {**form.stored, **typed}
        for part in self._all_parts():
            if isinstance(part, Overrides):
                part.prefill(self.values)
        self._reading = Reading(self.values, form.stored)
        self._document = form.spec.model_dump(mode="json")
        for part in form.parts:
            self._read(part)
        for question in self._document["questionnaire"]:
            if question.get("type") != "choice":
                question["options"] = {}
        if form.has_targets:
            # While a row is half filled in, its targets wait for it.
            waiting = self._unreadable("settings", "factors")
            if not waiting and (task := form.task_in(self._document)):
                TARGETS.follow(self.values, cells_in(task), typed)
            self._read(TARGETS)

    def spec(self) -> StudySpec:
        """Raises MisfilledError."""
        return self._parsed(self._document, self._reading.unreadable)

    def spec_to_estimate(self) -> StudySpec:
        """With only the changes that bear on time and cost. Raises MisfilledError."""
        changes = {name: self._document[name] for name in _BEARS_ON_THE_ESTIMATE}
        document = self._form.spec.model_dump(mode="json") | changes | {"max_enrolments": None}
        return self._parsed(document, self._unreadable(*_BEARS_ON_THE_ESTIMATE))

    def problems(self) -> dict[str, str]:
        try:
            self.spec()
        except MisfilledError as error:
            return error.problems
        return {}

    def with_rows_for(self, path: str) -> "Draft":
        """With that empty list written out from the settings that stood for it, if they allow."""
        values, settings = dict(self.values), self._document["settings"]
        for rows in self._all_parts():
            if isinstance(rows, Rows) and rows.path == path and not values.get(path):
                short = {name: settings[name] for name in rows.shorthands if name in settings}
                if task := self._form.task_in({"settings": short}):
                    rows.fill(values, task.spelt_out().get(rows.name), self._form.stored)
        return Draft(self._form, values)

    def superseded(self, base: Values) -> list[str]:
        """The paths of edits since `base` that have no effect, as a list has taken their place."""
        return [
            part.path
            for part in self._form.parts
            if not (part.applies(self.values) or part.is_default(self.values))
            and self.values.get(part.path) != base.get(part.path)
        ]

    def place(self, error: FieldError) -> dict[str, str]:
        """Moves each problem to the control that it is about, where there is one."""
        if isinstance(error, MisfilledError):
            return error.problems
        names, placed = Names(self._form.sections, self.values), dict[str, str]()
        for path, problem in error.problems.items():
            # A list whose items are all wrong is also said to be too short.
            if not any(other.startswith(f"{path}.") for other in error.problems):
                placed.setdefault(self._control_for(path, problem), names.within(problem))
        return placed

    def _all_parts(self) -> list[Part]:
        return [inner for part in self._form.parts for inner in part.walk(self.values)]

    def _read(self, part: Part) -> None:
        before = value_at(self._document, part.path)
        if (value := part.read_from(self._reading, before, part.path)) is not before:
            set_value(self._document, part.path, value)

    def _unreadable(self, *tables: str) -> dict[str, str]:
        found = self._reading.unreadable.items()
        return {path: text for path, text in found if path.partition(".")[0] in tables}

    def _parsed(self, document: Mapping[str, Any], unreadable: dict[str, str]) -> StudySpec:
        try:
            spec = parse_spec(document)
        except FieldError as error:
            # What could not be read was left out, which may be all that its list lacks.
            further = {
                path: problem
                for path, problem in self.place(error).items()
                if not any(f"{other}.".startswith(f"{path}.") for other in unreadable)
                and not (path.startswith("targets") and self._unreadable("settings", "factors"))
            }
            raise MisfilledError(self._in_order(unreadable | further)) from None
        if unreadable:
            raise MisfilledError(unreadable)
        return spec

    def _in_order(self, problems: dict[str, str]) -> dict[str, str]:
        """As they stand in the form."""
        parts = [part for section in self._form.sections for part in section.parts]
        paths = [inner.path for part in parts for inner in part.walk(self.values)]
        return {path: problems[path] for path in paths if path in problems} | problems

    def _control_for(self, path: str, problem: str) -> str:
        parts = self._reading.parts
        if f"{path}.".startswith(f"settings.{self._form.version.task.picture_setting}."):
            return "files"
        # A rule about several fields belongs to their model, and its message names them.
        for word in re.findall(r"\w+(?:\.\w+)*", problem):
            for name in (word, f"{word}s"):
                if not name.isdigit() and (named := parts.get(f"{path}.{name}")):
                    return named.path
        around = [place for place in parts if f"{path}.".startswith(f"{place}.")]
        inside = [place for place in parts if place.startswith(f"{path}.")]
        if around:
            return parts[max(around, key=len)].path
        return parts[inside[0]].path if inside else path
