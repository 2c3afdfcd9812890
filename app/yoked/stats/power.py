"""The power of t-tests and of analyses of variance, from the noncentral t and F distributions."""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from yoked.stats.anova import Matrix, effect_squares, effect_weights

LARGEST_SAMPLE = 100_000
_FEWEST = 2
# Past this, power is 1 to any precision, and SciPy's noncentral distributions may give NaN.
_SURE_NONCENTRALITY = 30


@dataclass(frozen=True, kw_only=True)
class Group:
    condition: str
    mean: float
    sd: float
    share: float = 1.0
    """How many of the condition's included people are in this group and enter the test."""
    levels: Sequence[str] = ()
    """In a factorial design, its level of every factor."""


@dataclass(frozen=True, kw_only=True)
class AssumedEffect:
    """A test, and the truth about its groups."""

    name: str
    title: str
    groups: Sequence[Group]
    contrast: Sequence[float] | None = (1, -1)
    """The weights of a t-test on the means; None for an ANOVA."""
    one_sided: bool = False
    """Whether only a positive contrast counts."""
    factors: Sequence[int] = ()
    """For a main effect or an interaction, the positions of its factors among the levels."""

    @cached_property
    def weights(self) -> Matrix | None:
        """An ANOVA's. None if the groups are not enough to test it."""
        crossing = [group.levels or [str(at)] for at, group in enumerate(self.groups)]
        return effect_weights(crossing, self.factors or [0])

    @property
    def size(self) -> float:
        """Cohen's d for a t-test, and his f for an ANOVA."""
        means = np.array([group.mean for group in self.groups])
        spread = math.sqrt(np.mean([group.sd**2 for group in self.groups]))
        if self.contrast is not None:
            return float(means @ self.contrast) / spread
        assert self.weights is not None
        return (
            math.sqrt(effect_squares(self.weights, means, np.full(len(means), 1 / len(means))))
            / spread
        )

    def scaled(self, factor: float) -> Self:
        return replace(self, groups=[replace(g, mean=g.mean * factor) for g in self.groups])


def power(effect: AssumedEffect, included: Mapping[str, float], *, alpha: float) -> float:
    """With this many people in each condition. It is 0 if a group is too small for the test."""
    n = np.array([included[group.condition] * group.share for group in effect.groups])
    if n.min() < _FEWEST:
        return 0.0
    means = np.array([group.mean for group in effect.groups])
    df = n.sum() - len(n)
    variance = (n - 1) @ [group.sd**2 for group in effect.groups] / df
    if effect.contrast is None:
        assert effect.weights is not None
        spread = effect_squares(effect.weights, means, n) / variance
        return _f_power(spread, len(effect.weights), df, alpha)
    shift = means @ effect.contrast / math.sqrt(variance * (np.square(effect.contrast) / n).sum())
    if not effect.one_sided:
        return _f_power(shift**2, 1, df, alpha)
    shift = np.clip(shift, -_SURE_NONCENTRALITY, _SURE_NONCENTRALITY)
    missed = special.nctdtr(df, shift, special.stdtrit(df, 1 - alpha))
    return 1 - float(np.nan_to_num(missed, nan=shift < 0))


def sample_needed(effect: AssumedEffect, *, wanted: float, alpha: float) -> int | None:
    """The fewest included people in each condition; None if `LARGEST_SAMPLE` would not do."""

    def enough(n: int) -> bool:
        included = {group.condition: n for group in effect.groups}
        return power(effect, included, alpha=alpha) >= wanted

    needed = bisect_left(range(LARGEST_SAMPLE + 1), True, key=enough)
    return needed if needed <= LARGEST_SAMPLE else None


def _f_power(noncentrality: float, df_effect: int, df_error: float, alpha: float) -> float:
    critical = float(special.fdtri(df_effect, df_error, 1 - alpha))
    bounded = min(noncentrality, _SURE_NONCENTRALITY**2)
    return 1 - float(np.nan_to_num(special.ncfdtr(df_effect, df_error, bounded, critical)))
