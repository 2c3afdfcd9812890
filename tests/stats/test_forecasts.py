from dataclasses import astuple

import numpy as np
import pytest
from scipy import stats

from yoked.stats.forecasts import area_under_curve, proportion


def test_the_area_is_mann_and_whitneys_u_with_ties_counting_half():
    random = np.random.default_rng(0)
    cases, others = random.integers(1, 6, 17), random.integers(0, 5, 23)
    u = stats.mannwhitneyu(cases, others).statistic
    assert area_under_curve(cases, others).value == pytest.approx(u / (17 * 23))
    assert area_under_curve(cases, []) is None


def test_a_perfect_area_from_two_people_leaves_chance_inside_its_interval():
    area = area_under_curve([0.9], [0.1])
    assert area.low < 0.5 < area.high == area.value == 1


def test_the_areas_interval_holds_the_truth_about_95_times_in_100():
    random, truth = np.random.default_rng(0), stats.norm.cdf(1.5 / np.sqrt(2))
    areas = [
        area_under_curve(random.normal(1.5, 1, 22), random.normal(0, 1, 19)) for _ in range(1000)
    ]
    assert 0.93 < np.mean([area.low <= truth <= area.high for area in areas]) < 0.99


@pytest.mark.parametrize(("count", "total"), [(0, 1), (3, 11), (8, 8)])
def test_a_proportion_has_wilsons_interval(count, total):
    interval = stats.binomtest(count, total).proportion_ci(method="wilson")
    assert astuple(proportion(count, total)) == pytest.approx((count / total, *interval))
