"""What an earlier release stored opens whole. Scripts, not people, played the fixtures' sessions.

In the first format, each task has a study with a finisher, someone five trials in, a withdrawal, a
simulated session and a list of bonuses. `tests/fixtures/make.py` made the second.
"""

import tarfile
from pathlib import Path

import polars as pl
import pytest
from fastapi.testclient import TestClient
from polars.testing import assert_frame_equal

from tests.support.adaptive import BLOCK, STARTS, ask_for_block
from tests.support.dashboard import latest
from tests.support.datasets import export, load
from tests.support.studies import Person, query
from yoked.datasets.exporting import ExportOptions, export_study
from yoked.operations.restore.replace import restore
from yoked.reports.frozen.file import checked_digest
from yoked.reports.frozen.stored import read_file
from yoked.studies.store import get_study
from yoked.web.app import create_app

FIXTURES = Path(__file__).parents[1] / "fixtures"
SECOND_STUDIES = ("adaptive", "yoked", "visits", "pictures", "lab", "uploaded", "planned")
# The other tables are derived, and a later release may work them out better.
RECORDED = ("trials", "answers", "events", "choices", "alternatives")


@pytest.mark.parametrize("task", ["plants", "seeds"])
def test_the_first_format_opens_whole_and_its_sessions_go_on(config, engine, tmp_path, task):
    restore(config, engine, FIXTURES / "format-1.dump")
    export_study(engine, slug=task, out=tmp_path / "out", options=ExportOptions(), actor="test")
    then = pl.read_csv(FIXTURES / f"format-1-{task}-trials.csv")
    assert_frame_equal(pl.read_csv(tmp_path / "out/trials.csv")[then.columns], then)
    assert "=1+1 漢字" in (tmp_path / "out/answers.csv").read_text()
    assert query(engine, "SELECT count(*) FROM payments") == [(4,)]

    with engine.connect() as connection:
        study = get_study(connection, task)
    with TestClient(create_app(config)) as client:
        person = Person(client, study, token=f"{task}-{'0' * 32}").start()
        assert len(person.state["responses"]) == 5
        assert person.play(5).finish().json()["exit"]["code"] == "DONE"


@pytest.fixture
def second_exports(tmp_path):
    with tarfile.open(FIXTURES / "format-2-exports.tar.xz") as archive:
        archive.extractall(tmp_path / "then", filter="data")
    return tmp_path / "then"


def assert_same_tables(then, now, names):
    for file in (file for file in then.glob("*.csv") if file.stem in names):
        old, new = (pl.read_csv(each / file.name, infer_schema=False) for each in (then, now))
        assert_frame_equal(new[old.columns], old)


def test_the_second_format_opens_whole_and_its_sessions_go_on(
    config, engine, client, signed_in, tmp_path, second_exports
):
    restore(config, engine, FIXTURES / "format-2.dump")
    researcher = signed_in()
    for slug in SECOND_STUDIES:
        assert (second_exports / slug / "trials.csv").exists()
        now = export(engine, tmp_path / slug, slug=slug, wait=False)
        assert_same_tables(second_exports / slug, now, RECORDED)
        assert researcher.get(f"/admin/studies/{slug}/settings").status_code == 200
    for page in ("planning", "design-sweeps/1", "predictions", "sweeps/2"):
        assert researcher.get(f"/admin/studies/planned/{page}").status_code == 200
    with engine.connect() as connection:
        assert checked_digest(read_file(connection, latest(engine, "planned").id, 1).content)
    assert query(engine, "SELECT count(yoked_to) FROM sessions") == [(1,)]

    person = Person(client, latest(engine, "adaptive"), token=f"adaptive-{'0' * 32}").start()
    chosen = ask_for_block(person, STARTS[0])["chosen"]
    assert person.play(STARTS[0]).finish().json()["exit"]["code"] == "DONE"
    played = person.responses[STARTS[0] + BLOCK - 1]["played_alternative"]
    assert played == chosen > 0
    assert query(engine, "SELECT count(*) FROM set_aside") == [(0,)]


def test_exports_in_the_second_format_are_imported(engine, tmp_path, second_exports):
    for slug in SECOND_STUDIES:
        load(engine, slug, second_exports / slug)
        now = export(engine, tmp_path / slug, slug=slug, wait=False)
        assert_same_tables(second_exports / slug, now, ["trials", "answers"])
