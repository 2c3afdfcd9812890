"""The frozen file: one page that opens offline. Its last line has the digest of all the others."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import tomli_w
from pydantic import ValidationError

from yoked.decoding import decode_text
from yoked.errors import YokedError
from yoked.reports.frozen.panels import predictions_panel
from yoked.reports.frozen.record import Record
from yoked.reports.markup import panels_html, render_template
from yoked.resources import STATIC_DIR
from yoked.tasks.panels import Panel, Table
from yoked.tasks.records import Scalar

_LAST_LINE = '<footer id="digest">SHA-256 of every line above: {}</footer></body></html>\n'
_DIGEST = re.compile(_LAST_LINE.strip().format("([0-9a-f]{64})"))
_RECORD = re.compile(r'^<script id="record" type="application/json">(.*)</script>$', re.MULTILINE)


class FrozenFile(NamedTuple):
    name: str
    digest: str
    content: bytes


def frozen_file(record: Record, sources: Mapping[str, str]) -> FrozenFile:
    """`sources` has the text of each file of code, by its name."""
    panels = [_study_panel(record), _tests_panel(record), predictions_panel(record)]
    page = render_template(
        "frozen.html",
        title=f"Frozen predictions: {record.title}",
        version=record.yoked_version,
        notices=[
            f"Frozen on {record.date}, by the server's clock, when the study had no real "
            "participant. The digest is on the last line."
        ],
        panels=panels,
        body=panels_html(panels),
        styles=(STATIC_DIR / "dashboard" / "panels.css").read_text(encoding="utf-8"),
        record=record.model_dump(mode="json"),
        design=tomli_w.dumps(record.design),
        sources=sources,
    )
    above = _with_plain_line_ends(page).rstrip("\n") + "\n"
    digest = hashlib.sha256(above.encode()).hexdigest()
    name = f"{record.slug}-predictions-{record.date[:10]}-{digest[:8]}.html"
    return FrozenFile(name, digest, (above + _LAST_LINE.format(digest)).encode())


def checked_digest(content: bytes) -> str:
    """Raises unless the file is as it was frozen, but for its line ends and its encoding."""
    above, _, last = _with_plain_line_ends(decode_text(content)).rstrip().rpartition("\n")
    if not (stated := _DIGEST.fullmatch(last)):
        raise YokedError(
            "This is not a whole file of frozen predictions: its last line has no digest. A "
            "browser's Save Page changes a file, so download it again."
        )
    if hashlib.sha256(f"{above}\n".encode()).hexdigest() != stated[1]:
        raise YokedError("This file has been changed since it was frozen: its digest is wrong.")
    return stated[1]


def checked_record(content: bytes) -> tuple[str, Record]:
    """With its digest. Raises as `checked_digest` does."""
    digest = checked_digest(content)
    found = _RECORD.search(_with_plain_line_ends(decode_text(content)))
    try:
        return digest, Record.model_validate_json(found[1] if found else "")
    except ValidationError:
        raise YokedError("Its record cannot be read. A newer Yoked may have frozen it.") from None


def _with_plain_line_ends(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text)


def _study_panel(record: Record) -> Panel:
    targets = ", ".join(f"{count:,} in {cell}" for cell, count in record.targets.items())
    facts: list[Sequence[Scalar]] = [
        ["Study", f"{record.slug}, version {record.version}, design {record.design_key}"],
        ["Sample", f"Recruiting stops at these numbers of included people: {targets}."],
        *([f"Excluded: {reason}", words] for reason, words in record.exclusions.items()),
        ["Sessions marked as tests so far", record.test_sessions],
        ["Earlier frozen files", ", ".join(record.earlier_digests) or "None"],
        *([f"Digest of {name}", digest] for name, digest in record.code.items()),
    ]
    table = Table(name="study", title="In brief", header=["About", "What is frozen"], rows=facts)
    return Panel(name="study", title="The study", note=record.methods, tables=[table])


def _tests_panel(record: Record) -> Panel:
    table = Table(
        name="tests",
        title="On the included people",
        header=["Test", "Measure", "Groups", "Method"],
        rows=[[t.title, t.measure, ", ".join(t.groups), t.method] for t in record.tests],
    )
    note = f"Each is made at α = {record.alpha:g}, with no correction for making several."
    return Panel(
        name="tests",
        title="Planned tests",
        note=note if record.tests else "No test is planned.",
        tables=[table] if record.tests else [],
    )
