from collections import Counter

import numpy as np
import pytest

from tests.support.adaptive import task_with
from yoked.analysis.players import finisher
from yoked.errors import FieldError
from yoked.studies.adaptive import block_problems, policy_problems
from yoked.studies.validation import check_design, parse_spec
from yoked.tasks import Opening, Remix
from yoked.tasks.plants.course import read_course

DESIGNS = {"plants": ["a", "b", "retest"], "seeds": ["training", "test_1"]}


def promise(task, block):
    """As lopsided as a policy could make it: a few trials are worth all the others."""
    return np.arange(len(block.sources) // task.remix.together, 0, -1) ** 9.0


def offered(name, seed):
    """The task, the fixed schedule, and each alternative's steps with the place of its block."""
    task = task_with(name, adaptive={"phases": DESIGNS[name], "alternatives": 6})
    drawn = task.draw_schedule(task.conditions()[-1], seed)
    fixed, _ = task.remix.with_offers([step.model_dump(mode="json") for step in drawn])
    offers = [
        task.remix.offer(fixed, block, seed, promise(task, block)) for block in task.remix.blocks
    ]
    blocks = [
        (offer.trials, task.remix.steps(fixed.__getitem__, offer, number))
        for offer in offers
        for number in range(1, 7)
    ]
    return task, fixed, blocks


@pytest.mark.parametrize("seed", range(3))
def test_no_alternative_shows_a_plants_place_that_its_phase_withholds(seed):
    _, fixed, blocks = offered("plants", seed)
    told = {(s["plant"], s["season"]) for s in fixed if s["feedback_rad"] is not None}
    for trials, steps in blocks:
        assert [step["season"] for step in steps] == ["summer", "winter"] * 6
        assert [step["plant"] for step in steps[::2]] == [step["plant"] for step in steps[1::2]]
        for index, step in zip(trials, steps, strict=True):
            assert step["phase"] == fixed[index]["phase"]
            withheld = (step["plant"], step["season"]) not in told or (
                step["phase"] == "retest" and step["season"] == "winter"
            )
            assert (step["feedback_rad"] is None) == withheld
            assert step["plant_set"] == "a" or step["phase"] == "b"
    assert any(
        step["plant_set"] == "a" for _, own in blocks for step in own if step["phase"] == "b"
    )


def test_the_trials_behind_transfer_and_the_exclusion_stay_fixed():
    task, _, _ = offered("plants", 0)
    starts = [block.trials.start for block in task.remix.blocks]
    assert starts == [*range(12, 96, 12), *range(132, 240, 12), *range(252, 360, 12)]


@pytest.mark.parametrize("seed", range(3))
def test_seed_alternatives_keep_the_outcomes_even_and_tests_without_answers(seed):
    task, fixed, blocks = offered("seeds", seed)
    for trials, steps in blocks:
        own = fixed[trials.start : trials.stop]
        assert Counter(s["outcome"] for s in steps) == Counter(s["outcome"] for s in own)
        for step, place in zip(steps, own, strict=True):
            shown = task.reveal(task.step_model.model_validate(step))
            assert ("answer" in shown) == (place["phase"] == "training")
            assert (step["novelty"] is None) == (place["phase"] == "training")
    # Were the order of outcomes the fixed block's, comparing the two would hint at the answers.
    assert any(
        [s["outcome"] for s in steps] != [fixed[at]["outcome"] for at in trials]
        for trials, steps in blocks
    )


def test_blocked_training_stays_blocked():
    task = task_with("seeds", regime="blocked", adaptive={"phases": ["training"]})
    drawn = [step.model_dump(mode="json") for step in task.draw_schedule("same", 0)]
    fixed, _ = task.remix.with_offers(drawn)
    offers = [task.remix.offer(fixed, block, 0) for block in task.remix.blocks]
    assert {fixed[offer.start]["domain"] for offer in offers} == {"conceptual", "spatial"}
    for offer in offers:
        assert len({fixed[at]["domain"] for places in offer.alternatives for at in places}) == 1


def test_the_methods_do_not_say_how_often_each_item_of_a_chosen_phase_came():
    methods = task_with("seeds", adaptive={"phases": ["training"]}).methods()
    training, test = methods.split("Training had")[1].split(". ")[:2]
    assert ("times each" in training, "times each" in test) == (False, True)


def test_teach_is_refused_for_blocks_from_which_nothing_is_learnt():
    teach = {"policy": "teach", "measure": "test_2_accuracy"}
    both_tests = {"second_test_repetitions": 2}
    problems = [
        policy_problems(task_with("seeds", **both_tests, adaptive=teach | {"phases": [phase]}))
        for phase in ("training", "test_1")
    ]
    assert problems[0] == {}
    assert "no feedback" in problems[1]["settings.adaptive.phases"]


def test_a_block_cannot_be_made_of_trials_that_its_visit_does_not_hold():
    class LookingAhead(Remix):
        def openings(self, phase):
            yield Opening(range(120), range(240))

    phases = [{"name": "a", "sets": ["a"]}, {"name": "b", "sets": ["b"], "wait_hours": [1, 2]}]
    task = task_with("plants", phases=phases, adaptive={"phases": ["a", "b"]})
    assert block_problems(task) == {}
    task.remix = LookingAhead(task)
    assert "later visit" in block_problems(task)["settings.adaptive.phases"]


def test_the_rules_are_read_rightly_when_two_browsers_have_parted_a_plants_seasons():
    task = task_with("plants")
    trials, order = finisher(task, "near", 0).trials, list(range(240))
    order[133], order[135] = 135, 133
    whole, parted = (read_course(task.settings, each).rules for each in (trials, trials[order]))
    assert parted == pytest.approx(whole)


def test_a_fixed_design_is_stored_as_it_was_before_blocks_could_be_adaptive():
    assert "adaptive" not in task_with("plants").settings.model_dump()


@pytest.mark.parametrize(
    ("adaptive", "path", "words"),
    [
        ({"phases": ["c"]}, "phases", "No phase is called c"),
        ({"phases": ["onset"]}, "phases", "cannot be chosen"),
        ({"block_trials": 7}, "block_trials", "multiple of 2"),
        ({"block_trials": 120}, "phases", "no room"),
        ({"models": ["deltta"]}, "models", "deltta"),
        ({"policy": "teech"}, "policy", "teech"),
        ({"policy": "teach", "measure": "joy"}, "measure", "retest_winter_accuracy"),
        ({"policy": "teach", "measure": "b_winter_accuracy"}, "measure", "themselves chosen"),
        ({"policy": "teach", "measure": "generalisation"}, "measure", "settled before"),
        ({"policy": "teach", "measure": "interference"}, "measure", "condition same"),
    ],
)
def test_a_design_that_could_not_work_is_refused_with_the_cause(adaptive, path, words):
    settings = {"adaptive": {"phases": ["b"]} | adaptive}
    with pytest.raises(FieldError) as refusal:
        check_design(
            parse_spec({"slug": "s", "title": "S", "task": "plants", "settings": settings})
        )
    assert words in refusal.value.problems[f"settings.adaptive.{path}"]
