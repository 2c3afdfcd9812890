from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest

from tests.support.adaptive import task_with
from tests.twins.lab import EXAMPLES
from yoked.analysis.players import finisher
from yoked.analysis.situations import Situation
from yoked.analysis.steering import best_of, choose_block, score_block
from yoked.stats.separation import separation
from yoked.studies.adaptive import block_problems, policy_problems


def test_separation_is_the_entropy_for_accounts_that_never_agree_and_zero_for_like_ones():
    weights = np.array([0.25, 0.75])
    apart, alike = np.eye(2)[:, None], np.full((2, 3, 2), 0.5)
    assert separation(apart, weights) == pytest.approx(-weights @ np.log(weights))
    assert separation(alike, weights) == pytest.approx(0)


def test_separation_is_a_lower_bound_on_the_exact_information():
    random, weights = np.random.default_rng(0), np.array([0.2, 0.3, 0.5])
    for chances in random.dirichlet([1, 1], (20, 3, 2)):
        joint = np.einsum("ma,mb->mab", chances[:, 0], chances[:, 1]).reshape(3, 4)
        exact = weights @ (joint * np.log(joint / (weights @ joint))).sum(axis=1)
        assert 0 < separation(chances, weights) <= exact


def late_in_b(**adaptive):
    """Someone in Far whose last block of B is to be chosen: as it stands, or all of A."""
    person = finisher(task_with("plants"), "far", 3, quickly=False)
    task = task_with("plants", adaptive={"phases": ["b"]} | adaptive)
    steps = [step.model_dump(mode="json") for step in task.draw_schedule("far", person.seed)]
    own = steps[228:240]
    return Situation(
        task=task,
        session=person.first(224),
        coming=steps[224:228],
        alternatives=[own, task.remix.placed(steps[108:120], own), own],
        later=steps[240:],
    )


@pytest.mark.parametrize(("better", "chosen"), [("higher", 2), ("lower", 1)])
def test_teach_brings_back_a_to_protect_its_retest(better, chosen):
    options = {"measure": "retest_winter_accuracy", "models": ["linear"], "better": better}
    scores = score_block(late_in_b(policy="teach", **options))
    assert best_of(scores) == chosen
    assert scores.values[0] == scores.values[2]
    assert 0 < abs(scores.values[0]) < abs(scores.values[1]) < 1


def test_discriminate_asks_about_a_when_the_models_agree_about_b():
    situation = late_in_b(models=["linear", "exemplar"], aim="parameters")
    scores = score_block(situation)
    assert best_of(scores) == 2
    assert sum(scores.beliefs.values()) == pytest.approx(1)


def test_what_the_worker_keeps_between_choices_changes_no_score():
    situation = late_in_b()
    earlier = replace(situation, session=situation.session.first(100))
    score_block(earlier, kept_as="someone")
    assert score_block(situation, kept_as="someone") == score_block(situation)


@pytest.mark.slow
@pytest.mark.parametrize(
    "adaptive", [{"phases": ["test_1"]}, {"policy": "teach", "measure": "test_accuracy"}]
)
def test_a_simulated_person_plays_an_adaptive_seed_design_with_no_server(adaptive):
    task = task_with("seeds", adaptive={"phases": ["training"]} | adaptive)
    played = finisher(task, "different", 1).trials["played_alternative"]
    firsts = [block.trials.start for block in task.remix.blocks]
    assert played.count() == 12 * len(firsts)
    assert played[firsts].min() >= 1
    assert played[firsts].n_unique() > 3


@pytest.mark.slow
@pytest.mark.parametrize("adaptive", [{}, {"policy": "teach", "measure": "late_accuracy"}])
def test_a_task_of_ones_own_is_adaptive_with_no_more_code(adaptive, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES / "doors-task")
    kind = import_module("yoked_doors.task").DoorsTask
    settings = {"adaptive": {"phases": ["early"], "block_trials": 6} | adaptive}
    task = kind(kind.settings_model.model_validate(settings))
    assert block_problems(task) | policy_problems(task) == {}
    played = finisher(task, "stable", 1).trials["played_alternative"]
    assert played.count() == 24
    assert played.max() > 1


def choice_in_seed_training(policy, trials):
    task = task_with("seeds", adaptive={"phases": ["training"], "policy": policy})
    person = finisher(task_with("seeds"), "same", 3, quickly=False)
    drawn = [step.model_dump(mode="json") for step in task.draw_schedule("same", person.seed)]
    fixed, _ = task.remix.with_offers(drawn)
    return task, person, fixed, choose_block(task, person.first(trials), fixed, [], 132)


def test_alternatives_made_for_the_person_tell_more_than_those_drawn_without_regard_to_them():
    task, person, fixed, (_, made) = choice_in_seed_training("discriminate", 128)
    *_, (blind, _) = choice_in_seed_training("random", 128)
    steps = [task.remix.steps(fixed.__getitem__, blind, number) for number in range(1, 17)]
    situation = Situation.of(task, person.first(128), fixed, [], 132)
    drawn = score_block(replace(situation, alternatives=steps))
    assert made.values[0] == drawn.values[0]
    assert np.median(made.values[8:]) > max(drawn.values)


def test_a_choice_does_not_depend_on_how_late_the_worker_makes_it():
    *_, on_time = choice_in_seed_training("discriminate", 128)
    *_, late = choice_in_seed_training("discriminate", 131)
    assert late == on_time
