"""Follows the tutorial's own blocks from top to bottom, and checks what it says they give."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from tests.twins.lab import folder  # noqa: F401
from yoked.studies.store import get_study

PAGE = (Path(__file__).parents[2] / "docs/tutorial.md").read_text()
POINTS_PER_MM = 72 / 25.4


def words(text):
    return " ".join(text.split())


def follow(yoked_here):
    """Gives the names that the Python blocks define. The `console` block only installs."""
    names, printed = {}, ""
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL):
        if language in ("toml", "py"):
            with Path(re.match(r"# ([\w.-]+)", code)[1]).open("a") as file:
                file.write(code)
        elif language == "sh":
            printed = words(" ".join(run(line, yoked_here) for line in code.splitlines()))
        elif language == "text":
            assert [line for line in code.splitlines() if words(line) not in printed] == [], printed
        elif language == "python":
            exec(code, names)
    return names


def run(line, yoked_here):
    if line.startswith("yoked "):
        return yoked_here(*shlex.split(line)[1:]).output
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    return subprocess.check_output(["sh", "-euc", line], env=os.environ | {"PATH": path}, text=True)


def test_the_tutorial_leads_to_its_figure(engine, yoked_here, folder, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.chdir(tmp_path)
    made = follow(yoked_here)

    with engine.connect() as connection:
        study = get_study(connection, "how-far")
    planned = int(re.search(r"with (\d+) included people", PAGE)[1])
    assert study.status == "draft"
    assert study.version.spec.targets == dict.fromkeys(("near", "mid", "far"), planned)

    people = pl.read_csv("export/participants.csv")
    assert people["kind"].to_list() == ["simulated"] * 39
    means = dict(made["twins"].group_by("condition").agg(pl.mean("interference")).rows())
    assert means["near"] > 0.8
    assert [means["mid"], means["far"]] == pytest.approx([1 / 6, 1 / 6], abs=0.05)

    assert 0 < made["tests"]["p"].item() < 1
    scored = set(made["comparison"].tables["models"]["model"])
    assert scored == {"threshold", "delta", "guessing", "right_answer", "regression"}

    box = re.search(rb"/MediaBox ?\[ ?0 0 ([\d.]+)", Path("figure1.pdf").read_bytes())
    assert float(box[1]) / POINTS_PER_MM == pytest.approx(180, abs=0.1)
