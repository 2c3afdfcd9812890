"""The compiled models and the regression, against plain statements of what they are."""

from dataclasses import replace

import numpy as np
import pytest

from tests.models.support import LESSONS, TASKS, session_of, started, taught
from yoked.fitting.baselines import Regression
from yoked.fitting.candidates import asking
from yoked.lessons import Lessons
from yoked.stats.circular import signed
from yoked.tasks.plants.course import read_course


def test_delta_on_a_bandit_is_the_rule_of_rescorla_and_wagner():
    random = np.random.default_rng(0)
    chosen, paid = random.integers(2, size=60), random.random(60) < 0.7
    rewards = np.where(chosen[:, None] == [0, 1], paid[:, None], np.nan)
    names = np.array(["a", "b"])[chosen]
    lessons = Lessons.of("choice", options="ab", response=names, feedback=rewards, correct=None)
    worth, expected = [0.5, 0.5], []
    for option, reward in zip(chosen, paid, strict=True):
        expected.append(list(worth))
        worth[option] += 0.3 * (reward - worth[option])
    found = taught(started("delta", lessons, {"learning_rate": 0.3}), lessons)[0]
    assert found == pytest.approx(np.array(expected), abs=1e-6)


def outcomes(lessons):
    layout = lessons.layout
    both = lessons.targets, layout.as_outputs(lessons.responses)
    return [each - layout.neutral for each in both]


@pytest.mark.parametrize("name", ["three options", "two-armed bandit", "angles", "numbers"])
def test_delta_with_leak_salience_and_habit(name):
    lessons, layout = LESSONS[name], LESSONS[name].layout
    point = {"learning_rate": 0.3, "shared": 0.2, "salience": 1.5, "leak": 0.4, "habit": 0.6}
    tilt = np.exp(1.5 * np.linspace(-0.5, 0.5, layout.features))
    salience = np.append(0.8 * tilt / tilt.mean(), 0.2)
    learnt, habit = np.zeros((2, layout.questions, layout.contexts, layout.size, len(salience)))
    expected = []
    for at, (target, response) in enumerate(zip(*outcomes(lessons), strict=True)):
        x, own = np.append(lessons.inputs[at, : layout.features], 1), lessons.context[at]
        weights, habits = learnt[lessons.question[at]], habit[lessons.question[at]]
        expected.append(layout.neutral + 0.4 * weights[own] @ x + 0.6 * habits[own] @ x)
        shares = salience * x / (salience @ x**2)
        change = 0.3 * np.outer(np.nan_to_num(target - weights[own] @ x), shares)
        weights += np.where(np.arange(layout.contexts) == own, 1, 0.4)[:, None, None] * change
        habits[own] += 0.1 * np.outer(np.nan_to_num(response - habits[own] @ x), shares)
    found = taught(started("delta", lessons, point), lessons)[0]
    assert found == pytest.approx(np.array(expected), abs=1e-5)


@pytest.mark.parametrize("name", ["three-armed bandit", "one-hot angles", "angles"])
def test_exemplar_is_a_weighted_mean_of_every_earlier_trial(name):
    lessons, layout = LESSONS[name], LESSONS[name].layout
    point = {"sensitivity": 1.5, "forgetting": 0.05, "leak": 0.3, "habit": 0.25}
    features, (targets, responses) = lessons.inputs[:, : layout.features], outcomes(lessons)
    sums = 0.75 * np.nan_to_num(targets) + 0.25 * np.nan_to_num(responses)
    counts = 0.75 * ~np.isnan(targets) + 0.25 * ~np.isnan(responses)
    expected = []
    for at in range(len(lessons)):
        weights = np.exp(-1.5 * np.linalg.norm(features[:at] - features[at], axis=1))
        weights = weights * 0.95 ** np.arange(at)[::-1]
        weights *= lessons.question[:at] == lessons.question[at]
        weights *= np.where(lessons.context[:at] == lessons.context[at], 1, 0.3)
        expected.append(layout.neutral + weights @ sums[:at] / (weights @ counts[:at] + 0.01))
    found = taught(started("exemplar", lessons, point), lessons)[0]
    assert found == pytest.approx(np.array(expected), abs=1e-5)


@pytest.mark.parametrize(
    ("model", "condition", "changes", "keeps_a"),
    [
        ("latent_context", "far", {}, True),
        ("latent_context", "near", {"noise": 0.6}, False),
        ("latent_context", "near", {"noise": 0.05, "stickiness": 0.5}, True),
        ("delta", "far", {}, False),
    ],
)
def test_a_large_change_is_split_off_and_a_small_one_lumped(model, condition, changes, keeps_a):
    task, kept = TASKS["plants"], []
    for seed in range(5):
        trials = session_of("plants", condition, seed).trials
        lessons, course = task.lessons(trials), read_course(task.settings, trials)
        x, y = asking(started(model, lessons, changes | {"shared": 0.9}))(lessons)[0].T
        rules = (np.arctan2(y, x) - lessons.anchors)[course.winters(course.design.retest)]
        rule_a, rule_b = course.rules.values()
        kept += list(abs(signed(rules - rule_a)) < abs(signed(rules - rule_b)))
    assert np.mean(kept) == pytest.approx(float(keeps_a), abs=0.2)


def test_the_regression_is_a_ridge_on_the_later_half_of_its_cells_answers():
    lessons = LESSONS["three options"]
    found = taught(Regression(lessons.layout), lessons)[0]
    same = (lessons.question == lessons.question[-1]) & (lessons.context == lessons.context[-1])
    earlier = np.flatnonzero(same[:-1])
    earlier = earlier[len(earlier) // 2 :]
    x = np.column_stack([np.ones(len(lessons)), lessons.inputs[:, :4]])
    padded = np.vstack([outcomes(lessons)[1][earlier], np.zeros((5, 3))])
    weights = np.linalg.lstsq(np.vstack([x[earlier], np.eye(5)]), padded)[0]
    assert found[-1] == pytest.approx(1 / 3 + x[-1] @ weights)
    untold = replace(lessons, targets=lessons.targets * np.nan)
    assert np.array_equal(taught(Regression(lessons.layout), untold)[0], found)
