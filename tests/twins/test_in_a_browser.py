import pytest
from playwright.sync_api import expect

from tests.support.accounts import sign_in_page
from tests.support.browser import PHONE
from tests.support.browser_axe import assert_accessible
from tests.support.dashboard import STUDY, latest
from tests.support.rig import wait_until
from tests.support.studies import Person, make_study
from tests.twins.lab import MEAN, TWINS, hang_and_say_so

pytestmark = pytest.mark.slow


def test_a_hurried_researcher_adds_one_twin_and_overwrites_nobody(
    folder, engine, server, new_browser
):
    make_study(engine)
    (folder / "My mean (1).py").write_text(MEAN)
    page, other = (sign_in_page(new_browser(**s).new_page(), engine, server) for s in ({}, PHONE))
    page.goto(server + TWINS)
    page.get_by_label("Add a twin with the model My mean (1)").dblclick()
    expect(page.get_by_label("Name")).to_have_value("My_mean_1")
    page.get_by_label("Name").fill("Élan 2")
    page.get_by_label("Eager").uncheck()
    assert_accessible(page)
    page.get_by_role("button", name="Add the twin").dblclick()
    expect(page.get_by_text("Saved the twin Élan 2")).to_be_visible()
    page.go_back()
    page.get_by_role("button", name="Add the twin").click()
    expect(page.get_by_text("already has a twin").or_(page.locator("#twins"))).to_be_visible()
    assert latest(engine).version.spec.twins == {"Élan 2": {"model": "My mean (1)", "eager": False}}

    for each in (page, other):
        each.goto(f"{server}{TWINS}/edit?twin=Élan 2")
    for each, rate in ((page, "0.2"), (other, "0.9")):
        each.get_by_label("Rate", exact=True).fill(rate)
        each.get_by_role("button", name="Save").click()
        expect(each.locator(".notice")).to_contain_text("aved")
    expect(other.get_by_role("alert")).to_contain_text("rate 0.2")
    assert latest(engine).version.spec.twins["Élan 2"]["rate"] == 0.2
    other.goto(server + TWINS)
    assert_accessible(other)
    assert other.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]


def test_what_is_stored_can_be_taken_while_a_download_waits(
    folder, engine, client, server, new_browser
):
    hanging = hang_and_say_so(folder)
    Person(client, make_study(engine, twins={"mine": {"model": "mean"}})).complete()
    page = sign_in_page(new_browser().new_page(), engine, server)
    page.goto(f"{server}{STUDY}/data")
    page.get_by_role("button", name="Download", exact=True).click()
    wait_until(hanging)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download what is stored now").click()
    assert download.value.suggested_filename == "study-csv.zip"
    wait_until(lambda: not hanging(), seconds=30)
