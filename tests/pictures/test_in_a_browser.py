"""A lab's own pictures as researchers and participants meet them."""

from io import BytesIO

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.accounts import sign_in_page
from tests.support.browser_axe import assert_accessible
from tests.support.browser_lab import SHORT_TRIALS
from tests.support.browser_plants import PlantPlayer
from tests.support.dashboard import SETTINGS, latest
from tests.support.other_browsers import firefox, webkit
from tests.support.pictures import COLOURS, colour_of, contents, study_with_pictures
from tests.support.studies import Person, make_study

FILES = "**/s/study/files/*"
# In the very frame in which a trial is drawn, note whether its picture can be painted.
WATCH = """() => {
    window.painted = [];
    new MutationObserver((changes) => {
        const added = changes.flatMap((change) => [...change.addedNodes]);
        for (const picture of added.flatMap((node) => [...node.querySelectorAll?.("img") ?? []]))
            painted.push(picture.complete && picture.naturalWidth > 0);
    }).observe(document.querySelector(".stage"), {childList: true, subtree: true});
}"""


@pytest.fixture
def visitor(lab):
    lab.study = study_with_pictures(lab.engine, settings={"feedback_ms": 0})
    return lab.visitor()


def width_of(visitor, description):
    return visitor.until(f"document.querySelector('img[alt=\"{description}\"]')?.naturalWidth")


def plant_on_screen(visitor):
    box = visitor.page.locator(".plant img").bounding_box()
    middle = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
    return colour_of(visitor.page.screenshot(clip=middle | {"width": 1, "height": 1}))


def test_pictures_are_loaded_ahead_and_the_right_one_is_shown_offline(lab, visitor):
    failed = set()

    def fail_once(route):
        first = route.request.url not in failed
        failed.add(route.request.url)
        route.fulfill(body="broken") if first else route.continue_()

    visitor.browser.route(FILES, fail_once)
    visitor.open().sees("consent")
    assert width_of(visitor, "Our logo") == 40
    visitor.consent().sees("instructions")
    assert len(failed) == 8
    visitor.browser.route(FILES, lambda route: route.abort())
    assert width_of(visitor.go_on(), "A map") == 40
    visitor.read_instructions().practise().answer_checks().sees("ready").go_offline()
    visitor.press("ready_start").question()
    visitor.page.evaluate(WATCH)
    seen = []
    for _ in range(3):
        visitor.question()
        spoken = visitor.page.locator(".prompt .visually-hidden").text_content()
        seen.append((plant_on_screen(visitor), spoken))
        visitor.play(2)
    assert set(visitor.page.evaluate("painted")) == {True}
    visitor.go_online()
    visitor.wait_for(lambda: len(lab.trials()) == 6)
    colours, words = list(COLOURS.values()), ["Moss", *(f"Plant {n}" for n in range(2, 7))]
    assert seen == [(colours[t["plant"]], words[t["plant"]]) for t in lab.trials()[::2]]


@pytest.mark.slow
def test_no_trial_is_played_without_its_picture(lab, visitor):
    person = lab.person().start().play(0, 4)
    lost = f"**/{lab.study.version.spec.files['plant 3.png'].sha256}"
    visitor.browser.route(lost, lambda route: route.fulfill(status=503))
    visitor.open(f"{visitor.url}#token={person.token}").reads(visitor.texts["loading_again"])
    visitor.sees("error").reads(visitor.texts["error_picture"])
    assert len(lab.trials()) == 4
    visitor.browser.unroute(lost)
    with visitor.page.expect_navigation():
        visitor.press("reload")
    visitor.say_same_person().carry_on().play_to_the_end().fill_questionnaire()
    visitor.sees("exit_finished")
    assert lab.trial_indices() == list(range(SHORT_TRIALS))


@pytest.mark.slow
def test_nobody_can_agree_to_a_consent_without_its_picture(lab, visitor):
    visitor.browser.route(FILES, lambda route: route.abort())
    visitor.open().sees("error").reads(visitor.texts["error_picture"])
    assert visitor.button("consent_agree").count() == 0


@pytest.mark.slow
@pytest.mark.parametrize("launch", [firefox, webkit])
def test_the_other_engines_show_the_plant_in_its_place(engine, client, server, launch):
    study = study_with_pictures(engine)
    person = Person(client, study).start()
    with launch() as browser:
        player = PlantPlayer(browser, server, study).take_over(person)
        box, scale = player.question()["box"], player.until("devicePixelRatio")
        screen = Image.open(BytesIO(browser.driver.get_screenshot_as_png())).convert("RGB")
    middle = scale * (box["x"] + box["width"] / 2), scale * (box["y"] + box["height"] / 2)
    assert screen.getpixel(middle) == list(COLOURS.values())[person.state["steps"][0]["plant"]]


@pytest.mark.slow
def test_from_the_settings_to_plants_of_ones_own(new_browser, engine, server):
    make_study(engine)
    page = new_browser(base_url=server, viewport={"width": 390, "height": 800}).new_page()
    sign_in_page(page, engine, server).goto(SETTINGS)
    page.locator("#section-files").get_by_role("link", name="Add pictures").click()
    files = [{"name": n, "mimeType": "image/png", "buffer": contents()[n]} for n in COLOURS]
    page.get_by_label("Add pictures").set_input_files(files)
    page.get_by_label("Use these as plants").check()
    page.get_by_role("button", name="Upload and save").dblclick()
    expect(page.get_by_text("Saved as version 2")).to_be_visible()

    card = page.get_by_role("group", name="plant 4.png")
    expect(card.locator("code")).to_have_text("![](<plant 4.png>)")
    card.get_by_label("Description").fill("A fern")
    card.get_by_label("Remove").check()
    expect(page.locator("#chosen")).to_have_text("5")
    page.get_by_role("button", name="Save changes").click()
    expect(page.get_by_role("alert")).to_contain_text("need 6 pictures")
    assert_accessible(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    card.get_by_label("Remove").uncheck()
    page.get_by_role("button", name="Save changes").click()
    expect(page.get_by_text("Saved as version 3")).to_be_visible()
    version = latest(engine).version
    assert version.task.pictures() == tuple(COLOURS)
    assert version.spec.files["plant 4.png"].description == "A fern"
