"""Double clicks, Back and slow answers, in a real browser."""

import threading

import pytest
from playwright.sync_api import expect

from tests.support.accounts import sign_in_page
from tests.support.dashboard import SETTINGS, STUDY, audited, latest, save
from tests.support.studies import make_study, query
from yoked.web.dashboard import study_files, trying


@pytest.fixture
def page(new_browser, engine, server):
    make_study(engine)
    return sign_in_page(new_browser(base_url=server).new_page(), engine, server)


@pytest.fixture
def hold(monkeypatch):
    """`hold(module, name)` makes that function wait until the event that it gives is set."""
    release = threading.Event()

    def make_slow(module, name):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, **k: release.wait(90) and real(*a, **k))
        return release

    yield make_slow
    release.set()


def test_pressing_again_on_a_page_that_keeps_itself_current_does_it_once(engine, page, hold):
    release = hold(trying, "request_simulation")
    page.goto(STUDY)
    # The page does the pressing, since Playwright's own calls wait for a navigation to end.
    shown = page.evaluate("""async () => {
      const { updateRegions } = await import("/static/dashboard/live.js");
      const button = document.querySelector("form[action$=simulations] button");
      button.click();
      const pause = () => new Promise((resume) => setTimeout(resume, 50));
      while (!document.querySelector("#activity progress")) await pause();
      updateRegions(await (await fetch(location.href)).text());
      const shown = [button.ariaBusy, document.querySelector("#activity span").textContent];
      button.click();
      return shown;
    }""")
    release.set()
    expect(page.get_by_text("are on their way")).to_be_visible()
    assert (shown[0], shown[1].endswith("working…")) == ("true", True)
    assert len(query(engine, "SELECT 1 FROM sent_forms")) == 1
    assert len(query(engine, "SELECT 1 FROM procrastinate_jobs WHERE task_name = 'simulate'")) == 1


def test_a_download_shows_its_progress_or_why_it_failed(engine, page, hold):
    release = hold(study_files, "version_as_toml")
    page.goto(SETTINGS)
    link = page.get_by_role("link", name="Download TOML")
    with page.expect_download() as download:
        link.dblclick()
        expect(page.locator("#activity")).to_contain_text("Preparing the download")
        release.set()
    assert download.value.suggested_filename == "study.toml"
    assert 'title = "A study"' in download.value.path().read_text()
    expect(page.locator("#activity")).to_be_empty()

    query(engine, "DELETE FROM sign_ins")
    link.click()
    expect(page.locator("#activity")).to_contain_text("you are signed out")


def test_back_brings_no_old_text_in_and_a_failed_save_loses_none(engine, page, signed_in):
    consent, button = page.get_by_label("Consent", exact=True), page.locator(".save button")
    page.goto(SETTINGS + "?")
    consent.fill("Mine.")
    button.click()
    expect(page.get_by_text("Saved as version 2")).to_be_visible()
    save(signed_in("admin"), {"consent": "Theirs."})
    page.go_back()
    expect(consent).to_have_value("Theirs.")
    expect(page.locator("#draft")).to_be_hidden()

    page.locator("[name='targets.near']").fill("7")
    page.route("**/settings", lambda route: route.fulfill(status=502, body="Bad gateway"), times=1)
    button.click()
    expect(page.get_by_text("Bad gateway")).to_be_visible()
    page.go_back()
    page.get_by_role("button", name="Bring them back").click()
    expect(page.locator("[name='targets.near']")).to_have_value("7")
    button.click()
    expect(page.get_by_text("Saved as version 4")).to_be_visible()
    assert latest(engine).version.spec.consent == "Theirs."
    assert audited(engine, "edit")[-1][1] == "Saved version 4, changing targets.near."
