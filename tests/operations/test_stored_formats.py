"""What an earlier release stored opens whole. Scripts, not people, played the fixture's sessions.

Each task has a study with a finisher, someone five trials in, a withdrawal, a simulated session
and a list of bonuses.
"""

from pathlib import Path

import polars as pl
import pytest
from fastapi.testclient import TestClient
from polars.testing import assert_frame_equal

from tests.support.studies import Person, query
from yoked.datasets.exporting import ExportOptions, export_study
from yoked.operations.restore.replace import restore
from yoked.studies.store import get_study
from yoked.web.app import create_app

FIXTURES = Path(__file__).parents[1] / "fixtures"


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
