"""The comparison of a stored study, and the live evidence on a session's page."""

import io
import re
import zipfile

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.support.accounts import sign_in_page
from tests.support.browser_axe import assert_accessible
from tests.support.dashboard import STUDY, latest, session_url
from tests.support.samples import simulated_dataset
from tests.support.studies import Person, catch_up, make_study, query
from tests.twins.lab import MEAN, folder, mean_that  # noqa: F401
from yoked import api
from yoked.analysis import following
from yoked.analysis.kept import Kept
from yoked.comparing import live
from yoked.comparing.live import advance_evidence, watch_evidence
from yoked.comparing.work import advance_fits
from yoked.config import process_config
from yoked.datasets.exporting import ExportOptions, export_study
from yoked.operations.backup import back_up
from yoked.operations.restore.replace import restore
from yoked.recruitment.retiring import delete_study
from yoked.sessions.preview import start_preview
from yoked.twins.derive import RecentTrials

API = "/api/studies/study/comparison"
FITS = "SELECT session_id, stage, model, digest, trials FROM fits ORDER BY 1, 2, 3"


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
    pages = (
        API,
        f"{API}/report",
        f"{STUDY}/comparison/panels",
        "/api/studies/study/results/report",
    )
    for text in (viewer.get(page + query_string).text for page in pages):
        assert "equally common, which is withheld" in text
        assert not re.search("could be chance|not clearly ahead|baseline wins", text)
    tag = viewer.get(pages[2] + query_string).json()["tag"]
    query(engine, "UPDATE studies SET status = 'closed'")
    assert "could be chance" in viewer.get(f"{pages[2]}{query_string}&shown={tag}").text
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
def test_live_evidence_needs_no_asking_and_equals_a_fresh_start(engine, client, task, monkeypatch):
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

    monkeypatch.setattr(following, "_kept", Kept(most=9, most_mb=99))
    query(engine, "DELETE FROM fits")
    assert not evidence(engine, person)
    follow_all(engine)
    assert evidence(engine, person)[""] == stepped

    person.play(6).finish().raise_for_status()
    assert evidence(engine, person)[""]["trials_seen"] == 6
    follow_all(engine)
    assert evidence(engine, person)[""]["trials_seen"] == len(person.responses)


def test_in_a_crowd_only_those_whose_page_is_open_are_followed(engine, client, monkeypatch):
    monkeypatch.setattr(live, "_MOST_UNASKED", 1)
    monkeypatch.setattr(live, "_behind", live._behind.__wrapped__)
    study = make_study(engine)
    watched, _ = (Person(client, study).start().play(0, 2) for _ in range(2))
    follow_all(engine)
    assert not evidence(engine, watched)
    watched.play(2, 3)
    follow_all(engine)
    followed = query(engine, "SELECT session_id, trials_seen FROM fits")
    assert followed == [(watched.session(engine).id, 3)]


@pytest.mark.slow
def test_fits_stand_in_the_way_of_no_restore_and_no_deletion(
    config, engine, client, signed_in, tmp_path
):
    study, viewer = make_study(engine), signed_in("viewer")
    Person.simulated(engine, client, study).complete()
    with engine.begin() as connection:
        token = start_preview(connection, study=study, condition="near", phase="b", shortened=True)
    catch_up(engine), viewer.get(f"{API}?exclusions=false"), fit_all(engine), follow_all(engine)
    assert evidence(engine, Person(client, study, token=token))[""]["trials_seen"] == 12
    before = viewer.get(f"{API}?exclusions=false").json()
    assert (before["complete"], before["people"]) == (True, 1)
    stored = query(engine, FITS)
    client.__exit__(None, None, None)
    back_up(config, engine, tmp_path / "backup.dump")
    restore(config, engine, tmp_path / "backup.dump")
    assert query(engine, FITS) == stored
    with engine.begin() as connection:
        delete_study(connection, study=latest(engine), actor="test")
    assert query(engine, FITS) == []


@pytest.mark.slow
def test_a_labs_model_that_hangs_in_a_fit_is_stopped_and_the_rest_are_compared(folder, monkeypatch):  # noqa: F811
    (folder / "mean.py").write_text(mean_that("__import__('time').sleep(999)"))
    monkeypatch.setattr("yoked.analysis.fits.EXTRA_FIT_SECONDS", 2 - process_config().model_seconds)
    dataset = simulated_dataset(2, settings={"blocks_a": 2, "blocks_b": 2, "blocks_retest": 1})
    compared = api.compare(dataset, ["delta", "mean"], recovery=0, exclusions=False, workers=1)
    assert "The model mean failed" in compared.notices[0]
    assert "was stopped" in compared.notices[0]
    assert "delta" in compared.tables["models"]["model"]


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

    models, second, now = state()
    assert (len(models), "mean" in models) == (10, False)
    assert "The model mean failed, and is left out: ZeroDivisionError" in second["note"]
    assert "ZeroDivisionError" in now["mean"]["error"]
    assert "delta" in now[""]["models"]
    (folder / "mean.py").write_text(MEAN)
    models, _, now = state()
    assert "mean" in models
    assert list(now["mean"]["models"]) == ["mean"]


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
