"""Describing a table on the Import page."""

import os
import tomllib

import tomli_w
from playwright.sync_api import expect

from tests.support.accounts import sign_in_page
from tests.support.browser_axe import assert_accessible
from tests.support.studies import query
from tests.tables.made_up import MAP, choices
from yoked.tasks.table.map import read_map
from yoked.web.dashboard.map_form import map_of, values_of


def test_a_researcher_corrects_the_proposed_map_and_loses_nothing_on_the_way(
    engine, config, server, new_browser, tmp_path
):
    browser = new_browser(base_url=server, viewport={"width": 420, "height": 700})
    page = sign_in_page(browser.new_page(), engine, server)
    choices().rename({"email": "<b>email</b>"}).write_csv(tmp_path / "trials.csv")
    page.goto("/admin/import")
    page.get_by_label("Short name").fill("rooms")
    page.get_by_label("Files").set_input_files(tmp_path / "trials.csv")
    page.get_by_role("button", name="Import").dblclick()
    expect(page.get_by_role("columnheader", name="<b>email</b>")).to_be_attached()
    expect(page.get_by_label("Participant", exact=True)).to_have_value("subject")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    other_tab = browser.new_page()
    other_tab.goto(page.url)

    page.get_by_label("Context").select_option("room")
    page.get_by_label("Right answer").select_option("feedback_shown")
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_role("alert")).to_contain_text("trials.csv, row 2: feedback_shown is 'true'")
    assert_accessible(page)
    page.get_by_label("Right answer").select_option("best")
    page.get_by_role("button", name="Check").click()
    expect(page.get_by_text("Blocked (3), mixed (3)")).to_be_visible()
    page.go_back()
    page.reload()
    expect(page.get_by_label("Context")).to_have_value("room")
    page.get_by_label("Right answer").select_option("best")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the map").click()
    wanted = read_map(MAP | {"rewards": {"take": "reward_take"}, "rt_s": "rt_s"})
    assert read_map(tomllib.loads(download.value.path().read_text())) == wanted

    page.get_by_role("button", name="Import").dblclick()
    expect(page.get_by_text("Imported 6 sessions")).to_be_visible()
    other_tab.get_by_role("button", name="Import").click()
    expect(other_tab.get_by_text("had been imported already")).to_be_visible()
    assert query(engine, "SELECT slug FROM studies") == [("rooms",)]
    page.goto("/admin/studies/rooms/settings")
    page.get_by_label("Title").fill("Two rooms")
    page.get_by_role("button", name="Save changes").click()
    expect(page.get_by_role("heading", name="Two rooms")).to_be_visible()
    kept = [file for file in (config.data_dir / "uploads").rglob("*") if file.is_file()]
    assert [file.name for file in kept] == ["outcome.json"]


def test_an_upload_waits_for_its_sender_alone_and_for_a_day(config, signed_in):
    files = [("files", ("t.csv", choices().write_csv())), ("files", ("m.toml", tomli_w.dumps(MAP)))]
    researcher = signed_in()
    page = researcher.post("/admin/import", data={"slug": "rooms"}, files=files)
    assert '<option value="best" selected>' in page.text
    assert signed_in("admin").get(page.url).status_code == 404
    [folder] = (config.data_dir / "uploads").iterdir()
    os.utime(folder, (0, 0))
    assert "Upload them again" in researcher.get(page.url).text
    assert not folder.exists()


def test_the_form_can_hold_any_map():
    for changes in (
        {"unit": "radians", "missed": ["-1", "no answer"], "feedback": True, "rt_ms": "rt"},
        {"bounds": [-0.5, 100], "order": ["a", "b", "c", "d"], "categories": ["size"]},
        {"reward": "won", "options": ["a, b", "c"], "skip": {"stage": ["practice", ""]}},
    ):
        source = read_map(MAP | changes)
        assert map_of(values_of(dict(source), [])) == source
