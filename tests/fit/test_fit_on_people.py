"""The fitted twin on the included people of Holton et al.'s first sample.

Run with -s to see the figures in docs/validation.md.
"""

from functools import cache

import numpy as np
import pytest
from scipy import stats

from tests.support.holton import holton_dataset, holton_expected, holton_sessions
from yoked.analysis.training import train
from yoked.papers.holton.fit.columns import FITTED
from yoked.stats.forecasts import area_under_curve, brier_score
from yoked.stats.samples import mean_with_margin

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


def by_condition(values):
    return np.array([values[people()[1] == condition].mean() for condition in CONDITIONS])


def auc(forecasts):
    profiles = people()[2]
    return area_under_curve(
        *(forecasts[profiles == each].astype(float) for each in ("lumper", "splitter"))
    )


@pytest.mark.slow
def test_the_twin_predicts_the_retest_better_than_the_baseline_in_every_condition():
    twin, baseline = fits()["retest_loglik"], fits()["retest_loglik_baseline"]
    for condition in CONDITIONS:
        own = people()[1] == condition
        gain, margin, _ = mean_with_margin((twin - baseline)[own])
        print(f"\n{condition}: {twin[own].mean():.3f} - {baseline[own].mean():.3f} ± {margin:.3f}")
        assert gain > margin
    assert twin.mean() >= 0.82
    assert by_condition(baseline) == pytest.approx([0.82, 0.55, 0.26], abs=0.01)


@pytest.mark.slow
def test_forecasts_tell_lumpers_from_splitters_and_are_calibrated():
    classed = np.isin(people()[2], ["lumper", "splitter"])
    forecasts, lumped = fits()["forecast"][classed].astype(float), people()[2][classed] == "lumper"
    area, brier = auc(fits()["forecast"]), brier_score(forecasts, lumped)
    print(f"\n{area}, Brier {brier:.3f}, mean {forecasts.mean():.3f}, share {lumped.mean():.3f}")
    assert area.value >= 0.85
    assert brier < 0.19
    for half in (forecasts < 0.5, forecasts >= 0.5):
        assert stats.binomtest(lumped[half].sum(), half.sum(), forecasts[half].mean()).pvalue > 0.05
    assert (np.equal(fits()["forecast_caveat"], None) == classed).all()
