"""The comparison of a stored study, and the live evidence on a session's page."""

import io
import zipfile

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.support.accounts import sign_in_page
from tests.support.browser_axe import assert_accessible
from tests.support.dashboard import STUDY, latest, session_url
from tests.support.studies import Person, catch_up, make_study, query
from tests.twins.lab import MEAN, folder, mean_that  # noqa: F401
from yoked import api
from yoked.analysis import following
from yoked.comparing.live import advance_evidence, watch_evidence
from yoked.comparing.work import advance_fits
from yoked.datasets.exporting import ExportOptions, export_study
from yoked.twins.derive import RecentTrials

API = "/api/studies/study/comparison"


def fit_all(engine):
    while advance_fits(engine, study_id=latest(engine).id):
        pass


def follow_all(engine):
    while sum(advance_evidence(engine, RecentTrials(), lab=lab) for lab in (False, True)):
        pass


def evidence(engine, person):
    with engine.begin() as connection:
        return watch_evidence(connection, person.session(engine), latest(engine).version.twins)


def test_the_stored_comparison_is_that_of_the_export_and_forgets_who_withdraws(
    engine, client, signed_in, tmp_path
):
    study, viewer = make_study(engine, task="seeds"), signed_in("viewer")
    people = [Person(client, study, seed=seed).complete() for seed in range(2)]
    Person(client, study).start().play(0, 3)
    catch_up(engine)
    query_string = "?exclusions=false"
    waiting = viewer.get(API + query_string).json()
    assert (waiting["complete"], waiting["people"], waiting["fitted"]) == (False, 2, 0)
    assert viewer.get(f"{API}/tables{query_string}").status_code == 409
    fit_all(engine)
    found = viewer.get(API + query_string).json()
    export_study(
        engine, slug="study", out=tmp_path / "export", options=ExportOptions(), actor="test"
    )
    offline = api.compare(api.load(tmp_path / "export"), exclusions=False)
    assert (found["complete"], found["verdict"]) == (True, offline.verdict)
    offline.write(tmp_path / "out")
    with zipfile.ZipFile(io.BytesIO(viewer.get(f"{API}/tables{query_string}").content)) as tables:
        for name in ("comparison.csv", "predictions.csv", "recovery.csv", "parameters.csv"):
            stored, own = pl.read_csv(tables.read(name)), pl.read_csv(tmp_path / "out" / name)
            assert stored.height
            assert stored.sort(stored.columns).equals(own.sort(own.columns)), name
    assert "Which model wins" in viewer.get(f"/api/studies/study/results/report{query_string}").text

    gone = people[0].session(engine).id
    people[0].post("withdraw").raise_for_status()
    assert not query(engine, "SELECT FROM fits WHERE session_id = :id", id=gone)
    assert "one person's" in viewer.get(API + query_string).json()["verdict"]


@pytest.mark.parametrize("task", ["plants", "seeds"])
def test_live_evidence_needs_no_asking_and_equals_a_fresh_start(engine, client, task):
    person = Person(client, make_study(engine, task=task)).start()
    for start, stop in ((0, 1), (1, 2), (2, 5), (5, 6)):
        person.play(start, stop)
        follow_all(engine)
    assert evidence(engine, person)[""]["trials_seen"] == 6
    follow_all(engine)
    stepped = evidence(engine, person)[""]
    assert stepped["trials_seen"] == 6
    [chances] = (own["next"] for own in stepped["models"].values() if "next" in own)
    assert sum(chances) == pytest.approx(1, abs=1e-3)

    following._kept.clear()
    query(engine, "DELETE FROM fits")
    assert not evidence(engine, person)
    follow_all(engine)
    assert evidence(engine, person)[""] == stepped

    person.play(6).finish().raise_for_status()
    assert evidence(engine, person)[""]["trials_seen"] == 6
    follow_all(engine)
    assert evidence(engine, person)[""]["trials_seen"] == len(person.responses)


@pytest.mark.slow
def test_a_labs_model_joins_the_comparison_and_fails_alone(folder, engine, client, signed_in):  # noqa: F811
    (folder / "mean.py").write_text(mean_that("1 / 0"))
    study, viewer = make_study(engine, twins={"mine": {"model": "mean"}}), signed_in("viewer")
    person = Person(client, study).complete()
    catch_up(engine)

    def state():
        viewer.get(f"{API}?exclusions=false"), evidence(engine, person)
        fit_all(engine), follow_all(engine)
        panels = viewer.get(f"{API}?exclusions=false").json()["panels"]
        return (
            [row[0] for row in panels[0]["tables"][0]["rows"]],
            panels[1],
            evidence(engine, person),
        )

    models, second, live = state()
    assert (len(models), "mean" in models) == (10, False)
    assert "The model mean failed, and is left out: ZeroDivisionError" in second["note"]
    assert "ZeroDivisionError" in live["mean"]["error"]
    assert "delta" in live[""]["models"]
    (folder / "mean.py").write_text(MEAN)
    models, _, live = state()
    assert "mean" in models
    assert list(live["mean"]["models"]) == ["mean"]


@pytest.mark.slow
def test_the_pages_follow_along(engine, client, server, new_browser):
    study = make_study(engine)
    person = Person.simulated(engine, client, study).start().play(0, 4)
    browser = new_browser(base_url=server, viewport={"width": 420, "height": 700})
    page = sign_in_page(browser.new_page(), engine, server, "viewer")
    page.goto(session_url(person, engine))
    expect(page.get_by_text("The worker fits the models as the answers arrive")).to_be_visible()
    for trials in (4, 5):
        person.play(0, trials)
        follow_all(engine)
        expect(page.get_by_text(f"predicts for trial {trials + 1}")).to_be_visible()
    expect(page.locator("[data-figure=evidence] :is(svg, canvas)").first).to_be_visible()

    person.play().finish().raise_for_status()
    catch_up(engine)
    page.goto(f"{STUDY}/comparison?exclusions=false")
    expect(page.get_by_text("fitted the models to 0 of 1 people")).to_be_visible()
    expect(page.get_by_role("link", name="Download the tables")).to_have_count(0)
    fit_all(engine)
    expect(page.get_by_text("held-out answers best")).to_be_visible()
    expect(page.get_by_text("These participants are simulated")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the report").click()
    assert download.value.suggested_filename == "study-simulated-without-exclusions-comparison.html"
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert_accessible(page)
