"""One person's rates, each with the 95% interval that their number of trials allows."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from scipy import special

from yoked.stats.forecasts import Estimate, proportion
from yoked.stats.intervals import UPPER_TAIL
from yoked.stats.samples import mean_with_margin

_Scores = NDArray[np.float64]


def rates(scores: Mapping[str, _Scores]) -> dict[str, Estimate]:
    """From each rate's trials, scored from 0 to 1. NaN is skipped, as is a rate with no trials."""
    known = {name: each[~np.isnan(each)] for name, each in scores.items()}
    return {name: _rate(each) for name, each in known.items() if len(each)}


def _rate(scores: _Scores) -> Estimate:
    """Wilson's interval for scores of right or wrong, and Student's for graded ones."""
    if ((scores == 0) | (scores == 1)).all():
        return proportion(int(scores.sum()), len(scores))
    mean, margin, _ = map(float, mean_with_margin(scores))
    margin = margin if len(scores) > 1 else 1
    return Estimate(mean, max(mean - margin, 0), min(mean + margin, 1))


def rate_difference(first: _Scores, second: _Scores) -> Estimate:
    """The first rate minus the second, with Welch's interval."""
    difference, sizes = float(first.mean() - second.mean()), np.array([len(first), len(second)])
    if sizes.min() < 2:
        return Estimate(difference, -1, 1)
    variances = np.array([first.var(ddof=1), second.var(ddof=1)]) / sizes + 1e-30
    df = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
    margin = float(special.stdtrit(df, UPPER_TAIL) * np.sqrt(variances.sum()))
    return Estimate(difference, max(difference - margin, -1), min(difference + margin, 1))
