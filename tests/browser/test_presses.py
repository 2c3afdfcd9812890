"""An answer that was given is stored, and one that was not given is not."""

import pytest

from tests.support.browser import TABLET
from tests.support.browser_lab import SHORT_TRIALS
from tests.support.browser_seeds import EVENT_LAG_MS, QUICK, schedule, start, stored_trials

FRAME_MS = 1000 / 60
NEVER_WRITTEN = """Object.defineProperty(IDBTransaction.prototype, "oncomplete", {set() {}})"""
AS_SAFARI = """addEventListener("click", (click) => {
    Object.defineProperty(click, "pointerType", {value: "mouse"});
}, true)"""


def test_a_touch_answers_as_it_lands_even_just_after_one_that_came_too_early(seated, engine):
    player = seated(device=TABLET)
    screen = start(player)
    screen.draw_until("features")
    screen.draw(144)
    player.touch("touchStart", player.answer_button("grow"))
    screen.draw(8)
    player.touch("touchEnd")

    screen.draw_until("seed")
    screen.draw(55)
    for frames in (17, 1):
        player.touch("touchStart", player.answer_button("die"))
        player.touch("touchEnd")
        screen.draw(frames)

    late, early = stored_trials(player, engine, 2)
    assert (late["choice"], late["input"], early["choice"]) == ("grow", "touch", "die")
    assert late["rt_ms"] == pytest.approx(2400 + EVENT_LAG_MS)
    assert early["rt_ms"] == pytest.approx(200 + EVENT_LAG_MS)


def test_the_keys_that_work_are_those_shown_on_any_layout(seated, engine):
    player = seated(settings=QUICK, texts={"key_right": "2"})
    left = "grow" if schedule(engine)[0]["grow_side"] == "left" else "die"
    presses = [
        [("а", "KeyF")],  # Russian.
        [("u", "KeyF"), ("é", "Digit2")],  # Dvorak's U, which is not shown; then French.
        [("F", "KeyY")],  # Dvorak, with Caps Lock.
        [("Process", "KeyF")],  # An input method for Chinese or Japanese.
    ]
    for trial in presses:
        player.question()
        for key, code in trial:
            player.type_with_layout(key=key, code=code)

    sides = [trial["choice"] == left for trial in stored_trials(player, engine, 4)]
    assert sides == [True, False, True, True]


def test_feedback_follows_on_the_next_frame_however_slow_the_disk(seated, engine):
    player = seated()
    player.page.evaluate(f"() => {{ {NEVER_WRITTEN}; }}")
    screen = start(player)
    for _ in range(2):
        screen.draw_until("features")
        player.predict("grow")
        screen.draw(1)
        assert player.display == "feedback"

    delay_ms = stored_trials(player, engine, 2)[1]["previous_feedback_delay_ms"]
    assert delay_ms == pytest.approx(FRAME_MS - EVENT_LAG_MS)


def test_a_double_enter_plants_one_seed_and_a_tap_is_a_touch_in_safari(seated, engine):
    player = seated(settings=QUICK | {"fixation_ms": 0}, answered=8, device=TABLET)
    player.page.evaluate(f"() => {{ {AS_SAFARI}; }}")
    player.question()
    player.pause().press_twice("Enter")

    assert player.question()["index"] == 9
    player.button("navigation_plant").tap()
    trials = stored_trials(player, engine, 10)
    assert [trial["input"] for trial in trials[8:]] == ["keyboard", "touch"]


def test_a_double_click_does_one_thing_on_every_screen(lab):
    player = lab.open_study().visitor().open().sees("consent")
    player.click_twice("consent_agree").reads("Page 1 of 4")
    player.click_twice("next").reads("Page 2 of 4")
    player.read_instructions().practise().sees("check")
    for check in lab.study.version.task.checks:
        player.pick(check.key, next(each for each in check.options if each != check.correct))
    player.click_twice("check_submit").reads("Tries left: 1")
    # However late the second click, the wrong answers are no longer there to be sent.
    player.press("check_submit").reads("Please answer this question")
    assert (lab.session().status, lab.session().check_attempts) == ("started", 1)

    player.answer_checks().sees("ready").click_twice("ready_start").question()
    player.click_twice("withdraw").click_twice("withdraw_cancel")
    assert player.button("confirm").is_disabled(), "no marker was placed"
    assert not player.page.locator("dialog").count()


def test_what_was_entered_outlasts_rereading_and_reloading(lab):
    player = lab.open_study().visitor().open().consent().read_instructions().practise()
    first, *others = lab.study.version.task.checks

    def reread():
        player.press("check_reread").read_instructions().sees("check")
        return player.page.locator("input:checked").evaluate_all("(all) => all.map((e) => e.value)")

    player.sees("check")
    for check in others:
        player.pick(check.key, check.correct)
    assert reread() == [check.correct for check in others]
    player.pick(first.key, next(each for each in first.options if each != first.correct))
    player.press("check_submit").reads("Not quite").pick(first.key, first.correct)
    assert reread() == [check.correct for check in (first, *others)]
    player.press("check_submit").sees("ready")

    finisher = lab.player(at=SHORT_TRIALS - 1).play(1).sees("questionnaire")
    finisher.pick("question_aids", "other")
    finisher.page.locator("[name=age]").fill("61")
    finisher.reload().say_same_person().sees("questionnaire").press("questionnaire_submit")
    finisher.sees("exit_finished")
    assert lab.answers() == [{"question_aids": "other", "age": 61, "gender": None}]
    assert [key.split("/")[0] for key in finisher.stored()] == ["token"]


def test_a_number_is_read_in_any_script_and_never_guessed_at(lab):
    read = {"a": ("٢٥", 25), "b": ("\u200f۴۰", 40), "c": (" −7 ", -7), "d": ("१९", 19)}
    questions = [{"key": key, "prompt": "How many?", "type": "number"} for key in read]
    player = lab.open_study(questionnaire=questions).player(at=SHORT_TRIALS - 1).play(1)

    for unclear in ("0x20", "1.000", "1,000", "1e2", "2 5", "2²", "25.0", "Infinity"):
        player.fill_questionnaire(a=unclear)
        assert player.page.locator("#problem-a").inner_text().endswith("in digits only.")
    player.fill_questionnaire(**{key: typed for key, (typed, _) in read.items()})

    player.sees("exit_finished")
    assert lab.answers() == [{"question_aids": "none"} | {k: n for k, (_, n) in read.items()}]
