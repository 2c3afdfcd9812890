"""What the runner gives a task, and what it does about one that misbehaves."""

import pytest

from tests.support.browser_network import UPLOADS, Gate


def play_with(lab, play):
    """A player on the plant study, whose page runs a task with this body for `play`."""
    source = f"""import {{ choose }} from "/static/runner/input.js";
    export default () => ({{
        instructions: () => [],
        async play({{index, record, signal, stage}}) {{ {play} }},
    }});"""
    player = lab.open_study().visitor()
    player.browser.route(
        "**/plants/task.js",
        lambda route: route.fulfill(content_type="text/javascript", body=source),
    )
    player.gate = Gate(player.browser, UPLOADS)
    return player.take_over(lab.person().start())


def test_no_field_of_a_task_can_make_one_trial_replace_another(lab):
    player = play_with(lab, "await record({number: 7, key: 'k', token: 't'}, null);")

    player.sees("questionnaire")

    assert len([key for key in player.stored() if "/trials/" in key]) == 36


@pytest.mark.parametrize(
    ("play", "words"),
    [
        ("", "ended trial 0 without calling record"),
        ("await record({response_rad: 1}, null); await record({response_rad: 2}, null);", "twice"),
        ("await record({response_rad: 1}, null); missing();", "missing is not defined"),
    ],
)
def test_a_mistake_in_a_task_stops_the_page_and_keeps_the_first_answer(lab, play, words):
    player = play_with(lab, play)

    player.sees("error").reads(words).gate.open()

    if play:
        assert [trial["response_rad"] for trial in player.wait_for(lab.trials)] == [1]
    assert player.withdraw().sees("exit_withdrawn").code == "WITHDRAWN"


def test_the_signal_ends_with_its_trial_and_when_the_page_stops(lab):
    player = play_with(
        lab,
        """(window.signals ??= []).push(signal);
        if (index) await new Promise(() => {});
        await record({response_rad: 1}, null);""",
    )
    aborted = "signals.map((signal) => signal.aborted)"
    player.until("window.signals?.length === 2")
    assert player.page.evaluate(aborted) == [True, False]

    player.withdraw().sees("exit_withdrawn")

    assert player.page.evaluate(aborted) == [True, True]


BUTTONS = """
stage.innerHTML = "<div class='cover'><input><button>A</button><button>B</button></div>";
const options = [...stage.querySelectorAll("button")].map((button, value) => (
    {value, button, keys: ["fj"[value]]}
));"""


def test_a_self_paced_task_keeps_its_own_listeners_and_a_quick_persons_answers(lab):
    player = play_with(
        lab,
        f"""{BUTTONS}
        let typed = 0;
        stage.querySelector("input").onchange = ({{target}}) => (typed = Number(target.value));
        const {{gesture}} = await choose(options, signal);
        await record({{response_rad: typed}}, gesture);""",
    )
    player.gate.open()
    player.page.locator(".stage input").fill("3")
    player.page.get_by_role("button", name="A", exact=True).click()
    player.until("document.querySelector('.stage').dataset.trial === '1'")
    player.press_twice("f", gap_ms=400).until(
        "document.querySelector('.stage').dataset.trial === '3'"
    )
    player.pause().press_twice("f", gap_ms=100)

    player.wait_for(lambda: len(lab.trials()) >= 4)
    assert [trial["response_rad"] for trial in lab.trials()] == [3, 0, 0, 0]
    assert player.page.locator(".stage").get_attribute("data-trial") == "4"


def test_a_task_with_a_deadline_waits_until_its_answers_are_in_view(lab):
    player = play_with(
        lab,
        f"""{BUTTONS}
        stage.firstChild.style.translate = "0 2000px";
        const {{gesture}} = await choose(options, new AbortController().signal);
        await record({{response_rad: 1}}, gesture);""",
    )
    player.reads("The game does not fit").gate.open()

    player.page.evaluate("document.querySelector('.stage').firstChild.style.translate = ''")
    player.page.get_by_role("button", name="B", exact=True).hover()
    player.page.mouse.down()

    assert player.wait_for(lab.trials)[0]["paused_ms"] > 0
