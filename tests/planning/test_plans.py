"""Plans from the command line, the API and the dashboard, on few simulated people."""

from dataclasses import replace

import pingouin
import polars as pl
import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from tests.support.accounts import api_token, sign_in_page
from tests.support.browser_axe import assert_accessible
from tests.support.studies import make_study, query
from yoked.analysis.forecast import Planner
from yoked.cli.main import app
from yoked.db.queue import BACKGROUND
from yoked.errors import FieldError, NotFoundError
from yoked.jobs.upkeep import _quick_round
from yoked.papers.holton.task import HoltonTask
from yoked.planning.store import advance_plan, planning_studies
from yoked.studies.store import edit_study
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.plants.task import PlantsTask
from yoked.tasks.seeds.task import SeedsTask

API = "/api/studies/study/plan"


@pytest.fixture(autouse=True)
def few_simulations(monkeypatch):
    of_plants, of_seeds = PlantsTask.outlook, SeedsTask.outlook

    def few_plants(task):
        usual = of_plants(task)
        return replace(usual, people=40, schedules=4, axis=replace(usual.axis, levels=(0, 30, 180)))

    monkeypatch.setattr("yoked.analysis.forecast._PEOPLE_PER_LEVEL", 4)
    monkeypatch.setattr(PlantsTask, "outlook", few_plants)
    monkeypatch.setattr(
        SeedsTask, "outlook", lambda task: replace(of_seeds(task), people=2, schedules=2)
    )


def power(*arguments, url="postgresql:///absent?host=/nowhere"):
    """By default with a database that cannot be reached."""
    command = ["power", *map(str, arguments)]
    return CliRunner().invoke(app, command, env={"YOKED_DATABASE_URL": url}, catch_exceptions=False)


def forecast(**settings):
    task = HoltonTask(PlantSettings(**settings))
    planner = Planner(task, task.twins({}))
    return planner.forecast([step() for step in planner.steps()])


def work_off(engine):
    with engine.connect() as connection:
        studies = planning_studies(connection)
    while any(advance_plan(engine, study_id=each) for each in studies):
        pass


def test_the_rich_twin_is_predicted_to_do_what_the_paper_found():
    transfer, interference = (
        {row[0]: row[1:] for row in table.rows}["Rich twin (Holton et al.)"]
        for table in forecast().predicted_means
    )
    assert transfer == pytest.approx([-0.03, -0.16, -0.96], abs=0.03)
    assert interference == pytest.approx([None, 1, 0], abs=0.01)


def test_only_the_tests_that_a_design_allows_are_planned():
    effects = forecast(conditions=("same", "far"), held_out_plants=0, onset_repeats=0).effects
    assert [effect.name for effect in effects] == ["transfer_same_vs_far"]


def test_a_tasks_name_is_enough_and_seeds_rest_on_the_published_means(tmp_path):
    printed = power("seeds", "--out", tmp_path / "plan").stdout
    assert "0.604 in Same" in printed
    training = pl.read_csv(tmp_path / "plan" / "power.csv").row(0, named=True)
    assert training["effect_size"] == pytest.approx((0.666 - 0.604) / 0.078)
    assert training["included"] == 26
    assert "Similarity c" in (tmp_path / "plan" / "report.html").read_text()


def test_a_study_file_gives_its_settings_and_targets(tmp_path):
    file = tmp_path / "study.toml"
    file.write_text('slug = "s"\ntitle = "Two groups"\ntask = "plants"\ntargets = {same=9, far=9}')
    printed = power(file, "--power", 0.9).stdout
    assert "The sample for 90% power" in printed
    planned, unplanned = printed.split("Tests that these targets do not allow")
    assert ("Same > Far" in planned, "Near > Far" in planned) == (True, False)
    assert ("by condition" in planned, "Near > Far" in unplanned) == (True, True)
    with pytest.raises(FieldError, match="power"):
        power(file, "--power", 80)


def test_a_slug_is_looked_up_in_the_database(engine, config):
    make_study(engine, task="seeds", targets={"same": 7, "different": 8})
    url = config.database_url.get_secret_value()
    assert "7 in Same" in " ".join(power("study", url=url).stdout.split())
    with pytest.raises(NotFoundError):
        power("seeds", "--study", url=url)


def test_a_plan_outlives_lost_jobs_and_new_targets_but_not_a_new_design(engine, client):
    study = make_study(engine, short=False)
    client.headers["authorization"] = f"Bearer {api_token(engine)}"
    assert client.get(API).json()["status"] == "absent"
    assert client.get(f"{API}/figures/predicted-transfer.svg").status_code == 409
    asked = client.post(API).json()
    assert (asked["status"], asked["queued"]) == ("running", True)
    query(engine, "DELETE FROM procrastinate_jobs")
    _quick_round(engine)
    assert query(engine, "SELECT task_name FROM procrastinate_jobs") == [(BACKGROUND.name,)]
    work_off(engine)
    usual, stricter = (client.get(API, params=aim).json() for aim in ({}, {"alpha": 0.001}))
    first = usual["tests"][0]
    assert first["included"] < first["finishers"] < stricter["tests"][0]["finishers"]
    assert "calibrated" in usual["assumptions"]["People"]

    def edit(**changes):
        nonlocal study
        with engine.begin() as connection:
            spec = study.version.spec.model_copy(update=changes)
            study = edit_study(connection, study=study, spec=spec)
        return client.get(API).json()

    fewer = edit(targets={"same": 5, "near": 5, "far": 5})
    assert fewer["tests"][0]["power_at_targets"] < first["power_at_targets"]
    assert edit(settings={"far_shift_deg": 90})["status"] == "absent"


def test_a_plan_that_fails_says_so_and_can_be_asked_for_again(engine, signed_in, monkeypatch):
    make_study(engine, task="seeds")
    researcher = signed_in()
    researcher.post(API)
    with monkeypatch.context() as patch:
        patch.setattr(Planner, "_predict", lambda *_: 1 / 0)
        work_off(engine)
    assert "ZeroDivisionError" in researcher.get("/admin/studies/study/planning").text
    researcher.post(API)
    work_off(engine)
    assert researcher.get(API).json()["status"] == "finished"


@pytest.mark.slow
def test_a_researcher_asks_for_a_plan_and_sees_it_arrive(engine, server, new_browser):
    make_study(engine, short=False)
    page = sign_in_page(new_browser().new_page(), engine, server)
    page.goto(f"{server}/admin/studies/study/planning")
    assert_accessible(page)
    page.get_by_role("button", name="Work out the plan").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    work_off(engine)
    expect(page.locator("[data-figure=predicted-transfer][data-drawn]")).to_contain_text("Lazy")
    expect(page.get_by_role("region", name="Assumptions")).to_contain_text("took notes")
    assert_accessible(page)
    page.get_by_label("Power", exact=True).fill("0.95")
    page.get_by_role("button", name="Update").click()
    expect(page.get_by_role("heading", name="The sample for 95% power")).to_be_visible()


def test_a_seed_study_with_one_group_is_planned_for_the_test_that_it_can_make(tmp_path):
    file = tmp_path / "study.toml"
    file.write_text('slug = "s"\ntitle = "One group"\ntask = "seeds"\ntargets = {same = 4}')
    printed = " ".join(power(file, "--out", tmp_path / "plan").stdout.split())
    assert "Tests that these targets do not allow" in printed
    [need] = pl.read_csv(tmp_path / "plan" / "power.csv").to_dicts()
    assert need["name"] == "test_new_accuracy_against_chance"
    # The paper's t(53) = 11.90, in a one-sample test.
    theirs = pingouin.power_ttest(d=11.9 / 54**0.5, n=4, contrast="one-sample")
    assert need["power_at_targets"] == pytest.approx(theirs)
