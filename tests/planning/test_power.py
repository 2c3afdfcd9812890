import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.power import FTestAnovaPower, TTestIndPower

from yoked.analysis.forecast import Forecast
from yoked.analysis.sample_sizes import Aim, needs
from yoked.stats.power import AssumedEffect, Group, power, sample_needed


def effect(*means, shares=(1, 1, 1), **options):
    groups = [
        Group(condition=name, mean=mean, sd=2, share=share)
        for name, mean, share in zip("abc", means, shares, strict=False)
    ]
    return AssumedEffect(name="test", title="A test", groups=groups, **options)


@pytest.mark.parametrize("d", [0.1, 0.5, 1.2, -0.5])
@pytest.mark.parametrize("one_sided", [False, True])
def test_the_power_of_a_t_test_is_that_of_statsmodels(d, one_sided):
    found = power(effect(2 * d, 0, one_sided=one_sided), {"a": 20, "b": 30}, alpha=0.01)
    alternative = "larger" if one_sided else "two-sided"
    assert found == pytest.approx(TTestIndPower().power(d, 20, 0.01, 1.5, alternative=alternative))


def test_the_power_of_an_anova_is_that_of_statsmodels():
    anova = effect(0, 0.5, 1.5, contrast=None)
    expected = FTestAnovaPower().power(anova.size, 90, 0.05, k_groups=3)
    assert power(anova, dict.fromkeys("abc", 30), alpha=0.05) == pytest.approx(expected)


def test_the_textbook_samples_are_found():
    assert sample_needed(effect(1, 0), wanted=0.8, alpha=0.05) == 64
    assert sample_needed(effect(1, 0, one_sided=True), wanted=0.8, alpha=0.05) == 51
    assert sample_needed(effect(100, 0, one_sided=True), wanted=0.8, alpha=0.05) == 2


@pytest.mark.parametrize("hopeless", [effect(0, 0), effect(-1, 0, one_sided=True)])
def test_no_sample_finds_an_effect_that_is_absent_or_points_the_other_way(hopeless):
    assert sample_needed(hopeless, wanted=0.8, alpha=0.05) is None


def test_recruiting_the_number_given_finds_the_effect_four_times_in_five():
    losing = effect(1, 0, shares=(0.8, 0.9), one_sided=True)
    forecast = Forecast(
        predictions=[], predicted_means=[], effects=[losing], included_share=0.7, assumptions=[]
    )
    [need] = needs(forecast, targets={"a": 10, "b": 10}, aim=Aim())
    random, shape = np.random.default_rng(0), (4000, need.finishers)
    kept = [random.random(shape) < 0.7 * group.share for group in losing.groups]
    samples = [
        np.ma.masked_array(random.normal(group.mean, group.sd, shape), ~mask)
        for group, mask in zip(losing.groups, kept, strict=True)
    ]
    moments = [m for s in samples for m in (s.mean(1).data, s.std(1, ddof=1).data, s.count(1))]
    found = stats.ttest_ind_from_stats(*moments, alternative="greater").pvalue < 0.05
    assert found.mean() == pytest.approx(0.8, abs=0.025)
    assert needs(forecast, targets={"a": 10}, aim=Aim()) == []
