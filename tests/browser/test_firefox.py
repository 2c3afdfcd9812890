"""One whole session of each task in a second browser engine."""

import math

import pytest

from tests.support.browser_plants import PlantPlayer, angle_for
from tests.support.browser_seeds import SeedPlayer
from tests.support.firefox import firefox
from tests.support.studies import make_study, query
from yoked.stats.circular import signed

pytestmark = pytest.mark.slow


def stored(engine):
    assert query(engine, "SELECT status FROM sessions") == [("finished",)]
    assert query(engine, "SELECT * FROM set_aside") == []
    return [row.data for row in query(engine, "SELECT data FROM trials ORDER BY trial_index")]


def test_the_plant_task(engine, server):
    study = make_study(engine, short=False, settings={"feedback_ms": 0})
    with firefox() as browser:
        player = PlantPlayer(browser, server, study).open().begin().play(100)
        player.question()
        player.reload().say_same_person().carry_on()
        player.play_to_the_end().fill_questionnaire().sees("exit_finished")
    trials = stored(engine)
    assert [trial["trial_index"] for trial in trials] == list(range(384))
    for trial in trials[:360]:
        miss_rad = signed(trial["response_rad"] - angle_for(trial["trial_index"]))
        assert miss_rad == pytest.approx(0, abs=math.radians(1))


def test_the_seed_task(engine, server):
    quick = {"fixation_ms": 20, "seed_ms": 50, "feedback_ms": 50, "response_limit_ms": 60_000}
    study = make_study(engine, task="seeds", short=False, settings=quick)
    choices = []
    with firefox() as browser:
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
