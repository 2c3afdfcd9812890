"""A setting's name as the form shows it, in place of its path in a study file."""

import re
from collections.abc import Mapping, Sequence

from yoked.studies.changes import QUESTION_ORDER
from yoked.web.dashboard.labels import label
from yoked.web.dashboard.study_form.sections import Section

# With a dot or an underscore, so that no ordinary word is one; and not a {placeholder}.
_PATH = re.compile(r"(?<![\w{.])[a-z]\w*[._]\w+(?:\.\w+)*")


class Names:
    def __init__(self, sections: Sequence[Section], values: Mapping[str, str]) -> None:
        self._names = {QUESTION_ORDER: "The order of the questions"}
        self._labels: dict[str, str] = {}
        for section in sections:
            for group in section.groups:
                heading = group.title or section.title
                self._names.setdefault(group.path, heading)
                for field in group.fields:
                    alone = not group.path or heading == field.label
                    self._names[field.path] = field.label if alone else f"{heading} › {field.label}"
                    self._labels[field.path] = field.label
        rows = values["questionnaire"].split()
        self._positions = {row: position for position, row in enumerate(rows, start=1)}

    def of(self, path: str) -> str:
        """A question may be named by its row in the form, or by its key."""
        match path.split("."):
            case _ if path in self._names:
                return self._names[path]
            case ["questionnaire", which, *inside]:
                question = f"Question {self._positions.get(which, f'“{which}”')}"
                return " › ".join([question, *map(label, inside)])
        return " › ".join(map(label, path.split(".")))

    def within(self, message: str) -> str:
        """Messages are written for study files too, and so name settings as a file does."""
        return _PATH.sub(self._quoted_label, message)

    def _quoted_label(self, name: re.Match[str]) -> str:
        paths = (path for path in self._labels if f".{path}".endswith(f".{name[0]}"))
        return next((f"“{self._labels[path]}”" for path in paths), name[0])
