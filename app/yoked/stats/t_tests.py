"""Student's t-tests, with Cohen's d and a Bayes factor.

Missing values are dropped. A test is None when the data are too few or constant. Intervals are
two-sided at 95%, whatever the alternative.
"""

from math import sqrt

import numpy as np
from scipy import special

from yoked.stats.bayes import log10_bayes_factor
from yoked.stats.intervals import margin_of_error, t_noncentrality_interval
from yoked.stats.result import Alternative, Inference
from yoked.stats.samples import Values, complete_cases, is_rounding_noise


def one_sample_t(
    values: Values, against: float = 0.0, *, alternative: Alternative = "two-sided"
) -> Inference | None:
    sample = complete_cases(values)
    n = len(sample)
    if n < 2 or is_rounding_noise(variance := float(sample.var(ddof=1)), sample):
        return None
    return _t_test(float(sample.mean()) - against, variance, 1 / n, n - 1, n, alternative, "d")


def paired_t(
    first: Values, second: Values, *, alternative: Alternative = "two-sided"
) -> Inference | None:
    """First minus second. The effect size is d_z, in standard deviations of the differences."""
    pairs = complete_cases(list(zip(first, second, strict=True)))
    n = len(pairs)
    if n < 2:
        return None
    changes = pairs[:, 0] - pairs[:, 1]
    if is_rounding_noise(variance := float(changes.var(ddof=1)), pairs):
        return None
    return _t_test(float(changes.mean()), variance, 1 / n, n - 1, n, alternative, "d_z")


def student_t(
    first: Values, second: Values, *, alternative: Alternative = "two-sided"
) -> Inference | None:
    """First minus second, for independent groups, with their variance pooled."""
    a, b = complete_cases(first), complete_cases(second)
    if min(len(a), len(b)) < 2:
        return None
    n = len(a) + len(b)
    variance = float(np.square(a - a.mean()).sum() + np.square(b - b.mean()).sum()) / (n - 2)
    if is_rounding_noise(variance, a, b):
        return None
    difference = float(a.mean() - b.mean())
    return _t_test(difference, variance, 1 / len(a) + 1 / len(b), n - 2, n, alternative, "d")


def t_tail(t: float, df: float, alternative: Alternative) -> float:
    """The p-value of a t statistic."""
    if alternative == "two-sided":
        return 2 * float(special.stdtr(df, -abs(t)))
    return float(special.stdtr(df, -t if alternative == "greater" else t))


def _t_test(
    difference: float,
    variance: float,
    inverse_size: float,
    df: int,
    n: int,
    alternative: Alternative,
    effect_name: str,
) -> Inference:
    standard_error = sqrt(variance * inverse_size)
    t = difference / standard_error
    low, high = t_noncentrality_interval(t, df)
    margin = margin_of_error(standard_error, df)
    return Inference(
        statistic_name="t",
        statistic=t,
        df=df,
        alternative=alternative,
        p=t_tail(t, df, alternative),
        n=n,
        effect_name=effect_name,
        effect_size=difference / sqrt(variance),
        effect_low=low * sqrt(inverse_size),
        effect_high=high * sqrt(inverse_size),
        difference=difference,
        difference_low=difference - margin,
        difference_high=difference + margin,
        log10_bayes_factor=log10_bayes_factor(t, df, 1 / inverse_size),
        log10_one_sided_factor=None
        if alternative == "two-sided"
        else log10_bayes_factor(t, df, 1 / inverse_size, alternative),
    )
