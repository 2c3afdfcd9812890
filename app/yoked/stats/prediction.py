"""What a study that is yet to be run will find, from people who were simulated for it.

Everything here allows both for the study's own sampling and for that of the simulation.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import sqrt
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from yoked.stats.intervals import LOWER_TAIL, UPPER_TAIL, margin_of_error

Array = NDArray[np.float64]

_STUDIES = 2_000
_SHORT_STUDY, _LONG_STUDY = 200, 2_000
"""People in a group. A still longer study is taken to be no surer."""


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


def future_means(groups: Sequence[Array], people: Sequence[int]) -> Array:
    """The overall means of many studies that have so many people in each group.

    The first axis of a group runs over its simulated people, and that of the result over studies.
    Scores are too skewed for a normal approximation, so each study is drawn from the people.
    """
    means = np.zeros((_STUDIES, groups[0][0].size))
    for at, (values, count) in enumerate(zip(groups, people, strict=True)):
        length = _SHORT_STUDY if count <= _SHORT_STUDY else _LONG_STUDY
        drawn = _urn(len(values), at, length)[:count]
        places = drawn + len(values) * np.arange(_STUDIES)
        times = np.bincount(places.ravel(), minlength=_STUDIES * len(values)).reshape(_STUDIES, -1)
        means += times * (count / len(drawn)) @ values.reshape(len(values), -1)
    return (means / sum(people)).reshape(_STUDIES, *groups[0].shape[1:])


def error_of_mean(groups: Sequence[Array], people: Sequence[int]) -> Array:
    """The simulation's own standard error, in the overall mean of such a study."""
    variances = (
        (count / sum(people)) ** 2 * values.var(axis=0, ddof=1) / len(values)
        for values, count in zip(groups, people, strict=True)
    )
    return np.asarray(np.sqrt(sum(variances)))


@lru_cache(maxsize=32)
def _urn(simulated: int, group: int, length: int) -> NDArray[np.int16]:
    """Pólya's urn, for each study: whoever is drawn goes back with a copy of themselves.

    That is the Bayesian bootstrap, which allows for the error of the simulation itself.
    """
    random, studies = np.random.default_rng(group), np.arange(_STUDIES)
    urn = np.empty((simulated + length, _STUDIES), np.int16)
    urn[:simulated] = np.arange(simulated)[:, None]
    for size in range(simulated, len(urn)):
        urn[size] = urn[random.integers(size, size=_STUDIES), studies]
    return urn[simulated:].copy()


def shares_first(scores: Array, true: int) -> Array:
    """The share of rows in which each column is highest. A tie goes against the `true` one."""
    columns = np.arange(scores.shape[1])
    winners = (scores - 1e-9 * (columns == true)).argmax(axis=1)
    return np.bincount(winners, minlength=len(columns)) / len(scores)
