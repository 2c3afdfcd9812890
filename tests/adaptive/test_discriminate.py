"""What follows from the say that `discriminate` has in which trials are drawn."""

import shutil

import pytest

from tests.support.adaptive import play_through, stored_choices, task_with
from tests.support.studies import Person, make_study, query
from tests.twins.lab import EXAMPLES
from yoked.analysis.players import finisher, scored_session, whole_performance
from yoked.analysis.steering import choose_block, play_adaptively
from yoked.reports.adaptive import policies_in_words
from yoked.tasks.protocol import Performance

SHALLOW_RULES = {
    "always one answer": lambda step: True,
    "by the seed alone": lambda step: step.domain == "spatial",
    "by one feature": lambda step: step.water > 50,
}


def test_a_choice_does_not_depend_on_an_answer_that_is_withheld():
    adaptive = {"phases": ["retest"], "models": ["delta", "exemplar"]}
    task = task_with("plants", adaptive=adaptive)
    person = finisher(task_with("plants"), "far", 3, quickly=False)
    drawn = [step.model_dump(mode="json") for step in task.draw_schedule("far", person.seed)]
    fixed, _ = task.remix.with_offers(drawn)
    moved = [s | {"location_rad": 1.0} if s["feedback_rad"] is None else s for s in fixed]
    assert moved != fixed
    assert choose_block(task, person, moved, [], 348) == choose_block(task, person, fixed, [], 348)


@pytest.mark.parametrize("policy", ["discriminate", "random"])
def test_the_methods_say_whether_the_alternatives_were_drawn_for_the_person(policy):
    task = task_with("seeds", adaptive={"phases": ["training"], "policy": policy})
    assert ("with a leaning" in policies_in_words(task, {})) == (policy == "discriminate")


@pytest.mark.slow
@pytest.mark.parametrize("rule", SHALLOW_RULES)
def test_someone_who_has_learnt_nothing_about_the_seeds_is_still_excluded(rule):
    task = task_with("seeds", adaptive={"phases": ["training", "test_1"]})
    usual = whole_performance(task, task.draw_schedule("same", 1), 1)

    def answer(step, response):
        choice = "grow" if SHALLOW_RULES[rule](step) else "die"
        own = {} if step.phase == "navigation" else {"choice": choice, "rt_ms": 900.0}
        return response.model_copy(update=own)

    def play(steps):
        responses = list(map(answer, steps, usual.responses))
        performance = Performance(responses=responses, answers=usual.answers)
        return scored_session(task, "same", 1, steps, performance)

    assert task.exclusion(play_adaptively(task, "same", 1, play)) == "at_chance"


@pytest.mark.slow
@pytest.mark.parametrize("models", [["kalman"], ["delta", "kalman"]])
def test_a_labs_model_appraises_trials_up_to_the_last_block(engine, client, folder, models):
    shutil.copy(EXAMPLES / "models/kalman.py", folder)
    adaptive = {"phases": ["retest"], "models": models, "block_trials": 6, "lead_trials": 2}
    settings = {"blocks_a": 4, "blocks_b": 4, "blocks_retest": 3, "onset_repeats": 0}
    play_through(
        Person(client, make_study(engine, settings=settings | {"adaptive": adaptive})), engine
    )
    made = [(each.error, list(each.beliefs or ())) for each in stored_choices(engine)]
    assert made == [(None, models)] * 2
    assert not query(engine, "SELECT * FROM set_aside")
