"""The dial, by mouse, touch and keyboard."""

import math

import pytest

from tests.support.browser import TABLET
from tests.support.browser_lab import SHORT_DIAL_TRIALS, prolific_link
from tests.support.studies import query

MARKER_SHOWN = "document.querySelector('.marker:not([hidden])') !== null"


def test_the_dial_shows_no_marker_until_it_is_used_and_cannot_be_confirmed_empty(lab):
    player = lab.open_study().player()
    for index in (0, 1):
        box = player.question()["box"]
        player.page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        player.confirm()
        assert player.question()["index"] == index
        assert not player.page.evaluate(MARKER_SHOWN)
        assert player.button("confirm").is_disabled()
        player.play(1)


def test_keys_start_the_marker_at_a_random_place_which_is_logged(lab):
    player = lab.open_study().player()
    for _ in range(3):
        player.question()
        for key in ("ArrowLeft", "ArrowUp", "ArrowUp", "ArrowLeft", "Enter"):
            player.page.keyboard.press(key)

    player.wait_for(lambda: len(lab.trials()) == 3)
    for trial in lab.trials():
        moved_rad = (trial["response_rad"] - trial["keyboard_start_rad"]) % math.tau
        assert math.degrees(moved_rad) == pytest.approx(19)
        assert (trial["input"], trial["synthetic"]) == ("keyboard", False)
    assert len({trial["keyboard_start_rad"] for trial in lab.trials()}) == 3


def test_a_tap_places_the_marker_on_a_tablet(lab):
    player = lab.open_study().player(**TABLET, device_scale_factor=2)

    player.page.touchscreen.tap(*player.spot(4))
    player.button("confirm").tap()

    (trial,) = player.wait_for(lab.trials)
    assert trial["response_rad"] == pytest.approx(4, abs=0.01)
    assert trial["input"] == "touch"


def test_a_drag_a_resize_and_a_jumping_system_clock_leave_angle_and_time_right(lab):
    player = lab.open_study().player()
    mouse = player.page.mouse
    mouse.move(*player.spot(1))
    mouse.down()
    mouse.move(*player.spot(2))
    mouse.up()
    wide_px = player.question()["box"]["width"]
    player.page.set_viewport_size({"width": 640, "height": 480})
    player.until(f"document.querySelector('.dial')?.offsetWidth < {wide_px - 100}")
    player.press("confirm").place(5)
    player.page.evaluate("() => { const now = Date.now; Date.now = () => now() - 86_400_000; }")
    before_ms = player.page.evaluate("performance.now()")
    player.confirm()
    after_ms = player.page.evaluate("performance.now()")

    player.wait_for(lambda: len(lab.trials()) == 2 and lab.events("resize"))
    dragged, resized = lab.trials()
    assert dragged["response_rad"] == pytest.approx(2, abs=0.01)
    assert resized["response_rad"] == pytest.approx(5, abs=0.01)
    assert resized["dial_px"] < wide_px - 100
    assert resized["first_input_ms"] < resized["rt_ms"]
    assert before_ms - 1 <= resized["onset_ms"] + resized["rt_ms"] <= after_ms + 1
    assert lab.events("resize")[0].value == 640


def test_held_keys_double_clicks_and_typing_log_no_phantom_trial(lab):
    player = lab.open_study().player(at=SHORT_DIAL_TRIALS - 2)
    keyboard = player.page.keyboard

    player.place(1).button("confirm").dblclick()
    assert player.question()["index"] == SHORT_DIAL_TRIALS - 1
    player.place(2)
    keyboard.down("Enter")
    player.sees("interlude")
    keyboard.down("Enter")
    keyboard.up("Enter")
    assert player.screen == "interlude"

    player.question()
    keyboard.down("ArrowRight")
    player.until(f"document.querySelector('.stage')?.dataset.trial > {SHORT_DIAL_TRIALS}")
    for _ in range(5):
        keyboard.down("ArrowRight")
    keyboard.up("ArrowRight")
    player.button("onset_start").dblclick(delay=100)
    player.until(f"document.querySelector('.stage')?.dataset.trial > {SHORT_DIAL_TRIALS + 1}")
    assert player.question()["index"] == SHORT_DIAL_TRIALS + 2

    player.play_to_the_end().sees("questionnaire").page.locator("[name=age]").focus()
    for key in ("2", "ArrowLeft", "4", "Enter"):
        keyboard.press(key)
    player.fill_questionnaire().sees("exit_finished")
    assert lab.answers()[0]["age"] == 42
    assert [trial["onset_choice"] for trial in lab.trials()[30:32]] == ["halfway", "start"]
    assert not lab.set_aside()


def test_the_game_goes_on_and_survives_a_reload_with_storage_and_full_screen_refused(lab):
    player = lab.open_study().visitor()
    player.browser.add_init_script(
        """const refuse = () => { throw new DOMException("Refused", "SecurityError"); };
        Object.defineProperty(window, "indexedDB", {get: refuse});
        Element.prototype.requestFullscreen = async () => refuse();"""
    )

    player.open().press("fullscreen").begin().reads("will not let us keep your progress")
    player.play(2).question()

    assert player.reload().say_same_person().carry_on().question()["index"] == 2
    player.wait_for(lambda: lab.trial_indices() == [0, 1])


def test_a_hidden_tab_holds_the_game_and_flags_the_trial(lab):
    player = lab.open_study().player()
    player.place(1).hide_tab()
    player.confirm().page.wait_for_timeout(300)
    assert player.page.locator(".stage").get_attribute("data-trial") == "0"

    player.show_tab()
    player.confirm().until("document.querySelector('.stage').dataset.trial === '1'")
    player.play(1).wait_for(lambda: len(lab.trials()) == 2 and lab.events("tab_hidden"))

    assert [trial["tab_hidden"] for trial in lab.trials()] == [True, False]
    (event,) = lab.events("tab_hidden")
    assert (event.trial_index, event.value > 0) == (0, True)


def test_a_scripted_click_is_marked_as_synthetic(lab):
    player = lab.open_study().player()

    player.place(1).button("confirm").dispatch_event("click")

    assert player.wait_for(lab.trials)[0]["synthetic"]


def test_a_turn_without_feedback_shows_no_star_and_no_points(lab):
    link = prolific_link()
    lab.open_study(recruiter="prolific", settings={"feedback_ms": 10_000})
    person = lab.person(link=link).start()
    index = [step["feedback_rad"] for step in person.state["steps"][:12]].index(None)
    player = lab.visitor(link=link).take_over(person.play(0, index))
    steps = query(lab.engine, "SELECT steps FROM schedules")[0].steps
    points = player.points

    player.place(steps[index]["location_rad"]).confirm().reads("Noted")

    assert not player.page.locator(".star").is_visible()
    assert player.points == points
    assert player.wait_for(lambda: lab.trials()[index:])[0]["points"] >= 9
