"""Fills the form from a study."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from yoked.errors import FieldError
from yoked.studies.changes import Outline, document_of, outline_of, value_at
from yoked.studies.spec import StudySpec
from yoked.studies.validation import bind_task
from yoked.studies.versions import Version
from yoked.tasks.protocol import AnyTask
from yoked.web.dashboard.study_form.parts import Values
from yoked.web.dashboard.study_form.sections import TARGETS, sections_of
from yoked.web.dashboard.study_form.targets import Cells, by_condition, cells_in, cells_named


class StudyForm:
    def __init__(self, version: Version) -> None:
        self.version = version
        self.spec = version.spec
        self.sections = sections_of(version.task)
        every = [part for section in self.sections for part in section.parts]
        # Factors name the other settings, so they come after them.
        self.parts = sorted(
            (p for p in every if p is not TARGETS), key=lambda p: p.path == "factors"
        )
        self.has_targets = TARGETS in every
        cells = cells_in(version.task)
        targets = version.spec.targets or by_condition(version.targets, cells)
        self.stored = self._filled(outline_of(version.spec, version.task), cells, targets, {})

    def values_of(self, outline: Outline) -> dict[str, str]:
        """What the form shows for this state of the study."""
        task, targets = self.task_in(outline), outline["targets"]
        cells = cells_in(task) if task else cells_named(targets)
        same = targets == self.version.targets and self.spec.targets
        targets = self.spec.targets if same else by_condition(targets, cells)
        return self._filled(outline, cells, targets, self.stored)

    def task_in(self, document: Mapping[str, Any]) -> AnyTask | None:
        """With the document's design, unless that has a mistake."""
        design = {name: document.get(name, {}) for name in ("settings", "factors")}
        try:
            return bind_task(StudySpec.model_validate(self.spec.model_dump() | design))
        except (ValidationError, FieldError):
            return None

    def _filled(
        self, outline: Outline, cells: Cells, targets: Mapping[str, int], stored: Values
    ) -> dict[str, str]:
        document, values = document_of(outline), dict[str, str]()
        for part in self.parts:
            part.fill(values, value_at(document, part.path), stored)
        TARGETS.fill(values, (cells, targets), stored)
        return values
