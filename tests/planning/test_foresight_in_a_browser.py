"""From a sweep of designs to scored predictions, as a hurried researcher would go."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.accounts import sign_in_page
from tests.support.browser import PHONE
from tests.support.browser_axe import assert_accessible
from tests.support.dashboard import STUDY, latest
from tests.support.foresight import quick_study
from tests.support.studies import Person, catch_up, query
from tests.support.sweeps import work_off
from yoked.reports.frozen.file import checked_digest

pytestmark = pytest.mark.slow


def choose_two_models(page):
    for model in ("linear", "rehearsal", "latent_context"):
        page.get_by_label(model, exact=True).uncheck()
    page.get_by_label("Simulated people").fill("12")


def test_a_design_is_chosen_frozen_and_scored(engine, client, server, new_browser):
    quick_study(engine)
    page = sign_in_page(new_browser(base_url=server).new_page(), engine, server)
    page.goto(f"{STUDY}/planning")
    page.get_by_role("link", name="Design sweeps").click()
    page.get_by_label("Setting 1", exact=True).select_option("blocks_retest")
    page.get_by_label("Values of setting 1").fill("4")
    choose_two_models(page)
    page.get_by_role("button", name="Start the sweep").dblclick()
    expect(page.get_by_role("progressbar")).to_be_visible()
    work_off(engine)
    expect(page.locator("[data-figure=disagreement][data-drawn]")).to_contain_text("Design 2")
    assert_accessible(page)

    page.get_by_role("link", name="See the recommendation").click()
    expect(page.get_by_role("region", name="What would change")).to_contain_text("blocks_retest")
    assert_accessible(page)
    page.get_by_role("button", name="Apply the design and targets").dblclick()
    page.get_by_role("link", name="freeze its predictions").click()
    version = latest(engine).version
    assert (version.number, version.task.settings.blocks_retest) == (2, 4)

    page.get_by_text("Work out others").click()
    choose_two_models(page)
    page.get_by_role("button", name="Simulate", exact=True).click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    work_off(engine)
    expect(page.locator("[data-figure=frozen-transfer][data-drawn]")).to_contain_text("exemplar")
    page.get_by_label("Your hypotheses").fill("Transfer falls.\nSo does <interference>.")
    assert_accessible(page)
    page.get_by_role("button", name="Freeze the predictions").dblclick()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the file").click()
    digest = checked_digest(download.value.path().read_bytes())
    assert query(engine, "SELECT digest FROM frozen_predictions") == [(digest,)]

    for seed in range(12):
        Person.simulated(engine, client, latest(engine), seed=seed).complete()
    catch_up(engine)
    page.get_by_role("link", name="Results").last.click()
    panel = page.locator("#panel-frozen")
    expect(panel).to_contain_text(re.compile(f"{digest}.*simulated people"))
    expect(page.locator("#panel-summary")).to_contain_text("predicted and frozen")
    panel.get_by_role("heading", name="Frozen predictions").click()
    expect(panel.locator("[data-figure=frozen-transfer]")).to_contain_text("Simulated participants")

    phone = sign_in_page(new_browser(base_url=server, **PHONE).new_page(), engine, server)
    for path in ("predictions", "planning", "design-sweeps", "design-sweeps/1"):
        phone.goto(f"{STUDY}/{path}")
        assert phone.evaluate("document.documentElement.scrollWidth") <= 380, path
