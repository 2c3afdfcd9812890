"""Every screen is accessible, translatable and light."""

import re

import pytest

from tests.support.browser_axe import assert_accessible
from tests.support.browser_lab import SHORT_DIAL_TRIALS, SHORT_TRIALS
from tests.support.browser_network import FINISH
from tests.support.studies import catch_up
from yoked.studies.texts import default_texts
from yoked.tasks.registry import task_class

FIRST_SCREEN_BYTES = 150_000

SPOKEN = """() => [
    document.title,
    document.body.innerText,
    ...[...document.querySelectorAll("[aria-label], [aria-valuetext]")]
        .flatMap((element) => [element.ariaLabel, element.ariaValueText]),
].join(" ")"""


def tour(lab, inspect):
    """Calls `inspect` with the page on each kind of screen."""
    player = lab.visitor().open()

    def look(screen):
        inspect(player.sees(screen).page)
        return player

    look("consent").press("consent_decline")
    look("exit_no_consent").reload().consent().sees("instructions")
    while player.screen == "instructions":
        look("instructions").go_on()
    look("practice").practise()
    look("check").answer_checks(rightly=False).until("!!document.querySelector('[aria-invalid]')")
    look("check").answer_checks()
    look("ready").press("ready_start").place(1)
    look("trial").confirm().question()
    look("trial")
    player.reload()
    look("same_person").press("same_person_yes")
    look("resume")
    other = lab.visitor(player.browser).open().say_same_person()
    look("other_tab").page.close()
    player = other.carry_on().play(SHORT_DIAL_TRIALS - 1)
    look("interlude").question()
    look("trial").play_to_the_end().press("questionnaire_submit")
    player.browser.route(FINISH, lambda route: route.abort())
    look("questionnaire").fill_questionnaire().button("rescue_download").wait_for()
    look("saving").browser.unroute(FINISH)
    look("exit_finished")
    catch_up(lab.engine)
    player.press("twin_meet").page.locator(".twin svg").wait_for()
    look("twin").press("withdraw")
    look("twin").press("withdraw_confirm")
    look("exit_withdrawn")


@pytest.mark.slow
def test_every_screen_is_accessible_and_takes_all_its_words_from_the_study(lab):
    def in_greek(words):
        return re.sub(r"(\{\w+)|[A-Za-z]", lambda found: found[1] or "λ", words)

    defaults = default_texts(task_class("plants")).items()
    texts = {key: f"{in_greek(words)} {number}" for number, (key, words) in enumerate(defaults)}
    lab.open_study(
        title="Φυτά",
        language="el",
        consent="# Συναίνεση",
        texts=texts | {"text_direction": "ltr"},
        questionnaire=[
            {"key": "age", "prompt": "Ηλικία;", "type": "number"},
            {"key": "remarks", "prompt": "Σχόλια;"},
        ],
    )

    def inspect(page):
        assert_accessible(page)
        codes = r"NO_CONSENT|DONE|WITHDRAWN|p-\w+"
        assert not re.findall(r"[A-Za-z]+", re.sub(codes, "", page.evaluate(SPOKEN)))

    tour(lab, inspect)


def test_the_first_screen_is_light_and_all_from_this_server(lab):
    visitor = lab.open_study().visitor()
    responses = []
    visitor.page.on("response", lambda response: responses.append(response))

    visitor.open().sees("consent")

    assert all(response.url.startswith(lab.server) for response in responses)
    assert sum(len(response.body()) for response in responses) < FIRST_SCREEN_BYTES


def test_the_questionnaire_keeps_its_options_in_order_and_says_what_is_wrong(lab):
    scale = {"-1": "Dull", "0": "So-so", "1": "Fun"}
    questions = [
        {"key": "fun", "prompt": "Was it fun?", "type": "choice", "options": scale},
        {"key": "age", "prompt": "Your age?", "type": "number", "maximum": 120, "required": True},
    ]
    player = lab.open_study(questionnaire=questions).player(at=SHORT_TRIALS - 1).play(1)

    player.fill_questionnaire().reads("Please answer this question")
    player.fill_questionnaire(age="3.5").reads("Please enter a whole number")
    player.fill_questionnaire(age="300").reads("Please enter 120 or less")
    labels = player.page.locator("label:has([name=fun])").all_inner_texts()
    player.fill_questionnaire(age="３０").sees("exit_finished")

    assert labels == list(scale.values())
    assert lab.answers() == [{"question_aids": "none", "fun": None, "age": 30}]
