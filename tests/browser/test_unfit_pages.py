"""A page that cannot run the task properly recovers, waits or says so."""

import pytest

from tests.support.browser_axe import assert_accessible
from tests.support.browser_lab import SHORT_TRIALS, prolific_link
from tests.support.browser_network import UPLOADS
from tests.support.browser_seeds import start
from tests.support.studies import catch_up

LINK = prolific_link()


@pytest.mark.parametrize("files", [("runner.css", "outbox.js"), ("api.js", "dial.js")])
def test_the_page_recovers_from_losing_any_kind_of_file(lab, files):
    visitor = lab.open_study(recruiter="prolific").visitor(link=LINK)
    visitor.page.add_init_script("addEventListener('error', (event) => event.preventDefault())")
    lost = []

    def lose(route):
        lost.append(route.request.url)
        if lost[-1].endswith("/api.js"):
            route.fulfill(content_type="text/javascript", body="")
        else:
            route.abort()

    for name in files:
        visitor.browser.route(f"**/{name}", lose, times=1)

    visitor.page.goto(visitor.url, wait_until="commit")
    visitor.press("consent_agree").page.wait_for_selector("[data-screen=instructions]")

    assert (len(lost), len(lab.sessions())) == (2, 1)


def test_a_file_of_the_task_that_stays_missing_ends_in_an_error_with_a_way_back(lab):
    visitor = lab.open_study(recruiter="prolific").visitor(link=LINK)
    visitor.browser.route("**/task.css", lambda route: route.fulfill(status=404))

    visitor.open().consent().reads("cannot be loaded").reads("Return to the recruiting site")


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault", [lambda route: route.abort(), lambda _: None], ids=["lost", "hung"]
)
def test_the_code_does_not_wait_for_the_file_that_draws_the_twin(lab, fault):
    person, player = lab.open_study().person().start().play(0, SHORT_TRIALS - 1), lab.visitor()
    player.browser.route("**/runner/twin.js", fault)
    player.take_over(person)

    assert player.play(1).fill_questionnaire().sees("exit_finished").code == "DONE"
    assert not player.button("twin_meet").is_visible()


@pytest.mark.slow
def test_the_twin_can_be_met_though_no_file_loads_once_the_trials_are_under_way(lab):
    player = lab.open_study().player(at=SHORT_TRIALS - 1)
    player.question()
    player.until("performance.getEntries().some(({name}) => name.endsWith('/runner/twin.js'))")
    player.browser.route("**/static/**", lambda route: route.abort())

    player.play(1).fill_questionnaire().sees("exit_finished").go_offline()
    catch_up(lab.engine)
    player.press("twin_meet").sees("twin").go_online()
    player.page.locator(".twin svg").wait_for()


def test_an_extension_that_wraps_fetch_does_not_make_a_lost_connection_an_error(lab):
    visitor = lab.open_study().visitor()
    visitor.page.add_init_script(
        """const plain = fetch;
        fetch = (...parts) => {
            const reply = plain(...parts);
            reply.then(() => {});
            return reply;
        };
        addEventListener("unhandledrejection", (event) => event.preventDefault());"""
    )
    visitor.take_over(lab.person().start()).question()
    visitor.go_offline()

    assert visitor.play(3).reads("No connection").question()["index"] == 3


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


def test_the_notice_of_a_lost_connection_covers_no_hint(lab):
    player = lab.open_study().player(viewport={"width": 1280, "height": 600})
    player.question()
    player.browser.route(UPLOADS, lambda route: route.abort())

    player.play(1).reads("No connection")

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
