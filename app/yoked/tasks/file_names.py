"""The name by which a study's settings and pages refer to one of its files."""

import posixpath
import re
import unicodedata
from typing import Annotated

from pydantic import AfterValidator

LONGEST_NAME = 200
UNFIT_IN_A_NAME = re.compile(r'[\x00-\x1f\x7f-\x9f"<>\ud800-\udfff]')


def usual_form(name: str) -> str:
    """The same for every way in which Windows, macOS or a person writes one path."""
    return posixpath.normpath(unicodedata.normalize("NFC", name.strip()).replace("\\", "/"))


def _checked(given: str) -> str:
    name = usual_form(given)
    if name == "." or len(name) > LONGEST_NAME or UNFIT_IN_A_NAME.search(name):
        raise ValueError(f'A file needs a name of up to {LONGEST_NAME} characters, without "<>.')
    if re.match(r"/|\w+:/", name):
        raise ValueError("Give the file's path from the study file's folder, as in folder/a.png.")
    return name


FileName = Annotated[str, AfterValidator(_checked)]
