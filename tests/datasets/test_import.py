"""Importing, by command and from exports that other programs have saved again."""

import shutil
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.support.datasets import export, holton_rows, load, table
from tests.support.holton import holton_expected, holton_folder
from tests.support.studies import Person, make_study, query
from yoked.datasets.importing import import_dataset
from yoked.datasets.reading import read_dataset
from yoked.errors import YokedError
from yoked.operations.restore.replace import restore

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def exported(engine, client, tmp_path):
    Person(client, make_study(engine)).complete(age=30)
    return export(engine, tmp_path / "export")


def test_after_the_command_measures_and_twins_are_there_with_no_worker(
    engine, yoked_here, tmp_path
):
    holton_rows("p1").write_csv(tmp_path / "p1.csv")
    holton_rows("p2").head(130).write_csv(tmp_path / "p2.csv")
    done = yoked_here("import", "pilot", tmp_path / "p1.csv", tmp_path / "p2.csv")
    assert "2 sessions with 514 trials" in done.stdout
    assert "p2 is incomplete" in done.stderr
    assert query(engine, "SELECT slug, status FROM studies") == [("pilot", "closed")]
    assert query(engine, "SELECT trials_seen FROM assessments ORDER BY 1") == [(120,), (384,)]
    live = "SELECT trials_seen FROM twins WHERE key = 'live/as_seen' ORDER BY 1"
    assert query(engine, live) == [(130,), (384,)]

    yoked_here("export", "pilot", "--out", tmp_path / "out")
    people = table(tmp_path / "out", "participants")
    assert people["participant", "status"].rows() == [("p1", "finished"), ("p2", "timed_out")]
    assert people["exclusion_reason"][1] == "incomplete"


def test_each_import_of_raw_files_gets_a_title_of_its_own(engine, exported, tmp_path):
    holton_rows().write_csv(tmp_path / "p1.csv")
    for slug, path in {
        "one": tmp_path / "p1.csv",
        "two": tmp_path / "p1.csv",
        "c": exported,
    }.items():
        load(engine, slug, path)
    titles = query(engine, "SELECT spec ->> 'title' FROM study_versions ORDER BY id")
    assert titles == [("A study",), ("one",), ("two",), ("A study",)]


@pytest.mark.parametrize("task", ["plants", "seeds"])
def test_an_export_names_only_the_files_that_do_not_belong(engine, client, tmp_path, task):
    Person(client, make_study(engine, task=task)).complete()
    for name in ("csv", "psych-ds", "xlsx"):
        folder = export(engine, tmp_path / name, format=name)
        holton_rows().write_csv(folder / "trials (1).csv")
        assert read_dataset([folder]).notes == [
            f"{folder}/trials (1).csv was passed over: an export has no table of this name."
        ]


def test_a_detail_of_the_response_may_be_absent_but_not_what_results_rest_on(exported):
    file = exported / "trials.csv"
    rows = pl.read_csv(file, infer_schema=False)
    rows.drop("synthetic", "dial_px").write_csv(file)
    dataset = read_dataset([exported])
    assert dataset.sessions[0].trials["synthetic", "dial_px"].unique().rows() == [(False, None)]
    assert dataset.notes == [f"{file} has no column synthetic, dial_px, so the default was used."]
    for column in ("points", "kind", "feedback_rad", "response_rad"):
        rows.drop(column).write_csv(file)
        with pytest.raises(YokedError, match=column):
            read_dataset([exported])


def test_choices_that_are_absent_are_not_taken_for_missed_trials(engine, client, tmp_path):
    Person(client, make_study(engine, task="seeds")).complete()
    file = export(engine, tmp_path / "out") / "trials.csv"
    pl.read_csv(file, infer_schema=False).drop("choice").write_csv(file)
    with pytest.raises(YokedError, match="missed contradicts the response"):
        read_dataset([file.parent])


@pytest.mark.parametrize("task", ["plants", "seeds"])
def test_trials_as_the_first_release_exported_them_are_read(config, engine, tmp_path, task):
    restore(config, engine, FIXTURES / "format-1.dump")
    folder = export(engine, tmp_path / "out", slug=task)
    today = read_dataset([folder]).sessions
    shutil.copy(FIXTURES / f"format-1-{task}-trials.csv", folder / "trials.csv")
    for then, now in zip(read_dataset([folder]).sessions, today, strict=True):
        assert_frame_equal(then.trials, now.trials)


def test_an_import_that_fails_stores_nothing(engine, tmp_path):
    holton_rows().write_csv(tmp_path / "p1.csv")
    load(engine, "pilot", tmp_path / "p1.csv")
    for slug, message in (("pilot", "exists"), ("Not a slug", "slug")):
        with pytest.raises(YokedError, match=message):
            load(engine, slug, tmp_path / "p1.csv")
    holton_rows("p2").with_columns(points=10**12).write_csv(tmp_path / "p2.csv")
    with pytest.raises(YokedError, match="cannot be stored"):
        load(engine, "second", tmp_path)
    holton_rows("p2").with_columns(pl.col("dial_resp").degrees()).write_csv(tmp_path / "p2.csv")
    with pytest.raises(YokedError, match="degrees"):
        load(engine, "second", tmp_path)
    assert query(engine, "SELECT count(*), (SELECT count(*) FROM trials) FROM studies") == [
        (1, 384)
    ]


def test_an_import_that_fails_in_the_other_thread_stores_nothing(engine, tmp_path, monkeypatch):
    pl.concat(holton_rows(f"p{number}") for number in range(5)).write_csv(tmp_path / "raw.csv")
    dataset = read_dataset([tmp_path])
    monkeypatch.setattr("yoked.datasets.importing._SESSIONS_PER_BATCH", 1)
    monkeypatch.setattr(dataset.sessions[-1], "in_memory", lambda: 1 / 0)
    stored = []
    with pytest.raises(ZeroDivisionError), engine.begin() as connection:
        import_dataset(connection, slug="study", dataset=dataset, progress=stored.append)
    assert stored == [1] * 4
    assert query(engine, "SELECT count(*), (SELECT count(*) FROM trials) FROM studies") == [(0, 0)]


def test_an_export_reads_the_same_after_a_trip_through_pandas(exported):
    (before,) = read_dataset([exported]).sessions
    for file in exported.glob("*.csv"):
        rows = pd.read_csv(file).iloc[::-1, ::-1]
        if "finished_at" in rows:
            rows["finished_at"] = pd.to_datetime(rows["finished_at"]).dt.tz_convert("+05:30")
        rows.to_csv(file, sep=";", decimal=",", na_rep="NA", encoding="utf-8-sig")
    (after,) = read_dataset([exported]).sessions
    assert (after.facts, after.answers) == (before.facts, before.answers)
    assert_frame_equal(after.trials, before.trials, rel_tol=1e-12, abs_tol=1e-12)


def empty(column):
    return pl.lit(None).alias(column)


def test_a_damaged_export_is_refused_with_the_cause(exported, tmp_path):
    faults = {
        r"trials\.csv, row 2: A dial trial takes a response_rad": ("trials", empty("response_rad")),
        r"trials\.csv, row 2: accuracy is empty": ("trials", empty("accuracy")),
        r"participants\.csv, row 2: kind is empty": ("participants", empty("kind")),
        r"participants\.csv, row 2: finished_at: .*01/02/2027": (
            "participants",
            pl.lit("01/02/2027").alias("finished_at"),
        ),
        r"trials\.csv, row \d+: response_rad is .* at most 6.28": (
            "trials",
            pl.col("response_rad").degrees(),
        ),
        r"trials\.csv, row 2: someone is not in the participants": (
            "trials",
            pl.lit("someone").alias("participant"),
        ),
        r"trials\.csv, row \d+: trial \d+ is in phase a": (
            "trials",
            (pl.col("trial_index") + 1) % 36,
        ),
        r"participants\.csv, row 2: seed is '1.2E\+17', .* all its digits": (
            "participants",
            pl.lit("1.2E+17").alias("seed"),
        ),
        r"participants\.csv, row 2: the export has no study version 2": (
            "participants",
            pl.col("study_version") + 1,
        ),
    }
    for number, (message, (name, change)) in enumerate(faults.items()):
        copy = shutil.copytree(exported, tmp_path / str(number))
        table(copy, name).with_columns(change).write_csv(copy / f"{name}.csv")
        with pytest.raises(YokedError, match=message):
            read_dataset([copy])
    with pytest.raises(YokedError, match="separate exports"):
        read_dataset([exported, copy])
    with pytest.raises(YokedError, match=r"whole Yoked export, with its study\.json"):
        read_dataset([exported / "trials.csv"])
    (exported / "answers.csv").unlink()
    with pytest.raises(YokedError, match="no answers table"):
        read_dataset([exported])


@pytest.mark.slow
def test_the_published_sample_goes_in_and_comes_out_unchanged(yoked_here, tmp_path):
    raw = holton_folder() / "raw"
    yoked_here("import", "holton", raw)
    yoked_here("export", "holton", "--out", tmp_path / "tables")
    for row in table(tmp_path / "tables", "participants").iter_rows(named=True):
        expected = holton_expected()[row["participant"]]
        assert {name: row[name] for name in expected} == pytest.approx(expected, abs=0.01)

    yoked_here("export", "holton", "--out", tmp_path / "raw", "--format", "holton")
    for file in raw.iterdir():
        theirs = pd.read_csv(file).dropna(subset="task_section")
        ours = pd.read_csv(tmp_path / "raw" / file.name)
        pd.testing.assert_frame_equal(ours, theirs, check_dtype=False)
