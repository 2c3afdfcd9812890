"""Sweeps from the command line, the API and the dashboard."""

import io

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.support.accounts import api_token, sign_in_page
from tests.support.browser_axe import assert_accessible
from tests.support.studies import make_study
from tests.support.sweeps import advance, finished_study, start, work_off

API, PAGE = "/api/studies/study/sweeps", "/admin/studies/study/sweeps"


def test_the_command_finishes_with_no_worker_running(engine, yoked_here, tmp_path):
    finished_study(engine, task="seeds", people=4, measured=False)
    out = tmp_path / "sweep"
    done = yoked_here(
        "sweep", "study", "--grid", "similarity=0,0.7", "--grid", "passes=2", "--out", out
    )
    twins = pl.read_csv(out / "twins.csv")
    assert f"Trained {len(twins)} of {len(twins)} twins; 0 diverged" in done.stdout
    assert (set(twins["similarity"]), set(twins["passes"])) == ({0, 0.7}, {2})
    assert twins["training_accuracy"].is_between(0.4, 0.8).all()
    assert (out / "report.html").read_text().count("<svg") == 5
    assert set(pl.read_csv(out / "codebook.csv")["table"]) == {"means", "twins"}


def test_a_script_starts_a_sweep_and_fetches_its_results(engine, client):
    finished_study(engine)
    client.headers["authorization"] = f"Bearer {api_token(engine)}"
    wrong = client.post(API, json={"twin": "fitted", "grid": {}})
    assert (wrong.status_code, list(wrong.json()["problems"])) == (422, ["twin"])
    many = {name: list(range(2, 42)) for name in ("passes", "width")} | {"init_scale": [1, 2, 3]}
    assert client.post(API, json={"grid": many}).status_code == 413

    started = client.post(API, json={}).json()
    assert (started["status"], len(started["grid"]["init_scale"])) == ("running", 8)
    work_off(engine)
    own = f"{API}/{started['id']}"
    done = {"twins_done": started["twins"], "sessions_reached": started["sessions"]}
    assert started["queued"]
    assert client.get(API).json() == [started | done | {"status": "finished", "queued": False}]
    twins = pl.read_csv(io.BytesIO(client.get(f"{own}/tables/twins.csv").content))
    assert len(twins) == started["twins"]
    assert client.get(f"{own}/figures/transfer.svg?x=width").status_code == 422
    assert "Initial scale 0.3" in client.get(f"{own}/figures/transfer.svg?x=learning_rate").text

    make_study(engine, slug="other")
    assert client.get(own.replace("/study/", "/other/")).status_code == 404
    assert client.delete(own).status_code == 204
    assert client.get(own).status_code == 404


@pytest.mark.parametrize("task", ["plants", "seeds"])
def test_every_task_offers_sweeps_and_planning(engine, signed_in, task):
    finished_study(engine, task=task)
    researcher = signed_in()
    assert "Start the sweep" in researcher.get(PAGE).text
    assert "Work out the plan" in researcher.get("/admin/studies/study/planning").text
    for begun in (researcher.post(API, json={}), researcher.post("/api/studies/study/plan")):
        assert begun.json()["status"] == "running"


def test_a_viewer_is_offered_nothing_to_start_or_cancel(engine, signed_in):
    sweep = start(engine, finished_study(engine), passes=[1])
    for page in (PAGE, f"{PAGE}/{sweep.id}"):
        assert f'method="post" action="{PAGE}' not in signed_in("viewer").get(page).text
        assert f'method="post" action="{PAGE}' in signed_in().get(page).text


@pytest.mark.slow
def test_a_researcher_starts_a_sweep_watches_it_and_explores_it(engine, server, new_browser):
    finished_study(engine)
    page = sign_in_page(new_browser().new_page(), engine, server)
    page.goto(server + PAGE)
    page.get_by_label("Passes", exact=True).fill("1, many")
    page.get_by_role("button", name="Start the sweep").click()
    expect(page.get_by_role("alert")).to_contain_text("'many' will not do")
    assert_accessible(page)
    page.get_by_label("Passes", exact=True).fill("1, 10, 100")
    page.get_by_role("button", name="Start the sweep").click()

    expect(page.get_by_role("progressbar")).to_have_attribute("value", "0")
    expect(page.locator("#sweep .badge")).to_have_text("queued")
    advance(engine)
    advance(engine)
    expect(page.get_by_role("progressbar")).not_to_have_attribute("value", "0")
    expect(page.locator("#sweep .badge")).to_have_text("running")
    page.get_by_role("button", name="Cancel the sweep").click()
    expect(page.get_by_text("None of these twins has been trained.")).to_be_visible()

    page.get_by_label("Passes", exact=True).select_option("10")
    page.get_by_role("button", name="Redraw").click()
    expect(page.get_by_role("heading", name="Twins at passes 10")).to_be_visible()
    transfer = page.locator("[data-figure=transfer][data-drawn]")
    expect(transfer).to_contain_text("People")
    expect(transfer).to_contain_text("Learning rate 0.003")
    assert_accessible(page)
