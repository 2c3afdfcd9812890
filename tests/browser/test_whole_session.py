import math

import pytest
from playwright.sync_api import expect

from tests.support.accounts import sign_in_page
from tests.support.browser_plants import angle_for
from tests.support.dashboard import STUDY
from tests.support.studies import catch_up
from yoked.stats.circular import signed


def test_a_whole_session_with_a_reload_and_a_spell_offline_stores_each_trial_once(lab):
    player = lab.open_study(short=False).visitor().open().begin()

    player.play(130)
    player.question()
    player.reload().say_same_person().carry_on()
    player.play(70)
    player.go_offline()
    player.play(60)
    player.go_online()
    player.play(100 + 23)
    player.question()
    points_shown = player.points
    player.play(1).fill_questionnaire(age="31").sees("exit_finished")

    trials = lab.trials()
    assert [trial["trial_index"] for trial in trials] == list(range(384))
    assert not lab.set_aside()
    for trial in trials[:360]:
        miss_rad = signed(trial["response_rad"] - angle_for(trial["trial_index"]))
        assert miss_rad == pytest.approx(0, abs=math.radians(0.5))
    assert [trial["run"] for trial in trials] == [1] * 130 + [2] * 254
    assert [trial["trial_index"] for trial in trials if trial["shown_twice"]] == [130]
    assert len(lab.events("offline")) == 1
    assert points_shown == sum(trial["points"] for trial in trials if "feedback_rad" in trial)
    player.reads(f"You earned {sum(trial['points'] for trial in trials)} points")
    assert (lab.session().status, player.code) == ("finished", "DONE")

    catch_up(lab.engine)
    accuracy = sum(trial["accuracy"] for trial in trials[:360]) / 360
    player.press("twin_meet").reads("Your twin came out ahead").reads(f"yours was {accuracy:.0%}")

    dashboard = sign_in_page(lab.new_browser().new_page(), lab.engine, lab.server)
    dashboard.goto(f"{lab.server}{STUDY}/sessions/{lab.session().id}")
    dots = dashboard.locator("[data-figure=learning-curves] .mark-symbol.role-mark path")
    expect(dots).to_have_count(2 * 360)
    expect(dashboard.locator("#panels")).to_have_attribute("data-twin-trials", "384")
