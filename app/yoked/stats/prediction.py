"""What a study that is yet to be run will find, from people who were simulated for it.

Everything here allows both for the study's own sampling and for that of the simulation.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import sqrt
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

from yoked.stats.intervals import LOWER_TAIL, UPPER_TAIL, margin_of_error

Array = NDArray[np.float64]

_DRAWS = 2048


class Interval(NamedTuple):
    mean: float
    low: float
    high: float

    def holds(self, value: float) -> bool:
        # A share can lie exactly on an end, and rounding must not push it off.
        return self.low - 1e-9 <= value <= self.high + 1e-9

    def score(self, value: float) -> float:
        """Its width, plus a penalty for a miss (Gneiting and Raftery's interval score)."""
        return self.high - self.low + max(self.low - value, value - self.high, 0) / LOWER_TAIL


class Expected(NamedTuple):
    """One measure in one group of simulated people."""

    mean: float
    sd: float
    simulated: int
    binary: bool
    """Whether each person had 0 or 1, so that the mean is a share."""

    @classmethod
    def of(cls, values: Array) -> Self:
        binary = bool(np.isin(values, (0, 1)).all())
        return cls(float(values.mean()), float(values.std(ddof=1)), len(values), binary)

    def variance(self, people: int) -> float:
        """Of the gap between this mean and that of so many new people."""
        return self.sd**2 * (1 / self.simulated + 1 / people)

    def interval(self, people: int) -> Interval:
        """For the mean of so many new people, with a chance of 95%."""
        if self.binary:
            from scipy.stats import betabinom

            # With Jeffreys's prior, a share of 0 or 1 in the simulation is still no certainty.
            ones = self.mean * self.simulated
            counts = betabinom(people, ones + 0.5, self.simulated - ones + 0.5)
            return Interval(self.mean, *(counts.ppf([LOWER_TAIL, UPPER_TAIL]) / people).tolist())
        margin = margin_of_error(sqrt(self.variance(people)), self.simulated - 1)
        return Interval(self.mean, self.mean - margin, self.mean + margin)


def difference_interval(groups: Sequence[Expected], people: Sequence[int]) -> Interval:
    """For the first of two independent groups minus the second, with Welch's degrees of freedom."""
    variances = [each.variance(n) for each, n in zip(groups, people, strict=True)]
    spread = sum(v**2 / (each.simulated - 1) for v, each in zip(variances, groups, strict=True))
    margin = margin_of_error(sqrt(sum(variances)), sum(variances) ** 2 / spread) if spread else 0
    mean = groups[0].mean - groups[1].mean
    return Interval(mean, mean - margin, mean + margin)


def chances_of_coming_first(groups: Sequence[Array], people: Sequence[int], true: int) -> Array:
    """That each column has the highest mean in a study with so many people in each group.

    A group has a row of scores for each simulated person. The study's means follow a multivariate
    t distribution. A tie goes against the `true` column.
    """
    mean, covariance = np.zeros(columns := groups[0].shape[1]), np.zeros((columns, columns))
    for scores, count in zip(groups, people, strict=True):
        leads, share = scores - scores[:, [true]], count / sum(people)
        mean += share * leads.mean(axis=0)
        covariance += share**2 * np.cov(leads.T) * (1 / count + 1 / len(leads))
    sizes, directions = np.linalg.eigh(covariance)
    # The symmetric root, with which the same draws give nearly the same studies at every size.
    root = directions * np.sqrt(sizes.clip(0)) @ directions.T
    studies = mean + _t_draws(columns, sum(len(each) - 1 for each in groups)) @ root
    studies[:, true] = 0
    winners = (studies - 1e-7 * (np.arange(columns) == true)).argmax(axis=1)
    return np.bincount(winners, minlength=columns) / _DRAWS


@lru_cache(maxsize=128)
def _t_draws(columns: int, df: int) -> Array:
    from scipy.stats import qmc

    even = qmc.Sobol(columns + 1, rng=0).random(_DRAWS)
    return np.asarray(special.ndtri(even[:, 1:]) / np.sqrt(special.chdtri(df, even[:, :1]) / df))
