"""The fitted twin on the included people of Holton et al.'s first sample.

Run with -s to see the figures in docs/validation.md.
"""

from functools import cache

import numpy as np
import pytest
from scipy import stats

from tests.support.holton import holton_dataset, holton_expected, holton_sessions
from yoked.analysis.training import train
from yoked.papers.holton.fit import ensemble, model
from yoked.papers.holton.fit.columns import FITTED
from yoked.stats.forecasts import area_under_curve, brier_score
from yoked.stats.samples import mean_with_margin
from yoked.tasks.plants.course import read_course

CONDITIONS = ("same", "near", "far")


@cache
def people():
    """Their sessions, conditions and profiles."""
    expected = holton_expected()
    sessions = [each for each in holton_sessions() if expected[each.participant]["included"]]
    profiles = [expected[each.participant]["profile"] for each in sessions]
    return sessions, np.array([each.condition for each in sessions]), np.array(profiles)


@cache
def fits():
    twins = [train(holton_dataset().task, FITTED, session) for session in people()[0]]
    rows = [twin.summary.measures for twin in twins]
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def courses():
    return [read_course(holton_dataset().task.settings, each.trials) for each in people()[0]]


def by_condition(values):
    return np.array([values[people()[1] == condition].mean() for condition in CONDITIONS])


def auc(forecasts):
    profiles = people()[2]
    return area_under_curve(
        *(forecasts[profiles == each].astype(float) for each in ("lumper", "splitter"))
    )


def test_the_twin_predicts_the_retest_better_than_the_baseline_in_every_condition():
    twin, baseline = fits()["retest_loglik"], fits()["retest_loglik_baseline"]
    for condition in CONDITIONS:
        own = people()[1] == condition
        gain, margin, _ = mean_with_margin((twin - baseline)[own])
        print(f"\n{condition}: {twin[own].mean():.3f} - {baseline[own].mean():.3f} ± {margin:.3f}")
        assert gain > margin
    assert by_condition(baseline) == pytest.approx([0.82, 0.55, 0.26], abs=0.01)


def test_forecasts_tell_lumpers_from_splitters_and_are_calibrated():
    classed = np.isin(people()[2], ["lumper", "splitter"])
    forecasts, lumped = fits()["forecast"][classed].astype(float), people()[2][classed] == "lumper"
    area, brier = auc(fits()["forecast"]), brier_score(forecasts, lumped)
    print(f"\n{area}, Brier {brier:.3f}, mean {forecasts.mean():.3f}, share {lumped.mean():.3f}")
    assert area.value >= 0.8
    assert brier < 0.19
    for half in (forecasts < 0.5, forecasts >= 0.5):
        assert stats.binomtest(lumped[half].sum(), half.sum(), forecasts[half].mean()).pvalue > 0.05
    assert (np.equal(fits()["forecast_caveat"], None) == classed).all()


@pytest.mark.slow
def test_the_targets_hold_when_each_person_is_scored_with_constants_tuned_on_the_others():
    weights, swaps = (0.05, 0.1, 0.2, 0.4, 1), (0, 0.15, 0.3, 0.45, 0.6)
    logliks, forecasts = [], []
    for course, session in zip(courses(), people()[0], strict=True):
        lessons = holton_dataset().task.lessons(session.trials)
        for weight in weights:
            fit = model.fit_person(course, lessons, evidence_weight=weight)
            forecasts += [model.lumper_probability(fit, course)] * len(swaps)
            logliks += [
                np.log(model.retest_density(fit, course, swap_per_summer_lapse=swap)).mean()
                for swap in swaps
            ]
    logliks, forecasts = np.reshape([logliks, forecasts], (2, len(people()[0]), -1))
    chosen = np.arange(len(logliks)), (logliks.sum(axis=0) - logliks).argmax(axis=1)
    areas = [auc(column).value for column in forecasts.T]
    print(f"\n{by_condition(logliks[chosen])}, {auc(forecasts[chosen])}")
    print(f"AUC over all constants: {min(areas):.2f} to {max(areas):.2f}")
    assert (by_condition(logliks[chosen]) > by_condition(fits()["retest_loglik_baseline"])).all()
    assert auc(forecasts[chosen]).value >= 0.8


@pytest.mark.slow
def test_the_response_model_alone_does_worse_than_with_the_networks(monkeypatch):
    """Every network is replaced by one that knows each true location from the start."""
    with_networks = fits()

    def knowing(course, trials):
        places = course.location[trials].astype(np.float32).reshape(1, 1, -1, 2)
        summers, winters = np.moveaxis(places.repeat(np.prod(model.grid.SHAPE), axis=0), -1, 0)
        return ensemble.Run(
            lessons=None, summers=summers, winters=winters, rules=winters - summers, networks=None
        )

    monkeypatch.setattr(
        ensemble, "run_a_and_b", lambda course, _: knowing(course, slice(course.b.stop))
    )
    monkeypatch.setattr(ensemble, "run_retest", lambda course, _: knowing(course, course.retest))
    monkeypatch.setattr(
        ensemble, "run_imagined_retest", lambda course, _: knowing(course, course.a)
    )
    without = fits.__wrapped__()
    print(f"\n{by_condition(without['retest_loglik'])}, {auc(without['forecast'])}")
    towards_b = np.sign([course.rule_shift for course in courses()])
    from_bias = auc(with_networks["bias_deg"] * towards_b)
    print(f"From the fitted bias alone: {from_bias}")
    assert from_bias.value < 0.8
    assert without["retest_loglik"].mean() < with_networks["retest_loglik"].mean()
    assert auc(without["forecast"]).value < 0.8 <= auc(with_networks["forecast"]).value
