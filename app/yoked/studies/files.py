"""Studies as TOML."""

import re
import tomllib
from collections.abc import Iterable
from datetime import UTC
from decimal import Decimal
from typing import Any

import tomli_w

from yoked.decoding import decode_text
from yoked.errors import TooLargeError, YokedError
from yoked.studies.spec import StudySpec
from yoked.studies.validation import parse_spec
from yoked.studies.versions import Version

MAX_FILE_BYTES = 1_000_000

_LONGEST_QUOTATION = 80
_CURLY_QUOTE = "[“”„‘’«»]"
# Where a text should open or close: after `=`, `[` or `,`, or at the end of a line.
_CURLY_DELIMITER = re.compile(rf"[=\[,]\s*{_CURLY_QUOTE}|{_CURLY_QUOTE}\s*$|^\s*{_CURLY_QUOTE}")
_CURLY_TRIPLE = re.compile(f"{_CURLY_QUOTE}{{3}}")


def read_toml(content: bytes) -> StudySpec:
    return parse_spec(read_document(content))


def read_document(content: bytes) -> dict[str, Any]:
    if len(content) > MAX_FILE_BYTES:
        raise TooLargeError(f"A study file may hold at most {MAX_FILE_BYTES:,} bytes.")
    text = re.sub(r"\r\n?", "\n", decode_text(content))
    try:
        document = tomllib.loads(text)
        if "pay" in document:
            # Money never passes through a float.
            document["pay"] = tomllib.loads(text, parse_float=Decimal)["pay"]
    except RecursionError:
        raise YokedError("The study file nests its brackets too deeply to be read.") from None
    except ValueError as error:
        raise YokedError(f"The study file is not valid TOML: {_cause(error, text)}") from None
    return document


def _cause(error: ValueError, text: str) -> str:
    lines = dict(enumerate(text.split("\n"), start=1))
    place = re.search(r"at line (\d+)", str(error))
    failed = int(place[1]) if place else len(lines)
    # A long text that is closed with curly quotes runs on, and fails only further down.
    curly = [n for n, line in lines.items() if n <= failed and _CURLY_TRIPLE.search(line)]
    if _CURLY_DELIMITER.search(lines[failed]):
        curly.append(failed)
    if curly:
        return (
            f"line {curly[0]} has curly quotes, as a word processor makes them. "
            'Put straight ones (") around each text.'
        )
    line = lines[failed].strip()[:_LONGEST_QUOTATION]
    if "\N{NO-BREAK SPACE}" in lines[failed]:
        return f"{error}. That line has a no-break space. Type its spaces again: {line}"
    return f"{error}. The line is: {line}" if place and line else f"{error}."


def write_toml(spec: StudySpec) -> str:
    return tomli_w.dumps(_without_nulls(spec.model_dump(mode="json")), multiline_strings=True)


def _without_nulls(value: Any) -> Any:
    """TOML has none, so an empty setting is left out."""
    if isinstance(value, dict):
        return {name: _without_nulls(own) for name, own in value.items() if own is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value


def version_as_toml(version: Version) -> str:
    reason = "# Keep the line above. It shows an upload which edits were made after this file."
    return f"{_heading(version)}\n{reason}\n{write_toml(version.spec)}"


def version_named_in(content: bytes, versions: Iterable[Version]) -> Version | None:
    """The version that the file was written from, if its heading names one of these."""
    text = decode_text(content)
    return next((version for version in versions if _heading(version) in text), None)


def _heading(version: Version) -> str:
    """With the time, since another server may have a version of the same number."""
    saved = f"{version.created_at.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
    return f"# Version {version.number} of {version.spec.slug}, saved {saved}."
