import numpy as np
import pytest
from scipy import optimize, stats

from yoked.stats.mixture import weight_interval
from yoked.stats.rates import rate_difference, rates

GRADED = np.random.default_rng(0).beta(8, 4, (2, 12))


def ends(estimate):
    return pytest.approx((estimate.low, estimate.high))


def test_rates_have_scipys_intervals():
    found = rates(
        {"right": np.array([1, 1, 0, 1, np.nan]), "graded": GRADED[0], "none": np.array([np.nan])}
    )
    assert list(found) == ["right", "graded"]
    assert ends(found["right"]) == tuple(stats.binomtest(3, 4).proportion_ci(method="wilson"))
    assert ends(found["graded"]) == tuple(stats.ttest_1samp(GRADED[0], 0).confidence_interval())
    welch = stats.ttest_ind(GRADED[0, :6], GRADED[1], equal_var=False).confidence_interval()
    assert ends(rate_difference(GRADED[0, :6], GRADED[1])) == tuple(welch)


def test_one_graded_trial_says_nothing_and_no_interval_leaves_the_range():
    found = rates({"one": np.array([0.7]), "high": np.array([1, 1, 0.5])})
    assert ends(found["one"]) == (0, 1)
    assert found["high"].high == 1


@pytest.mark.parametrize("centres", [(0.5, 0.0), (1.0, 0.0, 2.0)])
def test_a_mixtures_interval_ends_where_the_best_likelihood_has_fallen_by_the_criterion(centres):
    random = np.random.default_rng(1)
    angles = random.vonmises(random.choice(centres, 60), 10)

    def best(weight):
        def cost(free):
            shares = np.array([free[1], 1 - free[1]]) if len(centres) > 2 else np.ones(1)
            densities = stats.vonmises.pdf(angles[:, None], free[0], loc=centres)
            return -np.log(densities @ [weight, *(1 - weight) * shares]).sum()

        return -optimize.minimize(cost, [10, 0.5], bounds=[(0.1, 100), (0, 1)]).fun

    found = weight_interval(angles, *centres)
    limit = best(found.value) - stats.chi2.ppf(0.95, 1) / 2
    assert min(best(found.low), best(found.high)) >= limit
    assert max(best(found.low - 0.015), best(found.high + 0.015)) < limit


def test_guessing_leaves_any_weight_plausible():
    found = weight_interval(np.linspace(-np.pi, np.pi, 60, endpoint=False), 0.5, 0.0)
    assert ends(found) == (0, 1)
