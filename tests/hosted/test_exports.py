"""An experiment's own columns and files, in every export and back."""

import json

import openpyxl
import polars as pl
import pytest

from tests.support.dashboard import latest
from tests.support.datasets import AWKWARD_TEXT, export, load, table
from tests.support.experiments import make_hosted
from tests.support.hosted import Guest
from tests.support.studies import query
from yoked.operations.backup import back_up
from yoked.operations.restore.replace import restore
from yoked.studies.file_store import read_file

NESTED = {"Q0": AWKWARD_TEXT, "Q1": [1, 2.5, None, {"deep": True}]}
ROWS = [
    {"trial_type": "survey-text", "trial_index": 0, "response": NESTED, "rt": 512, "code": "007"},
    {"trial_type": "html", "trial_index": 1, "response": "f", "rt": 300.25, "phase": "test"},
    {"trial_index": 2, "response": 0, "points": 3, "right": True, "participant": "mine"},
    {"trial_index": 3, "RT": 1, "=1+1": "odd", "": 1, "_id": 2, "own_run": 4, "stimulus": "=A1"},
]


@pytest.fixture
def study(engine, client):
    study = make_hosted(engine, settings={"points_column": "points", "may_restart": True})
    Guest(client, study).begin().record({"points": 9}).go_through(ROWS)
    return study


def test_trials_have_the_experiments_own_columns(engine, study, tmp_path):
    trials = table(export(engine, tmp_path / "out"), "trials")
    assert trials["trial_index"].to_list() == [0, 1, 2, 3, 4]
    assert trials["yoked_superseded"].to_list() == [True, False, False, False, False]
    assert trials["points"].to_list() == [9, None, None, 3, None]
    assert trials["yoked_points"].to_list() == [0, 0, 0, 3, 0]
    last = trials.filter(run=2)
    assert json.loads(last["response"][0]) == NESTED
    assert last["response"].to_list()[1:] == ["f", "0", None]
    assert last["rt"].to_list() == last["rt_ms"].to_list() == [512, 300.25, None, None]
    assert last["own_trial_index"].to_list() == [0, 1, 2, 3]
    assert (last["phase"][1], last["own_participant"][2], last["right"][2]) == (
        "test",
        "mine",
        True,
    )
    assert (last["stimulus"][3], json.loads(last["yoked_more"][3])) == (
        "'=A1",
        {"=1+1": "odd", "": 1},
    )
    described = table(tmp_path / "out", "codebook").filter(table="trials")["column"]
    assert described.to_list() == trials.columns


@pytest.mark.parametrize(
    "form",
    [
        "csv",
        *(pytest.param(each, marks=pytest.mark.slow) for each in ("parquet", "xlsx", "psych-ds")),
    ],
)
def test_every_export_comes_back_whole(engine, study, tmp_path, form):
    load(engine, "back", export(engine, tmp_path / "out", format=form))
    before, after = (
        export(engine, tmp_path / s, slug=s, format="parquet") for s in ("study", "back")
    )
    assert pl.read_parquet(after / "trials.parquet").equals(
        pl.read_parquet(before / "trials.parquet")
    )
    assert pl.read_parquet(after / "participants.parquet")["points"].to_list() == [3]
    assert latest(engine, "back").version.design == study.version.design
    assert [f.read_bytes() for f in after.glob("files/*.zip")] == [
        next(before.glob("files/*")).read_bytes()
    ]


@pytest.mark.slow
def test_a_workbook_holds_any_text(engine, client, tmp_path):
    texts = [
        "=🌱 _x000D_ " * 9_000 + ".",
        "🌱" * 20_000,
        "(text 1 of the sheet long_texts)",
        "<r> a & b </r>",
    ]
    Guest(client, make_hosted(engine)).go_through([{"typed": text} for text in texts])
    load(engine, "back", out := export(engine, tmp_path / "out.xlsx", format="xlsx"))
    back = export(engine, tmp_path / "back", slug="back", format="parquet")
    assert pl.read_parquet(back / "trials.parquet")["typed"].to_list() == texts
    book = openpyxl.load_workbook(out)
    cells = [cell for sheet in book for row in sheet.values for cell in row]
    assert max(len(str(cell).encode("utf-16-le")) for cell in cells) <= 2 * 32_767


def test_a_very_deep_value_is_exported_as_text(engine, client, tmp_path):
    row = {"tree": json.loads("[" * 300 + "]" * 300)}
    Guest(client, make_hosted(engine)).go_through([row])
    assert json.loads(table(export(engine, tmp_path / "out"), "trials")["unreadable"][0]) == row


def test_a_viewer_gets_no_text_that_was_typed(engine, study, tmp_path):
    out = export(engine, tmp_path / "out", free_text=False)
    assert "漢字" not in (out / "trials.csv").read_text()
    assert table(out, "trials")["rt"].to_list() == [None, 512, 300.25, None, None]


@pytest.mark.slow
def test_a_backup_has_the_files(config, engine, tmp_path):
    study = make_hosted(engine, status="draft")
    [digest] = study.version.spec.experiments
    back_up(config, engine, tmp_path / "backup.dump")
    query(engine, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    restore(config, engine, tmp_path / "backup.dump")
    with engine.connect() as connection:
        assert read_file(connection, "study", digest).digest == digest
