import math
from collections import Counter, defaultdict
from itertools import groupby, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy import stats

from tests.support.holton import holton_sessions
from tests.support.plant_players import TASK, conditions, designs, seeds
from yoked.errors import YokedError
from yoked.stats.circular import signed
from yoked.tasks.plants.columns import PlantStep
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.plants.task import PlantsTask

any_schedule = given(design=designs | st.just(TASK.settings), condition=conditions, seed=seeds)
quickly = settings(max_examples=50, derandomize=True, deadline=None)


def places(steps):
    return {(step.plant, step.season): step.location_rad for step in steps if step.season}


def rule(steps, phase):
    where = places(step for step in steps if step.phase == phase)
    rules = [signed(where[plant, "winter"] - where[plant, "summer"]) for plant, _ in where]
    assert signed(np.array(rules) - rules[0]) == pytest.approx(0, abs=1e-6)
    return rules[0]


@quickly
@any_schedule
def test_every_block_shows_each_of_its_plants_once_and_none_twice_running(design, condition, seed):
    task = PlantsTask(design)
    steps = task.draw_schedule(condition, seed)
    assert [step.phase for step in steps] == [
        phase.name for phase in task.phases() for _ in range(phase.trials)
    ]
    a, b = ({step.plant for step in steps if step.plant_set == name} for name in "ab")
    assert len(a) == len(b) == design.plants_per_task
    assert not a & b
    for (phase, _), block in groupby(steps, lambda step: (step.phase, step.block)):
        shown = [(step.plant, step.season) for step in block]
        order = [plant for plant, season in shown if season != "winter"]
        assert sorted(order) == sorted({"a": a, "b": b, "retest": a, "onset": a | b}[phase])
        seasons = [None] if phase == "onset" else ["summer", "winter"]
        assert shown == [(plant, season) for plant in order for season in seasons]
    showings = [(step.phase, step.plant) for step in steps if step.season != "winter"]
    assert all(earlier != later for earlier, later in pairwise(showings))


@quickly
@any_schedule
def test_plants_stay_put_and_winters_follow_the_rules(design, condition, seed):
    steps = PlantsTask(design).draw_schedule(condition, seed)
    where = places(steps)
    assert all(step.location_rad == where.get((step.plant, step.season)) for step in steps)
    assert 60 <= math.degrees(abs(rule(steps, "a"))) <= 150
    shift = math.degrees(abs(signed(rule(steps, "b") - rule(steps, "a"))))
    expected = {"same": 0, "near": design.near_shift_deg, "far": 180}[condition]
    assert shift == pytest.approx(expected, abs=1e-6)


@quickly
@any_schedule
def test_feedback_is_withheld_exactly_where_the_design_says(design, condition, seed):
    steps = PlantsTask(design).draw_schedule(condition, seed)
    assert all(step.feedback_rad is not None for step in steps if step.season == "summer")
    for phase, plants, blocks in [
        ("a", design.held_out_plants, design.blocks_a),
        ("b", design.held_out_plants, design.blocks_b),
        ("retest", design.plants_per_task, design.blocks_retest),
    ]:
        withheld = Counter(s.plant for s in steps if s.phase == phase and s.feedback_rad is None)
        assert list(withheld.values()) == [blocks] * plants


def test_the_default_is_the_papers_design_and_a_seed_repeats_it():
    assert TASK.phase_ends() == [120, 240, 360, 384]
    assert TASK.draw_schedule("far", 7) == TASK.draw_schedule("far", 7)
    assert TASK.draw_schedule("far", 7) != TASK.draw_schedule("far", 8)


def statistics(schedules):
    found = defaultdict(list)
    for condition, steps in schedules:
        found["rule A"].append(rule(steps, "a"))
        if condition == "near":
            found["near shift"].append(round(signed(rule(steps, "b") - rule(steps, "a")), 3))
        for phase in "ab":
            own = [step for step in steps if step.phase == phase]
            summers = np.sort([step.location_rad for step in own[:12:2]])
            found["gap between summers"] += np.diff(summers, append=summers[0] + math.tau).tolist()
            found["first summer"].append(own[0].location_rad)
            found["first picture"].append(own[0].plant)
            found["first held-out trial"].append([s.feedback_rad for s in own].index(None))
        found["feedback noise"] += [
            signed(step.feedback_rad - step.location_rad) for step in steps if step.feedback_rad
        ]
    return found


def test_generated_schedules_have_the_statistics_of_the_real_files():
    columns = list(PlantStep.model_fields)
    real = [
        (session.condition, [PlantStep(**row) for row in session.trials[columns].to_dicts()])
        for session in holton_sessions()
    ]
    ours = statistics((name, TASK.draw_schedule(name, seed)) for seed, (name, _) in enumerate(real))
    for name, theirs in statistics(real).items():
        assert stats.ks_2samp(theirs, ours[name], method="asymp").pvalue > 0.005, name
        assert np.std(ours[name]) == pytest.approx(np.std(theirs), rel=0.1), name


def test_contradictory_settings_and_unknown_conditions_are_refused():
    with pytest.raises(ValidationError, match="rule_min_deg is above rule_max_deg"):
        PlantSettings(rule_min_deg=170)
    with pytest.raises(ValidationError, match="names a condition twice"):
        PlantSettings(conditions=["near", "near"])
    with pytest.raises(YokedError, match="Use one of: near"):
        PlantsTask(PlantSettings(conditions=["near"])).draw_schedule("far", 0)
