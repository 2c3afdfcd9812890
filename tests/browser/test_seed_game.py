"""The seed task, played in Chromium."""

import json

import pytest

from tests.support.browser import TABLET
from tests.support.browser_axe import assert_accessible
from tests.support.browser_seeds import (
    EVENT_LAG_MS,
    PRACTICE_PAIRS,
    QUICK,
    ManualScreen,
    SeedPlayer,
    schedule,
    start,
    stored_trials,
)
from tests.support.studies import catch_up, make_study, query
from yoked.sessions.store import get_session
from yoked.twins.read import read_session

OPPOSITE = {"grow": "die", "die": "grow"}


def test_a_session_goes_through_every_phase_and_its_twin_keeps_level(engine, server, new_browser):
    settings = QUICK | {"second_test_repetitions": 2, "practice_trials": 2, "block_trials": 2}
    study = make_study(engine, task="seeds", settings=settings)
    player = SeedPlayer(new_browser(), server, study).open().begin().sees("interlude")
    steps = schedule(engine)
    choices, points_shown = [], []
    for index, step in enumerate(steps):
        assert player.question()["index"] == index
        points_shown.append(player.points)
        assert player.opacities() == pytest.approx(
            [0.1 + 0.9 * step[feature] / 100 for feature in ("water", "sun")]
        )
        if step["phase"] == "navigation":
            choices.append(None)
            player.go_on()
        else:
            choices.append(step["outcome"] if index % 4 else OPPOSITE[step["outcome"]])
            player.predict(choices[-1])
    player.fill_questionnaire().reads("all your answers are saved")

    trials = stored_trials(player, engine, 16)
    phases = ["training", "test_1", "navigation", "test_2"]
    assert [trial["phase"] for trial in trials] == [phase for phase in phases for _ in range(4)]
    assert [trial["choice"] for trial in trials] == choices
    assert {trial["input"] for trial in trials} == {"keyboard"}
    assert not query(engine, "SELECT * FROM set_aside")
    assert points_shown == [0, 0, 1, 2] + [3] * 12, "only points with feedback are shown"
    with_feedback = [trial["previous_feedback_actual_ms"] is not None for trial in trials]
    assert with_feedback == [False] + [True] * 4 + [False] * 11

    catch_up(engine)
    with engine.connect() as connection:
        session_id = query(engine, "SELECT id FROM sessions")[0].id
        _, person, _ = read_session(connection, get_session(connection, session_id))
    assert person.twins["live/as_seen"].trials_seen == 16


@pytest.mark.parametrize("refresh_hz", [60, 120])
def test_displays_and_response_times_are_right_at_any_refresh_rate(seated, engine, refresh_hz):
    player = seated()
    screen = start(player, refresh_hz=refresh_hz)
    screen.draw_until("seed")
    screen.drop(3)
    screen.draw_until("features")
    screen.draw(refresh_hz // 2)
    player.predict("grow")
    screen.draw_until("feedback")
    screen.draw_until("features")
    player.predict("die")
    screen.draw_until("feedback")

    first, second = stored_trials(player, engine, 2)
    expected = {
        "fixation_intended_ms": 500,
        "fixation_actual_ms": 500,
        "seed_intended_ms": 1000,
        "seed_actual_ms": 1000,
        "features_intended_ms": 2500,
        "features_actual_ms": 500 + 1000 / refresh_hz,
        "rt_ms": 500 + EVENT_LAG_MS,
        "dropped_frames": 3,
        "refresh_hz": refresh_hz,
    }
    assert {name: first[name] for name in expected} == pytest.approx(expected, abs=0.01)
    assert second["previous_feedback_actual_ms"] == second["previous_feedback_intended_ms"] == 1000
    assert (second["fixation_actual_ms"], second["dropped_frames"]) == (500, 0)


def test_early_held_and_late_presses_leave_a_trial_missed(seated, engine):
    player = seated()
    screen = start(player)
    keyboard, mouse = player.page.keyboard, player.page.mouse
    screen.draw_until("seed")
    keyboard.press("j")
    keyboard.down("f")
    player.answer_button("grow").hover(force=True)
    mouse.down()
    screen.draw_until("features")
    keyboard.down("f")
    mouse.up()
    screen.draw_until("feedback")
    keyboard.press("j")
    player.reads("Too slow")

    (trial,) = stored_trials(player, engine, 1)
    assert (trial["choice"], trial["rt_ms"], trial["missed"]) == (None, None, True)
    assert (trial["features_actual_ms"], trial["accuracy"]) == (2500, 0)


def test_feedback_tells_right_from_wrong_and_the_keys_follow_the_schedule(seated, engine):
    player = seated()
    steps = schedule(engine)
    keys = {"grow": "ArrowLeft", "die": "ArrowRight"}
    if steps[0]["grow_side"] == "right":
        keys = {outcome: keys[OPPOSITE[outcome]] for outcome in keys}
    screen = start(player)
    choices = [steps[0]["outcome"], OPPOSITE[steps[1]["outcome"]]]
    for step, choice, verdict in zip(steps, choices, ["Correct", "Incorrect"], strict=False):
        screen.draw_until("seed")
        assert player.page.locator(f".view [data-picture={step['domain']}]").count() == 1
        screen.draw_until("features")
        dot = player.page.locator("[data-picture=map] circle")
        assert (float(dot.get_attribute("cx")) > 50) == (step["x"] > 50)
        assert (float(dot.get_attribute("cy")) < 50) == (step["y"] > 50)
        player.page.keyboard.press(keys[choice])
        screen.draw_until("feedback")
        player.reads(verdict)
    assert [trial["choice"] for trial in stored_trials(player, engine, 2)] == choices


def test_a_hidden_tab_pauses_the_task_and_flags_the_trial(seated, engine):
    player = seated()
    screen = start(player)
    screen.draw_until("seed")
    player.hide_tab()
    screen.drop(600)
    screen.draw(30)
    player.show_tab()
    screen.draw_until("paused")
    screen.drop(600)
    screen.draw(30)
    assert not query(engine, "SELECT * FROM trials"), "no trial runs unseen"

    player.go_on()
    for display in ("fixation", "seed", "features"):
        screen.draw_until(display)
    player.predict("grow")
    screen.draw_until("feedback")
    player.hide_tab()
    screen.drop(600)
    screen.draw(30)
    player.show_tab()
    screen.draw_until("paused")
    player.go_on()
    screen.draw_until("feedback")
    screen.draw_until("features")
    player.predict("die")
    screen.draw_until("feedback")

    first, second = stored_trials(player, engine, 2)
    assert (first["tab_hidden"], first["seed_actual_ms"], first["choice"]) == (True, 1000, "grow")
    assert (second["tab_hidden"], second["previous_feedback_actual_ms"]) == (False, 1000)
    assert (first["previous_feedback_away"], second["previous_feedback_away"]) == (None, True)
    hidden = "SELECT trial_index FROM events WHERE name = 'tab_hidden'"
    player.wait_for(lambda: query(engine, hidden) == [(0,), (0,)])


def test_a_reload_keeps_an_answer_and_marks_a_trial_that_is_shown_again(seated, engine):
    player = seated()

    def reload():
        player.reload().say_same_person().carry_on().sees("interlude").reads("Grow or die?")
        return start(player)

    screen = start(player)
    screen.draw_until("features")
    player.predict("die")
    screen.draw_until("feedback")
    reload().draw_until("features")
    player.stored()  # Waits for the browser to finish writing.
    screen = reload()
    for _ in range(2):
        screen.draw_until("features")
        player.predict("grow")
        screen.draw_until("feedback")

    trials = stored_trials(player, engine, 3)
    assert [trial["choice"] for trial in trials] == ["die", "grow", "grow"]
    assert [trial["shown_twice"] for trial in trials[1:]] == [True, False]


def test_a_tablet_plays_by_touch_alone(seated, engine):
    player = seated(settings=QUICK, answered=7, device=TABLET)
    player.button("continue").tap()
    player.sees_display("features").answer_button("die").tap()
    player.sees("interlude").pause().button("continue").tap()
    step = schedule(engine)[8]
    feature = "water" if step["domain"] == "conceptual" else "x"
    way, change = ("up", 2) if step[feature] < 50 else ("down", -2)
    player.sees_display("navigation").button(f"{feature}_{way}").tap()
    player.button("navigation_plant").tap()

    *_, tested, planted = stored_trials(player, engine, 9)
    assert (tested["choice"], tested["input"], planted["input"]) == ("die", "touch", "touch")
    assert planted["end_f1"] == step[feature] + change


def test_navigation_logs_the_path_from_its_start_to_where_the_seed_is_planted(seated, engine):
    player = seated(answered=8)
    screen = start(player)
    screen.draw_until("navigation")
    keyboard = player.page.keyboard
    for key in ("ArrowLeft", "ArrowUp", "ArrowRight", "ArrowDown", "ArrowLeft"):
        keyboard.down(key)
        screen.draw(180)
        keyboard.up(key)
    keyboard.press("ArrowUp")
    screen.draw(60)
    player.go_on()

    trial = stored_trials(player, engine, 9)[-1]
    path = json.loads(trial["path"])
    features = ("water", "sun") if trial["domain"] == "conceptual" else ("x", "y")
    assert path[0] == [0, *(trial[name] for name in features)]
    assert path[-1] == [15_000 + EVENT_LAG_MS, 1, 3]
    assert (trial["end_f1"], trial["end_f2"]) == (1, 3)
    assert max(f1 + f2 for _, f1, f2 in path) >= 199
    assert [ms for ms, *_ in path] == sorted(ms for ms, *_ in path)
    assert trial["rt_ms"] == pytest.approx(16_000 + EVENT_LAG_MS)


def test_someone_who_cannot_tell_the_opacities_apart_is_screened_out(engine, server, new_browser):
    study = make_study(engine, task="seeds")
    player = SeedPlayer(new_browser(), server, study).open().consent().sees("opacity_check").go_on()
    for pair in range(PRACTICE_PAIRS + 14):
        player.judge_pair(rightly=pair - PRACTICE_PAIRS not in range(3))
    player.reads("This screen will not work")
    assert query(engine, "SELECT status, condition FROM sessions") == [("screened_out", None)]


def test_every_screen_is_accessible(engine, server, new_browser):
    settings = {
        "opacity_check_pairs": 2,
        "opacity_check_mistakes": 1,
        "practice_trials": 1,
        "block_trials": 2,
    }
    study = make_study(engine, task="seeds", settings=settings)
    player = SeedPlayer(new_browser(), server, study).open().consent().sees("opacity_check")
    page = player.page
    assert_accessible(page)
    assert_accessible(player.go_on().sees_display("pair").page)
    # A mistake is allowed.
    for rightly in [True] * PRACTICE_PAIRS + [False, True]:
        player.judge_pair(rightly=rightly)
    player.sees("instructions")
    while player.screen == "instructions":
        assert_accessible(page)
        player.go_on()

    screen = ManualScreen(page, refresh_hz=10)

    def inspect(*names):
        for name in names:
            screen.draw_until(name)
            assert_accessible(page)

    inspect("practice_start")
    player.go_on()
    inspect("features", "feedback")
    screen.draw_until("check")
    player.answer_checks()
    screen.draw_until("ready")
    player.go_on()
    inspect("interlude")
    player.go_on()
    inspect("fixation", "seed", "features")
    player.predict("grow")
    inspect("feedback")
    player.hide_tab()
    player.show_tab()
    inspect("paused")
    for words in ("short break", "without being told", "short break", "Your turn to plant"):
        player.go_on()
        inspect("interlude")
        player.reads(words)
    player.go_on()
    inspect("navigation")
