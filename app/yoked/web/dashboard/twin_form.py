"""The form for one twin. It keeps only the settings that differ from the usual ones."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from yoked.analysis.settings import about_setting, description_of, schema_for
from yoked.errors import FieldError, NotFoundError, YokedError
from yoked.models.registry import find_model, model_names
from yoked.studies.versions import Version
from yoked.web.dashboard.study_form.fields import Field, field_of


class TwinForm:
    def __init__(self, version: Version, name: str, model: str) -> None:
        """Without a `name`, for a new twin. Without a `model`, with the twin's present one."""
        self._taken = {twin.name: twin for twin in version.twins}
        if name and (name not in self._taken or self._taken[name].fitted):
            raise NotFoundError(f"This study has no twin {name!r} to change. It may be removed.")
        present, table = self._taken.get(name), version.spec.twins.get(name, {})
        self.name, self.model = name, model or (present.model if present else "")
        if self.model not in (*model_names(), present and present.model):
            raise NotFoundError(f"No model is called {self.model!r}. Choose one on the Twins page.")
        task, own = version.task, {twin.name: twin.model for twin in version.task.default_twins}
        self._base = {} if own.get(name) == self.model else {"model": self.model}
        usual = next(t for t in task.twins({name: self._base}) if t.name == name).settings
        self.fields: list[Field] = []
        self.about, self.problem = "", ""
        try:
            self.about = description_of(find_model(self.model)).about
            for setting, info in schema_for(task, self.model).model_fields.items():
                field, title = field_of(f"setting.{setting}", info), about_setting(setting, info)[0]
                self.fields.append(
                    replace(field, label=title, default=usual.get(setting, info.default))
                )
        except YokedError as error:
            self.problem = str(error)
        if len(task.protocols) > 1 and name not in own:
            self.fields.append(
                Field(
                    path="setting.protocol",
                    label="Protocol",
                    control="choice",
                    help="What it is taught. With `as_seen`, it is what the person saw.",
                    default=task.protocols[0],
                    options={each: each for each in task.protocols},
                )
            )
        kept = table if present and present.model == self.model else {}
        self.stored = {f.path: f.show(kept.get(_setting(f), f.default)) for f in self.fields}
        self.stored |= {"name": name or self._free_name(), "was": json.dumps(table)}

    def read(self, typed: Mapping[str, str]) -> tuple[str, dict[str, Any]]:
        """The twin's name and its table. Raises FieldError."""
        name, table, problems = self.name or typed.get("name", ""), dict[str, Any](self._base), {}
        if self.problem:
            problems[""] = "Nothing was saved, because the model cannot be used."
        elif not self.name and name in self._taken:
            problems["name"] = f"The study already has a twin called {name}. Choose another name."
        elif self.name and typed.get("was") != self.stored["was"]:
            theirs = json.loads(self.stored["was"]).items()
            now = ", ".join(f"{setting.replace('_', ' ')} {value}" for setting, value in theirs)
            problems[""] = (
                "Someone changed this twin while you were editing it, so nothing was saved. It now "
                f"has {now or 'its usual settings'}. Save again to replace that with yours."
            )
        for field in self.fields:
            try:
                value = field.read(typed.get(field.path, self.stored[field.path]))
            except ValueError as error:
                problems[field.path] = str(error)
            else:
                table |= {} if value in (None, field.default) else {_setting(field): value}
        if problems:
            raise FieldError(problems)
        return name, table

    def place(self, error: FieldError) -> dict[str, str]:
        """Moves each problem to its control, or to the top."""
        placed, paths = {}, [field.path for field in self.fields]
        for path, problem in error.problems.items():
            control = f"setting.{path.rpartition('.')[2]}"
            about_name = path == "name" or problem.startswith(("Name a twin", "Another twin"))
            placed["name" if about_name else control if control in paths else ""] = problem
        return placed

    def _free_name(self) -> str:
        stem = "_".join(re.findall(r"\w+", self.model.removesuffix(".py")))[:36]
        taken = set(map(str.casefold, self._taken))
        names = (stem, *(f"{stem}_{number}" for number in range(2, len(self._taken) + 2)))
        return next(name for name in names if name.casefold() not in taken)


def _setting(field: Field) -> str:
    return field.path.removeprefix("setting.")
