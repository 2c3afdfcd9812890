"""A setting's name as the form shows it, in place of its path in a study file."""

import re
from collections.abc import Sequence

from yoked.studies.changes import QUESTION_ORDER, keys_of
from yoked.web.dashboard.labels import label
from yoked.web.dashboard.study_form.parts import Part, Values
from yoked.web.dashboard.study_form.rows import Rows
from yoked.web.dashboard.study_form.sections import Section

# With a dot or an underscore, so that no ordinary word is one; and not a {placeholder}.
_PATH = re.compile(r"(?<![\w{.])[a-z]\w*[._]\w+(?:\.\w+)*")


class Names:
    def __init__(self, sections: Sequence[Section], values: Values) -> None:
        self._names = {QUESTION_ORDER: "The order of the questions", "files": "Pictures"}
        self._labels: dict[str, str] = {}
        for section in sections:
            self._names[section.name] = section.title
            for part in section.parts:
                alone = part.kind != "field" or "." not in part.path or part.label == section.title
                self._add(part, [] if alone else [section.title], values)

    def _add(self, part: Part, outer: list[str], values: Values) -> None:
        repeats = bool(outer) and outer[-1].rstrip("0123456789 ") == part.label
        own = [*outer, part.label] if part.label and not repeats else outer
        self._names[part.path] = " › ".join(own)
        if part.label:
            self._labels[part.path] = part.label
        for inner in part.inside(values):
            # “Phase 2” needs no “Phases” before it.
            self._add(inner, outer if isinstance(part, Rows) else own, values)

    def of(self, path: str) -> str:
        """An item may be named by its row in the form, or as in a study file."""
        match keys_of(path):
            case _ if path in self._names:
                return self._names[path]
            case ["files", name, *inside]:
                return f"Pictures › {name}{' › Description' * (inside == ['description'])}"
            case ["questionnaire", key, *inside]:
                return " › ".join([f"Question “{key}”", *map(label, inside)])
        return " › ".join(map(label, keys_of(path)))

    def within(self, message: str) -> str:
        """Messages are written for study files too, and so name settings as a file does."""
        return _PATH.sub(self._quoted_label, message)

    def _quoted_label(self, name: re.Match[str]) -> str:
        paths = (path for path in self._labels if f".{path}".endswith(f".{name[0]}"))
        return next((f"“{self._labels[path]}”" for path in paths), name[0])
