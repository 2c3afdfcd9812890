"""The words that participants see: the defaults, and a study's replacements."""

import tomllib
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

from yoked.studies.spec import StudySpec
from yoked.tasks.protocol import AnyTask
from yoked.tasks.registry import task_class

_RUNNER_TEXTS = Path(__file__).with_name("texts.toml")
# This preset escapes HTML. Images are off, because no page may load from another host.
# A line break stays one, as whoever types an address or a list of contacts expects.
_MARKDOWN = MarkdownIt("js-default", {"breaks": True}).disable("image")


@cache
def default_texts(task: type[AnyTask]) -> dict[str, str]:
    files = (_RUNNER_TEXTS, task.texts_file)
    return {
        key: words
        for file in files
        for key, words in tomllib.loads(file.read_text(encoding="utf-8")).items()
    }


def participant_texts(spec: StudySpec) -> dict[str, str]:
    """Pages as safe HTML, everything else as plain text."""
    pages = {"consent_page": spec.consent, "debrief_page": spec.debrief}
    texts = default_texts(task_class(spec.task)) | spec.texts | pages
    return {
        key: _MARKDOWN.render(words) if key.endswith("_page") else words
        for key, words in texts.items()
    }
