"""Studies as TOML."""

import tomllib
from decimal import Decimal

import tomli_w

from yoked.errors import TooLargeError, YokedError
from yoked.studies.spec import StudySpec
from yoked.studies.validation import parse_spec

MAX_FILE_BYTES = 1_000_000


def read_toml(content: bytes) -> StudySpec:
    if len(content) > MAX_FILE_BYTES:
        raise TooLargeError(f"A study file may hold at most {MAX_FILE_BYTES:,} bytes.")
    try:
        text = content.decode("utf-8-sig")
        document = tomllib.loads(text)
    except UnicodeDecodeError:
        raise YokedError("The study file is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise YokedError(f"The study file is not valid TOML: {error}.") from None
    if "pay" in document:
        # Money never passes through a float.
        document["pay"] = tomllib.loads(text, parse_float=Decimal)["pay"]
    return parse_spec(document)


def write_toml(spec: StudySpec) -> str:
    return tomli_w.dumps(spec.model_dump(mode="json", exclude_none=True), multiline_strings=True)
