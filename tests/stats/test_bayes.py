from math import log, log10, sqrt

import numpy as np
import pingouin
import pytest
from scipy import special, stats

from yoked.stats.anova import one_way_anova
from yoked.stats.bayes import PRIOR_SCALE, log10_bayes_factor
from yoked.stats.t_tests import one_sample_t, paired_t, student_t


def of_groups(t, first, second, alternative="two-sided"):
    size = first * second / (first + second)
    return log10_bayes_factor(t, first + second - 2, size, alternative)


def by_definition(t, df, size, sign):
    """Over the effect and the error's scale, with none of the product's algebra."""
    log_shift = np.linspace(-25, 12, 900)[:, None]
    log_scale = np.log(df + 1) / 2 + np.linspace(-14, 6, 700) / sqrt(df + 1)
    shift, scale = np.exp(log_shift), np.exp(log_scale)
    terms = (
        log(2)
        + stats.cauchy.logpdf(shift, scale=PRIOR_SCALE * sqrt(size))
        + stats.chi.logpdf(scale, df + 1)
        + sign * shift * scale * t / sqrt(df + t * t)
        - shift**2 / 2
    )
    cell = np.diff(log_shift[:2, 0])[0] * np.diff(log_scale[:2])[0]
    return (special.logsumexp(terms + log_shift + log_scale) + log(cell)) / log(10)


@pytest.mark.parametrize("n", [2, 3, 20, 150, 3000, 100_000])
def test_two_sided_factors_agree_with_pingouin(n):
    for t in (0.0, 1e-9, -0.4, 2.45, -6.1, 25.0):
        one = pingouin.bayesfactor_ttest(t, n)
        assert 10 ** log10_bayes_factor(t, n - 1, n) == pytest.approx(one, rel=1e-4)
        two = pingouin.bayesfactor_ttest(t, n, n + 7)
        assert 10 ** of_groups(t, n, n + 7) == pytest.approx(two, rel=1e-4)


def test_each_kind_of_t_test_carries_pingouins_factor():
    random = np.random.default_rng(0)
    a, b, c = random.normal(0.6, 1, 20), random.normal(0, 3, 31), random.normal(0, 1, 20)
    for ours, sizes in [
        (one_sample_t(a, 0.2), {}),
        (paired_t(a, c), {"ny": 20, "paired": True}),
        (student_t(a, b), {"ny": 31}),
        (student_t(a, b, alternative="less"), {"ny": 31}),
    ]:
        theirs = pingouin.bayesfactor_ttest(ours.statistic, 20, **sizes)
        assert 10**ours.log10_bayes_factor == pytest.approx(theirs)
        assert (ours.log10_one_sided_factor is None) == (ours.alternative == "two-sided")
    assert one_way_anova([a, b, c]).log10_bayes_factor is None

    welch = pingouin.ttest(a, b, correction=True).iloc[0]
    assert 10 ** of_groups(welch["T"], 20, 31) == pytest.approx(float(welch["BF10"]), abs=1e-3)


@pytest.mark.parametrize(("t", "n"), [(0.0, 20), (0.3, 2), (2.45, 44), (-6.1, 50), (12.0, 1500)])
def test_the_two_one_sided_factors_average_to_pingouins(t, n):
    greater, less = (10 ** of_groups(t, n, n, side) for side in ("greater", "less"))
    assert (greater + less) / 2 == pytest.approx(pingouin.bayesfactor_ttest(t, n, n), rel=1e-5)


@pytest.mark.parametrize(
    ("t", "n"), [(0.3, 3), (2.45, 44), (-2.45, 44), (-6.1, 50), (-31, 3000), (-600, 102), (-1e6, 9)]
)
def test_one_sided_factors_follow_from_the_definition(t, n):
    expected = by_definition(t, n - 1, n, +1)
    assert log10_bayes_factor(t, n - 1, n, "greater") == pytest.approx(expected, abs=1e-5)
    assert log10_bayes_factor(-t, n - 1, n, "less") == pytest.approx(expected, abs=1e-5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n", [3, 102, 1_000_000])
def test_vast_factors_do_not_overflow(n):
    """Once t is far beyond √n, the factor grows as t to the power of df − 1."""
    smaller, larger = (log10_bayes_factor(t, n - 1, n) for t in (1e11, 1e12))
    assert larger - smaller == pytest.approx(n - 2, rel=1e-6)
    assert log10_bayes_factor(1e12, n - 1, n, "greater") == pytest.approx(larger + log10(2))
    assert -8 < log10_bayes_factor(1e12, n - 1, n, "less") < 0
