"""Each example of a plant design is played, simulated, exported and analysed."""

import math
import tomllib
from pathlib import Path

import pytest

from tests.support.browser_axe import assert_accessible
from tests.support.datasets import export, table
from tests.support.studies import Person, catch_up, query
from tests.support.visits import pass_hours
from yoked import api

EXAMPLES = Path(__file__).parents[2] / "examples"
MISS_RAD = math.pi / 4


def shortened(name, **changes):
    example = tomllib.loads((EXAMPLES / f"{name}.toml").read_text())
    settings = example["settings"] | {"plants_per_task": 3, "onset_repeats": 0} | changes
    if "phases" in settings:
        settings["phases"] = [each | {"blocks": 1, "cued": True} for each in settings["phases"]]
    else:
        settings |= dict.fromkeys(("blocks_a", "blocks_b", "blocks_retest"), 1)
    return {"settings": settings, "factors": example.get("factors", {}), "short": False}


@pytest.mark.parametrize(
    ("name", "cell", "transfer"),
    [
        pytest.param("graded-shift", "ninety", -0.25, marks=pytest.mark.slow),
        pytest.param("interleaved-plants", "far/blocked", -0.25, marks=pytest.mark.slow),
        pytest.param("interleaved-plants", "far/interleaved", None, marks=pytest.mark.slow),
        ("third-task", "near", -0.25),
    ],
)
def test_someone_who_misses_bs_winters_by_an_eighth_of_the_dial(
    lab, tmp_path, name, cell, transfer
):
    study = lab.open_study(**shortened(name), targets={cell: 9}).study
    player = lab.player()
    [(steps,)] = query(lab.engine, "SELECT steps FROM schedules")

    def aim(index):
        step = steps[index]
        return step["location_rad"] + MISS_RAD * (step["plant_set"] + step["season"] == "bwinter")

    player.play(len(steps), aim=aim).fill_questionnaire().sees("exit_finished")
    catch_up(lab.engine)
    [person] = table(export(lab.engine, tmp_path / "real"), "participants").to_dicts()
    assert "/".join(filter(None, (person["condition"], person.get("order")))) == cell
    assert person["transfer"] == (transfer and pytest.approx(transfer, abs=0.01))
    assert person["summer_accuracy"] == pytest.approx(1, abs=0.01)
    in_retest = 0.875 if "order" in person else 1
    assert person["retest_winter_accuracy"] == pytest.approx(in_retest, abs=0.01)

    query(lab.engine, "UPDATE sessions SET kind = 'test'")
    for seed in range(3):
        Person.simulated(lab.engine, lab.client, study, seed=seed).complete()
    analysis = api.analyse(api.load(export(lab.engine, tmp_path / "simulated")), exclusions=False)
    assert analysis.simulated
    assert analysis.tables["twins"].height == 3 * 5
    assert "retest_winter_accuracy" in analysis.tables["participants"]


def test_a_cued_change_is_announced_and_an_uncued_one_is_not(lab):
    phases = [
        {"name": "x", "sets": ["a", "b"], "order": "blocked", "blocks": 1},
        {"name": "y", "sets": ["a"], "blocks": 1, "cued": True},
    ]
    lab.open_study(short=False, settings={"plants_per_task": 3, "phases": phases})
    player = lab.player(at=5).play(1)
    assert player.until("document.querySelector('.stage')?.dataset.trial == 6")
    assert not player.page.locator("[data-screen=interlude]").count()
    player.play(6).sees("interlude")
    assert "Something changes here" in player.page.inner_text("main")


def test_a_night_apart_in_two_browsers(lab, tmp_path):
    lab.open_study(**shortened("overnight"), recruiter="sona", targets={"far": 9})
    first = lab.player(link={"survey_code": "77"}).play(6).sees("visit_early")
    own_link = first.page.inner_text(".own-link")
    first.reload().sees("visit_early").page.set_viewport_size({"width": 390, "height": 700})
    assert first.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert_accessible(first.page)
    [(steps,)] = query(lab.engine, "SELECT steps FROM schedules")

    pass_hours(lab.engine, 15)
    second = lab.visitor().open(own_link).sees("visit_due").click_twice("visit_begin").carry_on()
    second.play(12, aim=lambda index: steps[index]["location_rad"] + MISS_RAD * (index < 12))
    second.fill_questionnaire().sees("exit_finished")
    first.reload().sees("exit_finished")
    out = export(lab.engine, tmp_path / "out")
    trials, [person] = table(out, "trials"), table(out, "participants").to_dicts()
    assert trials["waited_hours"][6] == pytest.approx(15, abs=0.1)
    # The rig hands its browser a session that is already under way, which marks the first trial.
    assert not trials["shown_twice"][1:].any()
    assert person["b_winter_accuracy"] == pytest.approx(0.75, abs=0.01)
    assert "long_gap" not in (person["flags"] or "")
    assert "began a new visit, 12 to 36 hours later" in api.analyse(api.load(out)).task.methods()


def test_someone_who_withdraws_between_visits_is_told_that_they_are_still_paid(lab):
    lab.open_study(**shortened("overnight"), targets={"far": 9})
    player = lab.player(at=5).play(1).sees("visit_early").press("withdraw")
    assert "You completed a visit" in player.page.inner_text("dialog")
    player.press("withdraw_confirm").sees("exit_withdrawn")
    assert "You completed a visit" in player.page.inner_text("main")
