"""The task waits for someone who cannot see it or answer it, and the data say so."""

import json

import pytest

from tests.support.browser_axe import assert_accessible
from tests.support.browser_lab import SHORT_TRIALS
from tests.support.browser_seeds import EVENT_LAG_MS, QUICK, start, stored_trials
from tests.support.studies import catch_up, query

COVERED = "document.querySelector('#pause-cover:not([hidden])') !== null"


def flags(lab):
    catch_up(lab.engine)
    return {flag["name"] for flag in query(lab.engine, "SELECT flags FROM assessments")[0].flags}


def test_the_withdrawal_dialog_is_a_pause_and_no_hidden_tab(lab):
    player = lab.open_study().player(at=SHORT_TRIALS - 7)

    player.place(1).press("withdraw").press("withdraw_cancel").confirm()
    player.play_to_the_end().fill_questionnaire().sees("exit_finished")

    trial = lab.trials()[-7]
    assert (trial["tab_hidden"], trial["focus_lost"], trial["paused_ms"] > 0) == (
        False,
        False,
        True,
    )
    assert [event.trial_index for event in lab.events("withdraw_dialog")] == [SHORT_TRIALS - 7]
    assert not flags(lab) & {"hidden_tab", "focus_lost", "translated"}


def test_hiding_the_tab_after_the_very_last_answer_and_translating_are_flagged(lab):
    player = lab.open_study().player(at=SHORT_TRIALS - 1)
    player.question()
    # As the answer is given: a switch of tabs takes the keyboard first.
    player.page.evaluate(
        """() => addEventListener("keydown", () => setTimeout(() => {
            dispatchEvent(new Event("blur"));
            Object.defineProperty(document, "hidden", {value: true, configurable: true});
            document.dispatchEvent(new Event("visibilitychange"));
            document.documentElement.classList.add("translated-ltr");
        }), {once: true})"""
    )
    player.page.keyboard.press("ArrowLeft")
    player.until(COVERED)
    player.show_tab()
    player.pause().fill_questionnaire().sees("exit_finished")

    assert not lab.trials()[-1]["tab_hidden"]
    assert flags(lab) & {"hidden_tab", "focus_lost", "translated"} == {"hidden_tab", "translated"}


def test_no_trial_is_missed_while_another_window_has_the_keyboard(seated, engine):
    player = seated()
    screen = start(player)
    screen.draw_until("features")
    player.lose_focus().reads("Another window has the keyboard")
    assert_accessible(player.page)
    screen.drop(25 * 60)
    screen.draw(5)

    # The click that brings the window back is over an answer, and must not give it.
    player.answer_button("die").click(force=True)
    screen.draw_until("paused")
    player.go_on()
    screen.draw_until("features")
    player.predict("grow")
    screen.draw_until("feedback")

    (trial,) = stored_trials(player, engine, 1)
    assert (trial["choice"], trial["focus_lost"], trial["tab_hidden"]) == ("grow", True, False)
    assert trial["rt_ms"] == pytest.approx(EVENT_LAG_MS)
    lost = player.wait_for(lambda: query(engine, "SELECT * FROM events WHERE name = 'focus_lost'"))
    assert lost[0].value == pytest.approx(trial["paused_ms"])
    assert trial["paused_ms"] > 25_000


def test_a_double_click_on_the_cover_answers_nothing_and_each_absence_has_its_event(lab):
    player = lab.open_study().player()
    player.place(1).pause().lose_focus().reads("Another window has the keyboard")
    player.hide_tab()
    player.show_tab()

    # Confirm lies beneath the cover's words. A key before the click would begin to lift the cover.
    player.click_twice("confirm", gap_ms=350, pause=False).until(f"!({COVERED})")

    assert player.question()["index"] == 0
    (trial,) = player.pause().confirm().wait_for(lab.trials)
    assert (trial["focus_lost"], trial["tab_hidden"]) == (True, True)
    assert lab.events("tab_hidden")[0].value < lab.events("focus_lost")[0].value


def test_time_in_another_tab_is_no_part_of_a_response_time_or_a_path(seated, engine):
    player = seated(answered=8)
    screen = start(player)
    screen.draw_until("navigation")
    screen.draw(60)
    player.hide_tab()
    screen.drop(8 * 60 - 1)
    player.show_tab()
    screen.draw(60)
    for key in ("ArrowLeft", "ArrowRight", "Enter"):
        player.page.keyboard.press(key)

    trial = stored_trials(player, engine, 9)[-1]
    assert (trial["rt_ms"], trial["paused_ms"]) == pytest.approx((2000 + EVENT_LAG_MS, 8000))
    assert json.loads(trial["path"])[-1][0] == 2000 + EVENT_LAG_MS


@pytest.mark.parametrize("answered", [0, 8])
def test_the_seed_task_fits_a_small_window_and_waits_in_one_too_small(seated, engine, answered):
    player = seated(settings=QUICK, answered=answered)
    player.question()
    # A laptop at 200% zoom, and a phone either way up.
    for width, height in ((683, 300), (320, 520), (740, 320)):
        player.page.set_viewport_size({"width": width, "height": height})
        player.until(f"innerWidth === {width}")
        assert player.in_view(".stage button, .view svg, .above > *, .below p"), width

    player.page.set_viewport_size({"width": 683, "height": 180})
    player.reads("The game does not fit").page.keyboard.press("Enter" if answered else "f")
    player.page.set_viewport_size({"width": 1280, "height": 720})

    sql = "SELECT trial_index FROM events WHERE name = 'too_small'"
    assert player.wait_for(lambda: query(engine, sql)) == [(answered,)]
    assert len(query(engine, "SELECT * FROM trials")) == answered
