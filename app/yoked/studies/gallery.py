"""The example designs that a new study can start from."""

import logging
import tomllib
from dataclasses import dataclass

from yoked.errors import YokedError
from yoked.resources import EXAMPLES_DIR
from yoked.studies.files import read_toml
from yoked.studies.spec import StudySpec

_HEADINGS = EXAMPLES_DIR / "gallery" / "headings.toml"


@dataclass(frozen=True)
class Example:
    heading: str
    question: str
    spec: StudySpec


def read_gallery() -> dict[str, Example]:
    """By the file's name. One whose task cannot be used must not stand in the way of the others."""
    gallery = {}
    for name, heading in tomllib.loads(_HEADINGS.read_text(encoding="utf-8")).items():
        content = (EXAMPLES_DIR / name).read_bytes()
        question = content.decode().splitlines()[0].removeprefix("# ")
        try:
            gallery[name] = Example(heading, question, read_toml(content))
        except YokedError as error:
            logging.getLogger(__name__).warning("The example %s is left out: %s", name, error)
    return gallery
