import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from tests.support.network_learners import network_learner, with_answers
from yoked.analysis.subjects import subject_of
from yoked.analysis.training import train, twin_module
from yoked.errors import YokedError
from yoked.papers.holton.fit import model
from yoked.papers.holton.fit.baseline import fit_baseline
from yoked.papers.holton.fit.columns import FITTED, PlantFit
from yoked.papers.holton.task import HoltonTask
from yoked.stats.circular import signed
from yoked.tasks.plants.course import WINTERS, read_course
from yoked.tasks.plants.settings import PlantSettings

TASK = HoltonTask(PlantSettings())
A_ENDS, B_ENDS, RETEST_ENDS, _ = TASK.phase_ends()
RETEST_SCORES = {"retest_loglik", "retest_loglik_baseline"}


def fit_of(session, task=TASK):
    twin = train(task, FITTED, session)
    return PlantFit.model_validate(twin.summary.measures)


def before_the_retest(fit):
    return fit.model_dump(exclude=RETEST_SCORES)


@pytest.fixture(scope="module")
def person():
    return network_learner(TASK, "near", 1)


@pytest.mark.parametrize("trials", [0, A_ENDS])
def test_there_is_nothing_to_report_until_b_has_ended(person, trials):
    early = person.first(trials)
    twin = train(TASK, FITTED, early)
    assert twin.summary.measures == PlantFit().model_dump()
    assert twin.answers["response_rad"].shape == (trials,)
    assert np.isnan(twin.answers["response_rad"]).all()
    with pytest.raises(YokedError, match="too few trials for a fitted twin"):
        twin_module(TASK, FITTED, early)


def test_the_forecast_made_when_b_ends_is_the_one_that_stands_after_the_retest(person):
    then, now = fit_of(person.first(B_ENDS)), fit_of(person)
    assert 0 < then.forecast < 1
    assert then.laziness_low < then.laziness < then.laziness_high
    assert before_the_retest(then) == before_the_retest(now)
    assert then.retest_loglik is then.retest_loglik_baseline is None
    assert now.retest_loglik > 0


def test_other_retest_answers_change_neither_the_fit_nor_the_forecast(person):
    guesses = np.random.default_rng(0).uniform(0, 2 * np.pi, RETEST_ENDS - B_ENDS)
    guesser = with_answers(person, slice(B_ENDS, RETEST_ENDS), guesses)
    assert before_the_retest(fit_of(guesser)) == before_the_retest(fit_of(person))
    assert fit_of(guesser).retest_loglik < 0


def test_a_retest_prediction_uses_no_other_answer_and_no_later_feedback(person):
    course, subject = read_course(TASK.settings, person.trials), subject_of(TASK, person)
    trial, showing, lessons = B_ENDS + 41, 20, subject.lessons
    responses = lessons.responses + (subject.held_out & (lessons.trial != trial))
    later = lessons.trial > trial
    targets = np.where(later[:, None], -lessons.targets, lessons.targets)
    changed = replace(
        lessons, responses=responses, targets=targets, anchors=lessons.anchors + later
    )
    before, after = (
        model.PlantFit(course, each).retest_log_density()
        for each in (subject, replace(subject, lessons=changed))
    )
    assert np.flatnonzero(before == after).tolist() == [showing]


def test_each_retest_prediction_is_a_density_that_integrates_to_one():
    task = HoltonTask(PlantSettings(blocks_a=1, blocks_b=1, blocks_retest=1, plants_per_task=3))
    person = network_learner(task, "far", 2, bias_deg=10, mirroring=0.15)
    course, subject = read_course(task.settings, person.trials), subject_of(task, person)
    densities = []
    for answer in np.linspace(0, 2 * np.pi, 128, endpoint=False):
        answers = np.where(subject.held_out, answer, course.response)
        fit = model.PlantFit(replace(course, response=answers), subject.answering(answers))
        densities.append(np.exp([fit.retest_log_density(), fit.baseline_retest_log_density()]))
    # Densities are multiples of the uniform one, so their mean around the dial is the integral.
    assert np.mean(densities, axis=0) == pytest.approx(1, 1e-3)


def test_a_fit_depends_on_the_trials_and_not_on_seed_company_or_the_studys_twins(person):
    relu = {name: {"architecture": "relu", "width": 7} for name in ("live", "rich", "lazy")}
    [fitted] = (twin for twin in TASK.twins(relu) if twin.fitted)
    sessions = (network_learner(TASK, "far", 3), replace(person, seed=99))
    _, second = (train(TASK, fitted, session) for session in sessions)
    assert second.summary.measures == fit_of(person).model_dump()


def test_a_rich_learner_is_forecast_to_lump_and_a_lazy_one_to_split():
    rich, lazy = (
        fit_of(network_learner(TASK, "near", 4, init_scale=scale, learning_rate=0.15))
        for scale in (0.003, 0.3)
    )
    assert rich.forecast > 0.8 > 0.2 > lazy.forecast
    assert rich.laziness_high < lazy.laziness_low


@pytest.mark.parametrize(
    ("condition", "settings", "caveat"),
    [
        ("same", {}, "no_profile"),
        ("far", {}, "no_profile"),
        ("near", {"near_shift_deg": 0}, "no_profile"),
        ("near", {"blocks_a": 1, "blocks_b": 1, "plants_per_task": 3}, "no_profile"),
        ("near", {"near_shift_deg": 90, "feedback_noise_deg": 0}, "untested_design"),
        ("near", {"blocks_a": 3, "blocks_retest": 20, "held_out_plants": 0}, "untested_design"),
        ("near", {"max_points": 5, "onset_repeats": 0}, None),
    ],
)
def test_any_design_is_fitted_and_says_what_its_forecast_is_worth(condition, settings, caveat):
    task = HoltonTask(PlantSettings(**settings))
    fit = fit_of(network_learner(task, condition, 5, learning_rate=0.2), task)
    assert fit.forecast_caveat == caveat
    assert (fit.forecast is None) == (caveat == "no_profile")
    assert None not in fit.model_dump(exclude={"forecast", "forecast_caveat"}).values()


def test_a_preview_says_too_little_to_place_anyone():
    task = TASK.shortened()
    fit = fit_of(network_learner(task, "near", 6), task)
    assert fit.laziness_high - fit.laziness_low > 0.7


def test_someone_who_never_leaves_rule_a_has_a_forecast_that_will_not_be_judged(person):
    course = read_course(TASK.settings, person.trials)
    stubborn = course.location[course.parts[1]] - course.shift()
    winters = slice(A_ENDS + 1, B_ENDS, 2)
    fit = fit_of(with_answers(person, winters, stubborn[WINTERS]))
    assert fit.forecast_caveat == "did_not_learn_b"


def test_the_pytorch_module_is_the_network_that_gave_the_twins_answers(person):
    import torch

    module = twin_module(TASK, FITTED, person.first(B_ENDS))
    with torch.no_grad():
        cosine, sine, *_ = module(torch.eye(12)[person.trials["plant"][B_ENDS]]).tolist()
    answer = train(TASK, FITTED, person).answers["response_rad"][B_ENDS]
    assert signed(np.arctan2(sine, cosine) - answer) == pytest.approx(0, abs=1e-4)


def test_the_baseline_finds_a_known_scatter_and_agrees_with_scipy():
    random = np.random.default_rng(0)
    errors = np.concatenate([random.vonmises(0, 16, 1400), random.uniform(-np.pi, np.pi, 600)])
    baseline = fit_baseline(errors)
    assert (baseline.kappa, baseline.lapse) == pytest.approx((16, 0.3), rel=0.1)
    scatter = 2 * np.pi * stats.vonmises.pdf(errors, baseline.kappa)
    assert baseline.density(errors) == pytest.approx(
        baseline.lapse + (1 - baseline.lapse) * scatter
    )


def test_showing_a_fit_loads_no_network_engine():
    code = (
        "import sys, yoked.papers.holton.task, yoked.analysis.panels;"
        "sys.exit(bool({'numba', 'torch'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
