"""A page that cannot run the task properly recovers, waits or says so."""

import pytest

from tests.support.browser_axe import assert_accessible
from tests.support.browser_lab import prolific_link
from tests.support.browser_network import UPLOADS
from tests.support.browser_seeds import start

LINK = prolific_link()


def test_the_page_recovers_from_losing_any_kind_of_file(lab):
    visitor = lab.open_study(recruiter="prolific").visitor(link=LINK)
    for name in ("runner.css", "outbox.js", "dial.js"):
        visitor.browser.route(f"**/{name}", lambda route: route.abort(), times=1)

    visitor.page.goto(visitor.url, wait_until="commit")
    visitor.press("consent_agree").page.wait_for_selector("[data-screen=instructions]")

    assert visitor.page.evaluate("history.state.recoveries") == 3
    assert len(lab.sessions()) == 1


@pytest.mark.parametrize("lack", ["delete AbortSignal.timeout", "CSS.supports = () => false"])
def test_an_old_browser_is_told_so_and_gets_the_code_for_an_unsuitable_device(lab, lack):
    visitor = lab.open_study(recruiter="prolific").visitor(link=LINK)
    visitor.page.add_init_script(lack)

    visitor.open().sees("exit_unsuitable_device").reads("This browser is too old")

    assert visitor.code == "UNSUITABLE_DEVICE"
    assert visitor.page.get_by_role("link").get_attribute("href").endswith("UNSUITABLE_DEVICE")
    assert_accessible(visitor.page)


def test_a_programming_error_is_not_taken_for_a_lost_connection(lab):
    visitor = lab.open_study(recruiter="prolific").visitor(link=LINK).open().sees("consent")
    visitor.page.evaluate("() => { AbortSignal.timeout = null; }")

    visitor.consent().sees("error").reads("not a function")

    assert visitor.page.get_by_role("link").get_attribute("href") == "https://app.prolific.com/"


def test_a_hanging_upload_is_noticed_before_its_first_timeout_and_covers_no_hint(lab):
    player = lab.open_study().player(viewport={"width": 1280, "height": 600})
    player.question()
    player.wait_for(lambda: lab.events("resumed"))
    hung = []
    player.browser.route(UPLOADS, lambda route: hung.append(route))

    player.play(1).reads("No connection")

    assert len(hung) == 1
    assert player.in_view(".notice, .hint, .prompt, .tools > :last-child")


def test_a_high_contrast_theme_leaves_the_displays_as_they_are(seated):
    player = seated(device={"forced_colors": "active", "color_scheme": "light"})
    start(player)

    style = "(stage) => [getComputedStyle(stage).backgroundColor, getComputedStyle(stage).color]"
    assert player.page.locator(".stage").evaluate(style) == [
        "rgb(16, 20, 43)",
        "rgb(243, 244, 252)",
    ]
    assert player.page.locator("meta[name=darkreader-lock]").count() == 1


def test_a_link_that_mail_has_mangled_still_works(lab):
    visitor = lab.open_study(recruiter="prolific").visitor()

    visitor.open(f"{visitor.url}?PROLIFIC_PID=5f1a&amp;SESSION_ID=9c2e?from=mail").consent()

    visitor.sees("instructions")
    assert lab.person(link=LINK).start().state["participant"] == lab.session().participant
