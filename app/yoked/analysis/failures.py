"""A failure as text that a researcher can read and the database can hold."""

import traceback
from pathlib import Path

from yoked.errors import YokedError

_LONGEST = 4_000
YOKED_FOLDER = f"{Path(__file__).parents[1]}/"


class ModelError(YokedError):
    """A model failed. The message is its traceback, or says which budget it broke."""


def as_text(error: BaseException) -> str:
    """The traceback, from where it enters code that is not Yoked's."""
    whole = traceback.TracebackException.from_exception(error)
    foreign = [at for at, frame in enumerate(whole.stack) if YOKED_FOLDER not in frame.filename]
    if isinstance(error, ModelError) or (isinstance(error, YokedError) and not foreign):
        return tidied(str(error))
    del whole.stack[: next(iter(foreign), len(whole.stack) * isinstance(error, SyntaxError))]
    return tidied("".join(whole.format()).rstrip())


def tidied(text: str) -> str:
    if len(text) > _LONGEST:
        text = f"{text[: _LONGEST // 2]}\n…\n{text[-_LONGEST // 2 :]}"
    return text.replace("\0", "").encode(errors="backslashreplace").decode()


def gist(text: str) -> str:
    """What went wrong, without where: the first line after the traceback's last frame."""
    lines = ("\n" + text).rpartition('\n  File "')[2].splitlines()[1:]
    return next((line for line in lines if line[:1].strip()), text)
