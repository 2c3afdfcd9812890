"""What the runner gives a task, and what it does about one that misbehaves."""

import pytest

from tests.support.browser_network import UPLOADS, Gate


def play_with(lab, play):
    """A player on the plant study, whose page runs a task with this body for `play`."""
    source = f"""export default () => ({{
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
