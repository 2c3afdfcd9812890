import re
import runpy
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest
import torch
from typer.testing import CliRunner

from tests.support.datasets import holton_rows, table
from tests.support.samples import simulated_dataset
from yoked import api
from yoked.analysis.training import train
from yoked.cli.main import app
from yoked.datasets.dataset import RecordedSession
from yoked.datasets.tables import participants_table
from yoked.errors import ConflictError, NotFoundError, YokedError
from yoked.reports.folder import write_folder


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def raw(tmp_path):
    folder = tmp_path / "raw"
    folder.mkdir()
    holton_rows("<b>whole</b>").write_csv(folder / "whole.csv")
    holton_rows("cut", "far").head(130).write_csv(folder / "cut.csv")
    return folder


def with_facts(session, **changes):
    facts = session.facts.model_copy(update=changes)
    return RecordedSession(facts=facts, trials=session.trials, answers=session.answers)


def test_files_become_tables_and_a_report_that_needs_nothing_else(raw, tmp_path):
    out = tmp_path / "new" / "out"
    done = run("analyse", raw, "--out", out, "--fit")
    assert "cut is incomplete" in done.stderr
    people = table(out, "participants").select("participant", "included", "exclusion_reason")
    assert people.filter(participant="cut").rows() == [("cut", False, "incomplete")]
    assert len(table(out, "twins").filter(participant="<b>whole</b>")) == 5
    assert {"forecast", "retest_loglik", "retest_loglik_baseline"} <= set(
        table(out, "fits").columns
    )
    assert {"learner", "name", "statistic", "df", "alternative", "p"} <= set(
        table(out, "tests").columns
    )
    report = (out / "report.html").read_text()
    assert report.count("<svg") >= report.count("<figure") > 10
    assert not re.search(r"<script|<link|src=|href=\"[^#]", report)
    ids = re.findall(r' id="([^"]+)"', report)
    assert len(ids) == len(set(ids))
    assert "10 blocks (120 trials)" in report


def test_a_task_with_no_twin_to_fit_gives_no_empty_table_of_fits():
    analysis = api.analyse(simulated_dataset(1, task="seeds"), fit=True)
    assert not analysis.fitted
    assert "fits" not in analysis.tables


def test_each_design_of_a_dataset_is_analysed_by_itself():
    first, second = simulated_dataset(1), simulated_dataset(2, settings={"blocks_b": 2})
    later = second.sessions[1]
    later = with_facts(later, study_version=2)
    versions = {1: first.versions[1], 2: second.versions[1]}
    both = replace(first, versions=versions, sessions=[*first.sessions, later])
    with pytest.raises(YokedError, match="cannot be pooled"):
        api.analyse(both)
    analyses = [api.analyse(design) for design in both.designs()]
    assert [each.tables["participants"]["trials"].to_list() for each in analyses] == [[384], [288]]


def test_a_second_analysis_replaces_the_first_and_nothing_else(tmp_path):
    analysis = api.analyse(simulated_dataset(1))
    people = participants_table({1: analysis.task}, analysis.sessions)
    (tmp_path / "notes.txt").write_text("mine")
    write_folder(tmp_path, report="<title>1", tables=[people, replace(people, name="fits")])
    write_folder(tmp_path, report="<title>2", tables=[people])
    names = {file.name for file in tmp_path.iterdir()}
    assert names == {"notes.txt", "report.html", "participants.csv", "codebook.csv"}
    assert (tmp_path / "report.html").read_text().endswith("2")


def test_an_export_is_not_written_over(raw, tmp_path):
    (tmp_path / "participants.csv").write_text("exported")
    with pytest.raises(ConflictError, match=r"participants\.csv exists"):
        run("analyse", raw, "--out", tmp_path)
    assert (tmp_path / "participants.csv").read_text() == "exported"


def test_exclusions_can_be_lifted_but_never_for_the_incomplete():
    dataset = simulated_dataset(3)
    kept, overridden, left = dataset.sessions
    changes = [
        (kept, {"override_included": True}),
        (overridden, {"override_included": False}),
        (left, {"status": "timed_out"}),
    ]
    sessions = [with_facts(each, **new) for each, new in changes]
    for exclusions, analysed in ((True, 1), (False, 2)):
        analysis = api.analyse(replace(dataset, sessions=sessions), exclusions=exclusions)
        counts = {row[0]: row[1] for row in analysis.panels[0].tables[0].rows}
        assert (counts["Began"], counts["Finished"], counts["Analysed"]) == (3, 2, analysed)


def test_the_methods_say_when_exclusions_were_lifted(monkeypatch):
    monkeypatch.setattr("yoked.reports.report.pictures_by_width", lambda spec: [])
    dataset = simulated_dataset(1)
    for exclusions in (True, False):
        report = api.analyse(dataset, exclusions=exclusions).report()
        assert ("criteria were not applied" in report) != exclusions


def test_diverged_twins_are_counted_and_left_out_of_means():
    dataset = simulated_dataset(3, twins={"lazy": {"init_scale": 10}})
    panels = {panel.name: panel for panel in api.analyse(dataset, exclusions=False).panels}
    lazy = next(row for row in panels["sample"].tables[-1].rows if row[0].startswith("Lazy"))
    assert lazy[2:6] == [0, 3, 0, 0]
    assert panels["transfer"].tables[0].rows[-1][1:] == [None, None, None]


def test_simulated_people_are_marked_in_every_picture_and_never_join_real_ones(tmp_path):
    simulated = simulated_dataset(3, kind="simulated")
    analysis = api.analyse(simulated)
    for panel in analysis.panels:
        assert all("Simulated" in figure.spec["title"]["text"] for figure in panel.figures)
    api.save_figure(analysis, "transfer", tmp_path / "transfer.svg")
    assert "Simulated participants" in (tmp_path / "transfer.svg").read_text()
    mixed = replace(simulated, sessions=[*simulated_dataset(1).sessions, *simulated.sessions[1:]])
    assert api.analyse(mixed).tables["participants"]["kind"].to_list() == ["real"]


def test_a_twin_comes_back_as_the_model_that_gave_its_answers():
    dataset = simulated_dataset(1)
    session = dataset.sessions[0].data
    trained = train(dataset.task, dataset.twins[0], session)
    twin = api.twin_module(dataset, "p0", trials=50)
    cosine, sine, *_ = twin(torch.eye(12)[session.trials["plant"][50]]).tolist()
    answer = torch.tensor(trained.answers["response_rad"][50])
    assert torch.atan2(torch.tensor(sine), torch.tensor(cosine)).cos() == pytest.approx(
        answer.cos().item(), abs=1e-4
    )
    with pytest.raises(NotFoundError, match="rich/published"):
        api.twin_module(dataset, "p0", "poor")
    with pytest.raises(YokedError, match="from 0 to 384"):
        api.twin_module(dataset, "p0", trials=385)


def test_the_example_runs(raw, monkeypatch, capsys):
    holton_rows("p1", "same").write_csv(raw / "another.csv")
    monkeypatch.setattr("sys.argv", ["inspect_twin.py", str(raw)])
    runpy.run_path(Path(__file__).parents[2] / "examples" / "inspect_twin.py")
    assert "twin puts each plant in summer" in capsys.readouterr().out


@pytest.mark.slow
def test_the_papers_networks_are_replicated_with_no_data(tmp_path):
    assert "holton" in run("replicate").stdout
    run("replicate", "holton", "--out", tmp_path)
    found = dict(pl.read_csv(tmp_path / "tests.csv").select("name", "difference").iter_rows())
    assert found["transfer_same_vs_far"] == pytest.approx(0.94, abs=0.01)
    assert found["transfer_near_vs_far"] == pytest.approx(0.805, abs=0.01)
    assert 0.75 < found["interference_rich_vs_lazy"] < 0.84
    assert -75.8 < found["principal_angle_deg_rich_vs_lazy"] < -73.4
    assert "No participants&#39; data were used" in (tmp_path / "report.html").read_text()
    with pytest.raises(NotFoundError, match="holton"):
        run("replicate", "nobody")


def test_a_small_study_reports_progress_for_each_person(raw):
    steps = []
    api.analyse(api.load(raw), progress=steps.append)
    assert steps == [1, 1]
