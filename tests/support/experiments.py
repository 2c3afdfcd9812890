"""Experiments to upload, and studies of them."""

from collections.abc import Mapping
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import Engine

from yoked.studies.experiment_files import Member, pack
from yoked.studies.file_store import File
from yoked.studies.store import Study, StudyStatus, create_study
from yoked.studies.validation import parse_spec
from yoked.tasks.records import Json

Files = Mapping[str, str | bytes]

CODES = {"finished": "DONE", "unsuitable_device": "UNSUITABLE_DEVICE"}
PACKAGES = Path(__file__).parents[2] / "node_modules"
MAP = {
    "phase": "phase",
    "held_out": ["test"],
    "inputs": ["size", "colour"],
    "response": "response",
    "correct": "best",
    "skip": {"best": [""]},
}


def library(major: int, *plugins: str) -> tuple[dict[str, bytes], str]:
    """jsPsych's files as npm has them, and the tags that load them."""
    core, prefix = ("jspsych", "@jspsych/") if major == 8 else ("jspsych7", "jspsych7-")
    packages = {"jspsych": core} | {name: f"{prefix}plugin-{name}" for name in plugins}
    files = {
        f"lib/{name}.js": (PACKAGES / package / "dist/index.browser.min.js").read_bytes()
        for name, package in packages.items()
    }
    tags = "".join(f'<script src="{path}"></script>' for path in files)
    files["lib/jspsych.css"] = (PACKAGES / core / "css/jspsych.css").read_bytes()
    return files, f'{tags}<link rel="stylesheet" href="lib/jspsych.css">'


def experiment(
    script: str, *plugins: str, major: int = 8, head: str = ""
) -> dict[str, str | bytes]:
    files, tags = library(major, "html-keyboard-response", *plugins)
    page = (
        f"<!DOCTYPE html>\n<html><head>{tags}{head}</head><body></body>\n<script>{script}</script>"
    )
    return {**files, "index.html": page}


def packed(files: Files) -> File:
    contents = {name: own.encode() if isinstance(own, str) else own for name, own in files.items()}
    return pack(Member(name, partial(BytesIO, own)) for name, own in contents.items())


def make_hosted(
    engine: Engine,
    files: Files | None = None,
    *,
    settings: Json | None = None,
    status: StudyStatus = "open",
    **fields: Any,
) -> Study:
    file = packed(files or {"index.html": "<script>yoked.record({})</script>"})
    document = {
        "slug": "study",
        "title": "A study",
        "task": "jspsych",
        "consent": "I agree.",
        "questionnaire": [],
        "recruiter": {"codes": CODES},
        "settings": {"files": f"sha256:{file.digest}"} | (settings or {}),
    }
    with engine.begin() as connection:
        return create_study(
            connection, spec=parse_spec(document | fields), status=status, files=[file]
        )


def category_rows(
    random: np.random.Generator, *, training: int = 12, test: int = 6, right: float = 0.8
) -> list[Json]:
    """As jsPsych records a category task: instructions, and a fixation before each choice."""
    rows: list[Json] = [
        {"trial_type": "instructions", "view_history": [{"page_index": 0}], "rt": 900}
    ]
    for phase in ["training"] * training + ["test"] * test:
        size, colour = int(random.integers(1, 5)), ("red", "blue")[len(rows) // 2 % 2]
        answer, other = ("j", "f") if size > 2 else ("f", "j")
        plain: Json = {"trial_type": "html-keyboard-response"}
        rows.append(plain | {"stimulus": "+", "response": None, "rt": None})
        response = answer if random.random() < right else other
        rows.append(
            plain
            | {"phase": phase, "size": size, "colour": colour, "best": answer}
            | {
                "response": response,
                "rt": int(random.integers(300, 900)),
                "won": response == answer,
            }
        )
    return [row | {"trial_index": index} for index, row in enumerate(rows)]
