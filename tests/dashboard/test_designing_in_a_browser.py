"""The example designs, built from a task's defaults through the form alone."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.accounts import sign_in_page
from tests.support.browser_axe import assert_accessible
from tests.support.dashboard import SETTINGS, latest
from tests.support.studies import make_study, query
from yoked.studies.files import read_toml
from yoked.studies.store import create_study

EXAMPLES = Path(__file__).parents[2] / "examples"

pytestmark = pytest.mark.slow


@pytest.fixture
def page(new_browser, engine, server):
    return sign_in_page(new_browser(base_url=server).new_page(), engine, server)


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def box(within, name):
    return within.get_by_label(name, exact=True)


def row(within, name):
    return within.get_by_role("group", name=name, exact=True)


def start(page, task):
    page.goto("/admin/new-study")
    page.get_by_role("radio", name=task).check()
    box(page, "Title").fill("Study")
    press(page, "Create the draft")


def add_factor(page, name, setting, levels):
    press(page, "Add a factor")
    page.keyboard.type(name)
    for number, (level, value) in enumerate(levels.items(), start=1):
        own = row(page, f"Level {number}")
        box(own, "Level").fill(level)
        box(own, "Setting").select_option(label=setting)
        box(own, setting.rpartition("› ")[2]).select_option(label=value)


def set_targets(page, *conditions):
    for condition in conditions:
        box(row(page, "Targets"), condition).fill("30")


def save_as_the_example(page, engine, name):
    assert_accessible(page)
    press(page, "Save changes")
    expect(page.get_by_text("Saved as version 2")).to_be_visible()
    with engine.begin() as connection:
        spec = read_toml((EXAMPLES / f"{name}.toml").read_bytes())
        wanted = create_study(connection, spec=spec).version
    built = latest(engine).version
    assert (built.design, built.targets) == (wanted.design, wanted.targets)


def test_a_third_task_is_built_through_the_form(page, engine):
    start(page, "Plants and seasons")
    press(row(page, "Condition 1"), "Remove this condition")
    press(page, "Edit the phases one by one")
    press(page, "Add a phase")
    page.keyboard.type("c")
    box(row(page, "Phase 4"), "C").check()
    press(row(page, "Phase 4"), "Move up")
    expect(box(page, "Blocks A")).to_have_count(0)

    press(page, "Save changes")
    expect(page.locator("[id='settings.sets']")).to_contain_text("Set c has no rule")
    press(page, "Add a set")
    box(row(page, "Set 1"), "Set").select_option("c")
    box(row(page, "Set 1"), "Shift (°)").fill("-90")
    expect(page.locator("[id='settings.sets']")).not_to_contain_text("Set c has no rule")
    set_targets(page, "Near", "Far")
    box(page, "Reward").fill("5")
    expect(page.locator("#in-short")).to_have_text(
        "60 people in 2 groups · about 33 minutes · 300.00 GBP"
    )
    save_as_the_example(page, engine, "third-task")


def test_seeds_by_regime_is_built_through_the_form(page, engine):
    start(page, "Seeds that")
    add_factor(page, "regime", "Regime", {"blocked": "Blocked", "mixed": "Interleaved"})
    set_targets(page, "Same", "Different")
    expect(page.locator("#in-short")).to_contain_text("120 people in 4 groups")
    save_as_the_example(page, engine, "seeds-by-regime")


def test_interleaved_plants_are_built_through_the_form(page, engine):
    start(page, "Plants and seasons")
    press(row(page, "Condition 1"), "Remove this condition")
    press(page, "Edit the phases one by one")
    box(row(page, "Phase 3"), "B").check()
    box(row(page, "Phase 3"), "Blocks").fill("5")
    press(row(page, "Phase 2"), "Remove this phase")
    box(row(page, "Phase 1"), "B").check()
    levels = {"blocked": "Blocked", "interleaved": "Interleaved"}
    add_factor(page, "order", "Phases › a › Order", levels)
    box(row(page, "Phase 1"), "Name").fill("learning")
    page.goto(f"{SETTINGS}#settings.onset_repeats")
    page.keyboard.press("Control+a")
    page.keyboard.type("0")
    set_targets(page, "Near", "Far")
    save_as_the_example(page, engine, "interleaved-plants")


def test_a_wait_as_a_factor_gives_the_minutes_of_each_arm_and_visit(page, engine):
    start(page, "A third task")
    press(page, "Add a factor")
    page.keyboard.type("gap")
    box(row(page, "Level 1"), "Level").fill("none")
    press(row(page, "Level 1"), "Remove this change")
    night = row(page, "Level 2")
    box(night, "Level").fill("night")
    box(night, "Setting").select_option(label="Phases › c › Wait hours")
    box(night, "Wait hours from").fill("12")
    box(night, "Wait hours to").fill("36")
    expect(page.locator("#estimate .minutes")).to_have_text(
        ["33 minutes", "Visit 1: 19 minutesVisit 2: 19 minutes"]
    )
    page.locator("[name='recruiter.name']").select_option("prolific")
    expect(page.locator("[name='recruiter.codes.finished']")).to_be_visible()
    press(page, "Save changes")
    expect(page.get_by_text("Saved as version 2")).to_be_visible()
    assert latest(engine).version.spec.factors == {
        "gap": {"none": {}, "night": {"phases": {"c": {"wait_hours": [12, 36]}}}}
    }


def test_nothing_typed_is_lost_to_slow_answers_double_clicks_or_a_failed_save(page, engine):
    make_study(engine, short=False, targets={"same": 1, "near": 2, "far": 2})
    page.goto(SETTINGS)
    held = []
    page.route("**/draft", lambda route: held.append(route), times=1)
    with page.expect_request("**/draft"):
        row(page, "Condition 1").get_by_role("button", name="Remove").dblclick()
    press(page, "Add a condition")
    page.keyboard.type("mid")
    box(page.locator("[data-noun=condition]").last, "Shift (°)").fill("90")
    held[0].continue_()
    targets = row(page, "Targets")
    box(targets, "Mid").fill("7")
    box(row(page, "Condition 3"), "Name").fill("halfway")
    expect(box(targets, "Halfway")).to_have_value("7")

    page.route("**/settings", lambda route: route.fulfill(status=502, body="Bad gateway"), times=1)
    press(page, "Save changes")
    expect(page.get_by_text("Bad gateway")).to_be_visible()
    page.go_back()
    press(page, "Bring them back")
    expect(box(row(page, "Condition 3"), "Name")).to_have_value("halfway")
    press(page, "Save changes")
    expect(page.get_by_text("Saved as version 2")).to_be_visible()
    assert latest(engine).version.targets == {"near": 2, "far": 2, "halfway": 7}

    query(engine, "DELETE FROM sign_ins")
    box(page, "Reward").fill("5")
    expect(page.get_by_text("could not be brought up to date")).to_be_visible()


def test_the_form_is_short_and_fits_a_phone(page, engine):
    phases = [{"name": "a", "sets": ["a"]}, {"name": "b", "sets": ["b"]}]
    order = {
        level: {"phases": {"b": {"wait_hours": [1, most]}}}
        for level, most in zip("xy", (2, 3), strict=True)
    }
    make_study(engine, short=False)
    make_study(
        engine, slug="long", short=False, settings={"phases": phases}, factors={"gap": order}
    )
    page.goto(SETTINGS)
    assert page.locator("#study-form").bounding_box()["height"] < 2_500
    page.set_viewport_size({"width": 390, "height": 800})
    for path in ("/admin/new-study", "/admin/studies/long/settings"):
        page.goto(path)
        page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, path
        assert_accessible(page)
