import json
import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings

from tests.support.holton import holton_expected, holton_sessions
from tests.support.plant_players import TASK, conditions, designs, play, seeds
from yoked.analysis.players import play_offline
from yoked.tasks.plants.course import read_course
from yoked.tasks.plants.task import PlantsTask


def keeping_rule_b(seed):
    shift = read_course(TASK.settings, play(seed=seed).trials).shift()
    return play(
        lambda step: (
            step.location_rad + shift * (step.phase == "retest" and step.season == "winter")
        ),
        seed=seed,
    )


def test_holtons_participants_get_the_expected_measures_and_exclusions():
    expected = holton_expected()
    assert len(expected) == len(holton_sessions()) == 202
    for session in holton_sessions():
        row = expected[session.participant]
        found = {**TASK.summarise(session).measures, "exclusion_reason": TASK.exclusion(session)}
        names = row.keys() - {"participant", "condition", "included"}
        assert {name: found[name] for name in names} == pytest.approx(
            {name: row[name] for name in names}, abs=1e-5
        ), session.participant


def test_a_perfect_learner_is_a_splitter_without_interference():
    measures = TASK.summarise(play()).measures
    assert (measures["profile"], measures["interference_flat"]) == ("splitter", False)
    assert (measures["transfer"], measures["interference"]) == pytest.approx((0, 0))
    assert measures["generalisation"] == measures["onset_recall"] == pytest.approx(1)


@pytest.mark.parametrize("seed", range(4))
def test_keeping_rule_b_in_the_retest_is_lumping_whichever_way_the_rule_moved(seed):
    summary = TASK.summarise(keeping_rule_b(seed))
    assert summary.measures["profile"] == "lumper"
    assert summary.measures["interference"] == pytest.approx(1)
    assert summary.detail["errors_retest_deg"] == [30] * 60
    assert summary.detail["winter_by_block"] == [1] * 20 + [0.833] * 10


def test_each_measure_waits_for_its_phase_and_then_stays():
    session = play()
    final, known = TASK.summarise(session).measures, set()
    for trials, added in [
        (0, []),
        (119, []),
        (120, ["summer_accuracy", "generalisation", "a_winter_accuracy"]),
        (239, []),
        (240, ["transfer", "learned_b", "b_winter_accuracy"]),
        (
            360,
            [
                "retest_winter_accuracy",
                "interference",
                "interference_kappa",
                "interference_flat",
                "profile",
            ],
        ),
        (383, []),
        (384, ["onset_recall"]),
    ]:
        known.update(added)
        measures = TASK.summarise(replace(session, trials=session.trials[:trials])).measures
        assert measures == {name: final[name] if name in known else None for name in final}


@settings(max_examples=40, derandomize=True, deadline=None)
@given(designs, conditions, seeds)
def test_any_design_gives_measures_that_can_be_stored(design, condition, seed):
    task, random = PlantsTask(design), np.random.default_rng(seed)
    session = play(lambda _: random.uniform(0, 7), task=task, condition=condition, seed=seed)
    summary = task.summarise(session)
    assert task.measures_model(**summary.measures).transfer is not None
    assert json.loads(json.dumps(summary.detail, allow_nan=False)) == summary.detail
    assert (summary.measures["generalisation"] is None) == (design.held_out_plants == 0)


def test_notes_are_checked_before_chance_and_other_aids_do_not_exclude():
    def opposite(step):
        return step.location_rad + math.pi

    assert TASK.exclusion(play(answers={"question_aids": "other"})) is None
    assert TASK.exclusion(play(opposite)) == "at_chance"
    assert TASK.exclusion(play(opposite, answers={"question_aids": "pen"})) == "took_notes"


def test_one_winter_without_feedback_does_not_make_a_plant_held_out():
    session = play_offline(TASK, "near", 0)
    trials = session.trials.clone()
    taught_late = trials[60:120].filter(season="winter").drop_nulls("feedback_rad")
    trials[taught_late["trial_index"][0], "feedback_rad"] = None
    held_out = session.trials[60:120].filter(session.trials[60:120]["feedback_rad"].is_null())
    measures = TASK.summarise(replace(session, trials=trials)).measures
    assert measures["generalisation"] == pytest.approx(held_out["accuracy"].mean())


def test_a_preview_is_short_and_still_has_every_measure():
    preview = TASK.shortened()
    assert preview.phase_ends()[-1] < 40
    assert None not in preview.summarise(play(task=preview)).measures.values()


def test_simulated_people_lump_split_guess_and_drop_out():
    kinds = Counter()
    for seed in range(60):
        session = play_offline(TASK, "near", seed)
        if len(session.trials) < 384:
            kinds["drop-out"] += 1
        else:
            kinds[TASK.exclusion(session) or TASK.summarise(session).measures["profile"]] += 1
    assert min(kinds[kind] for kind in ("lumper", "splitter", "at_chance")) >= 5
    assert kinds["drop-out"]
