"""A study that was read from a table has all that others have, but cannot be played."""

import polars as pl
import pytest
import tomli_w
from polars.testing import assert_frame_equal

from tests.support.accounts import api_token
from tests.support.datasets import export, table
from tests.support.studies import query
from tests.support.sweeps import start, state
from tests.tables.made_up import MAP, RAGGED, choices, read, trials_of
from yoked import api
from yoked.analysis import training
from yoked.datasets.importing import import_dataset
from yoked.datasets.reading import read_dataset
from yoked.errors import FieldError, YokedError
from yoked.studies.store import get_study
from yoked.studies.validation import parse_spec
from yoked.sweeps.work import advance_sweeps
from yoked.tasks.registry import task_classes
from yoked.twins.advance import catch_up

KINDS = {
    "choice": {"rewards": {"take": "reward_take"}},
    "bandit": {"correct": None, "reward": "reward_take", "inputs": None, "condition": None},
    "angle": {"response": "reward_take", "correct": "trial", "unit": "degrees", "phase": None},
    "number": {"response": "rt_s", "correct": "size", "bounds": [0, 5], "inputs": ["colour"]},
}


def stored(engine, dataset):
    with engine.begin() as connection:
        ids = import_dataset(connection, slug="study", dataset=dataset)
    catch_up(engine, ids)
    with engine.connect() as connection:
        return get_study(connection, "study")


def test_ragged_sessions_all_count_and_each_trial_in_its_own_phase(tmp_path):
    dataset = read(tmp_path, choices())
    analysis = api.analyse(dataset)
    people, twins = analysis.tables["participants"], analysis.tables["twins"]
    assert people["included"].all()
    lengths = [sum(length for _, length in each) for each in RAGGED.values()]
    assert (
        people["trials"].to_list() == twins.filter(twin="live")["trials_seen"].to_list() == lengths
    )
    for phase in ("training", "test"):
        rows = choices().filter(pl.col("best").is_not_null(), stage=phase)
        right = rows.group_by("subject").agg(pl.col("choice").eq_missing(pl.col("best")).mean())
        found = people.select("participant", f"{phase}_accuracy").drop_nulls()
        assert dict(found.rows()) == pytest.approx(dict(right.rows()))
    alternating = dataset.sessions[2].data
    twin = training.train(dataset.task, dataset.twins[0], alternating)
    in_test = pl.Series(twin.answers["accuracy"]).filter(alternating.trials["phase"] == "test")
    assert twin.summary.measures["test_accuracy"] == pytest.approx(in_test.drop_nans().mean())
    assert "test_accuracy_Blocked_vs_mixed" in analysis.tables["tests"]["name"]


def test_a_twin_of_several_passes_repeats_each_persons_own_phases(tmp_path):
    dataset = api.with_twins(read(tmp_path, choices()), slow={"model": "delta", "passes": 2})
    lessons = api.twin_lessons(dataset, "s3", "slow")
    stages, _ = dataset.task.watch(dataset.sessions[2].data, lessons, 2, None, detailed=False)
    assert [each.recorded.shape for each in stages] == [(2, 4), (1, 2), (2, 10), (1, 3)]


@pytest.mark.parametrize(
    ("kind", "format"),
    [("choice", "csv"), ("bandit", "xlsx"), ("angle", "parquet"), ("number", "psych-ds")],
)
def test_a_stored_study_has_pages_a_sweep_and_an_export_that_needs_no_map(
    engine, signed_in, tmp_path, kind, format
):
    dataset = read(tmp_path, choices(), **KINDS[kind])
    study = stored(engine, dataset)
    assert query(engine, "SELECT count(*), count(error) FROM twins") == [(12, 0)]
    out = export(engine, tmp_path / ("out.xlsx" if format == "xlsx" else "out"), format=format)
    copy = read_dataset([out])
    assert copy.task.settings == dataset.task.settings
    for again, first in zip(copy.sessions, dataset.sessions, strict=True):
        assert_frame_equal(again.trials, first.trials)

    sweep = start(engine, study, learning_rate=[0.01, 0.1])
    while advance_sweeps(engine, study_id=study.id):
        pass
    assert (state(engine, sweep).status, state(engine, sweep).sessions) == ("finished", 6)

    viewer = signed_in("viewer")
    [(session,)] = query(engine, "SELECT id FROM sessions WHERE participant = 's3'")
    for page in ("", "/results", "/twins", "/data", "/sweeps", "/settings", f"/sessions/{session}"):
        assert viewer.get(f"/admin/studies/study{page}").status_code == 200, page


def test_the_server_and_the_files_give_the_same_results(engine, client, tmp_path):
    headers = {"Authorization": f"Bearer {api_token(engine)}"}
    files = {"files": ("trials.csv", choices().write_csv())}

    def send(keys):
        data = {"slug": "study", "map": tomli_w.dumps(keys)}
        return client.post("/api/imports", data=data, files=files, headers=headers).json()

    assert "trials.csv, row 1: there is no column part" in send(MAP | {"phase": "part"})["detail"]
    assert send(MAP)["trials"] == len(choices())
    catch_up(engine, [id_ for (id_,) in query(engine, "SELECT id FROM sessions")])
    offline = api.analyse(dataset := read(tmp_path, choices()))
    out = export(engine, tmp_path / "out")
    assert_frame_equal(table(out, "twins"), offline.tables["twins"])
    assert table(out, "participants")["included"].all()
    panels = client.get("/api/studies/study/results", headers=headers).json()["panels"]
    tests = {(t["learner"], t["name"]): t["p"] for panel in panels for t in panel["tests"]}
    expected = offline.tables["tests"].select("learner", "name", "p").rows()
    assert tests == pytest.approx({(learner, name): p for learner, name, p in expected})

    assert trials_of(read_dataset([out])) == trials_of(dataset)
    table(out, "trials").slice(1).write_csv(out / "trials.csv")
    with pytest.raises(YokedError, match="s1 lacks some of the trials"):
        read_dataset([out])


def test_nobody_can_play_it(engine, signed_in, tmp_path):
    assert "table" not in [task.name for task in task_classes()]
    with pytest.raises(FieldError, match="made by importing"):
        parse_spec({"slug": "new", "title": "New", "task": "table"})
    stored(engine, read(tmp_path, choices()))
    researcher, url = signed_in(), "/admin/studies/study"
    for path, data in {
        "status": {"status": "open"},
        "previews": {"condition": "mixed"},
        "simulations": {"participants": 1},
        "planning": {},
    }.items():
        reply = researcher.post(f"{url}/{path}", data=data)
        assert (reply.status_code, "read from a table" in reply.text) == (409, True), path
    assert query(engine, "SELECT count(*) FROM sessions") == [(len(RAGGED),)]
    assert "Reopen" not in researcher.get(url).text


def test_a_groups_name_keeps_its_capitals_in_the_report(tmp_path):
    rows = choices().with_columns(pl.col(MAP["condition"]).replace({"Blocked": "ADHD"}))
    report = api.analyse(read(tmp_path, rows)).report()
    assert "ADHD" in report and "Adhd" not in report
