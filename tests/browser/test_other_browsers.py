"""Each task in the other two browser engines, and with a real desktop's focus and keyboard."""

import math
import subprocess
import time

import pytest

from tests.support.browser_plants import PlantPlayer, angle_for
from tests.support.browser_seeds import QUICK, SeedPlayer, schedule
from tests.support.other_browsers import firefox, program, webkit
from tests.support.rig import wait_until
from tests.support.studies import Person, make_study, query
from yoked.stats.circular import signed

pytestmark = pytest.mark.slow
EACH_ENGINE = pytest.mark.parametrize("launch", [firefox, webkit])
KEY_IN_FS_PLACE = "41"
"""Its X keycode, which says nothing of the letter."""


def stored(engine):
    assert query(engine, "SELECT status FROM sessions") == [("finished",)]
    assert query(engine, "SELECT * FROM set_aside") == []
    return [row.data for row in query(engine, "SELECT data FROM trials ORDER BY trial_index")]


@EACH_ENGINE
def test_the_plant_task(engine, server, launch):
    study = make_study(engine, short=False, settings={"feedback_ms": 0})
    with launch() as browser:
        player = PlantPlayer(browser, server, study).open().begin().play(100)
        player.question()
        player.reload().say_same_person().carry_on()
        player.play_to_the_end().fill_questionnaire().sees("exit_finished")
    trials = stored(engine)
    assert [trial["trial_index"] for trial in trials] == list(range(384))
    for trial in trials[:360]:
        miss_rad = signed(trial["response_rad"] - angle_for(trial["trial_index"]))
        assert miss_rad == pytest.approx(0, abs=math.radians(1))


@EACH_ENGINE
def test_the_seed_task(engine, server, launch):
    study = make_study(engine, task="seeds", short=False, settings=QUICK)
    choices = []
    with launch() as browser:
        player = SeedPlayer(browser, server, study).open().begin()
        for index in range(408):
            if player.question()["display"] == "navigation":
                choices.append(None)
                player.go_on()
            else:
                choices.append("grow" if index % 3 else "die")
                player.predict(choices[-1])
        player.fill_questionnaire().sees("exit_finished")
    assert [trial.get("choice") for trial in stored(engine)] == choices


def test_a_real_russian_keyboard_and_a_real_change_of_focus(engine, client, server):
    limit_ms = 3000
    study = make_study(engine, task="seeds", settings=QUICK | {"response_limit_ms": limit_ms})
    with webkit() as browser:

        def run(name, *arguments):
            command = [program(name), *arguments]
            return subprocess.check_output(command, env=browser.environment, text=True, timeout=60)

        def focus(*search):
            window = run("xdotool", "search", "--sync", "--onlyvisible", *search).split()[0]
            run("xdotool", "windowfocus", "--sync", window)

        def trials():
            return [
                row.data for row in query(engine, "SELECT data FROM trials ORDER BY trial_index")
            ]

        player = SeedPlayer(browser, server, study).take_over(Person(client, study).start())
        focus("--class", "MiniBrowser")
        run("xdotool", "key", "shift")
        run("setxkbmap", "ru")
        browser.evaluate("() => addEventListener('keydown', ({key}) => (window.typed = key))")
        player.question()
        run("xdotool", "key", KEY_IN_FS_PLACE)
        assert player.until("window.typed !== 'Enter' && window.typed") == "а"

        player.question()
        with subprocess.Popen([program("xmessage"), "Notes"], env=browser.environment) as notes:
            try:
                focus("--class", "Xmessage")
                player.until("document.querySelector('#pause-cover:not([hidden]) h1') !== null")
                time.sleep(2 * limit_ms / 1000)
                assert len(trials()) == 1
                focus("--class", "MiniBrowser")
            finally:
                notes.terminate()
        player.sees("paused").go_on().sees_display("features")
        run("xdotool", "key", KEY_IN_FS_PLACE)
        wait_until(lambda: len(trials()) >= 2)

    left = "grow" if schedule(engine)[0]["grow_side"] == "left" else "die"
    first, second, *_ = trials()
    assert (first["choice"], second["choice"]) == (left, left)
    assert (first["focus_lost"], second["focus_lost"], second["tab_hidden"]) == (False, True, False)
    assert second["paused_ms"] > 2 * limit_ms
