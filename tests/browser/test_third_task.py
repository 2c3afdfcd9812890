"""A task that lives in its own package works with no change to Yoked."""

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest

from tests.support.accounts import sign_in_page
from tests.support.browser_axe import assert_accessible
from tests.support.browser_participant import Participant
from tests.support.rig import answers, free_port, wait_until
from tests.support.server import environment

EXAMPLE = Path(__file__).parents[2] / "examples" / "doors-task"


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """For the commands that this test runs, and for nothing else."""
    options = ["--no-deps", "--no-build-isolation", "--no-index", "--target", tmp_path / "site"]
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", *options, EXAMPLE], check=True)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)


@pytest.fixture
def served(installed, config):
    port = free_port()
    command = [sys.executable, "-m", "yoked", "serve", "--port", str(port)]
    with subprocess.Popen(command, env=environment(config)) as process:
        url = f"http://127.0.0.1:{port}"
        try:
            wait_until(lambda: answers(f"{url}/healthz"))
            yield url
        finally:
            process.terminate()


@pytest.mark.slow
def test_the_example_task_is_played_simulated_exported_and_analysed(
    served, engine, yoked, new_browser, tmp_path
):
    yoked("study", "create", EXAMPLE / "study.toml")
    yoked("study", "open", "doors")
    # This process has not installed the task, so it knows the study only by its link.
    study = SimpleNamespace(slug="doors", version=SimpleNamespace(texts={}))
    player = Participant(new_browser(), served, study).open()
    page = player.page
    page.get_by_role("button", name="I agree").click()
    player.read_instructions().pick("check_coin", "one")
    page.get_by_role("button", name="Check my answers").click()
    player.sees("ready").go_on()
    assert_accessible(player.sees("trial").page)
    choices = ["left", "right", "right", "left", "left", "left"]
    for index, choice in enumerate(choices):
        player.until(f"document.querySelector(\"[data-trial='{index}']\") !== null")
        player.pause().page.keyboard.press(f"Arrow{choice.title()}")
    page.get_by_role("button", name="Finish").click()
    page.get_by_role("button", name="Meet your twin").click()
    player.reads("on average, and your")

    dashboard = sign_in_page(new_browser().new_page(), engine, served)
    dashboard.goto(f"{served}/admin/studies/doors/sessions/1")
    dashboard.wait_for_selector("[data-figure=accuracy][data-drawn] svg")

    yoked("simulate", "doors", "--participants", 4, "--url", served)
    yoked("export", "doors", "--out", tmp_path / "export", "--include-simulated")
    trials = pl.read_csv(tmp_path / "export" / "trials.csv")
    assert trials.filter(kind="real")["choice"].to_list() == choices
    assert len(trials.filter(kind="simulated")) == 4 * len(choices)

    first = trials.filter(kind="real").row(0, named=True)
    twin = pl.read_csv(tmp_path / "export" / "twin_trials.csv")
    p_right = twin.filter(participant=first["participant"])["p_right"]
    # The default twin starts at one half, and goes a fifth of the way to each outcome.
    after_one = 0.6 if first["coin"] == "right" else 0.4
    assert p_right[:2].to_list() == pytest.approx([0.5, after_one], abs=1e-4)

    yoked("analyse", tmp_path / "export", "--out", tmp_path / "analysis")
    assert "Measures by condition" in (tmp_path / "analysis" / "report.html").read_text()
