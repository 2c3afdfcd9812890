"""Maximum likelihood for a mixture of two von Mises distributions with known centres.

The likelihood can have several peaks in the concentration, but for any one concentration it is
concave in the weight. So the weight is solved for on a grid of concentrations, and every peak
between two points of the grid is climbed.

Only part of the grid can hold the highest peak. At a peak, the mean cosine that the concentration
implies equals that of the angles from the centres that they are credited to. This is at most the
mean cosine from each angle's nearer centre, and at least that from the better single centre.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import i0e, i1e

from yoked.stats.circular import Angles

KAPPA_RANGE = (0.001, 10_000.0)
FLAT_KAPPA = 0.1

_Floats = NDArray[np.float64]
_Indices = NDArray[np.intp]
_KAPPAS = np.geomspace(*KAPPA_RANGE, 65)
_MEAN_COSINES = i1e(_KAPPAS) / i0e(_KAPPAS)
_MOST_STEPS = 100
_TOLERANCE = 1e-5


@dataclass(frozen=True)
class MixtureFit:
    """Each array has a value for each sample, and so no axes for a single one."""

    weight: _Floats
    """On the second centre."""
    kappa: _Floats
    log_likelihood: _Floats

    @property
    def flat(self) -> NDArray[np.bool_]:
        """The angles look like guesses, so almost any weight would fit as well."""
        return self.kappa < FLAT_KAPPA


@dataclass(frozen=True)
class _Samples:
    """Cosines relative to each angle's nearer centre, so that no density is lost to underflow."""

    first: _Floats
    second: _Floats
    nearer: _Floats
    """For each sample, the mean cosine from the nearer centres."""

    def __getitem__(self, rows: _Indices) -> Self:
        return type(self)(self.first[rows], self.second[rows], self.nearer[rows])

    def profile(self, kappas: _Floats, start: _Floats) -> tuple[_Floats, _Floats]:
        """The best weights, and the slope of the log-likelihood (per angle) in log kappa."""
        first, second = self._densities(kappas)
        gain = second - first
        weights = _best_weights(first, gain, start)
        of_second = weights[:, None] * second / (first + weights[:, None] * gain)
        credited = self.nearer + (self.first + of_second * (self.second - self.first)).mean(axis=1)
        return weights, kappas * (credited - i1e(kappas) / i0e(kappas))

    def log_likelihood(self, kappas: _Floats, weights: _Floats) -> _Floats:
        first, second = self._densities(kappas)
        relative = np.log(first + weights[:, None] * (second - first)).sum(axis=1)
        constant = kappas * (self.nearer - 1) - np.log(math.tau * i0e(kappas))
        return np.asarray(relative + first.shape[1] * constant)

    def _densities(self, kappas: _Floats) -> tuple[_Floats, _Floats]:
        return np.exp(self.first * kappas[:, None]), np.exp(self.second * kappas[:, None])


def fit_mixture(angles: Angles, first_centre: float, second_centre: float) -> MixtureFit:
    """One fit along the last axis, for each sample. No fit depends on the others."""
    rows = angles.reshape(-1, angles.shape[-1])
    first, second = np.cos(rows - first_centre), np.cos(rows - second_centre)
    nearer = np.maximum(first, second)
    samples = _Samples(first - nearer, second - nearer, nearer.mean(axis=1))
    owner, kappas, weights = _peaks(samples)
    heights = samples[owner].log_likelihood(kappas, weights)
    ranked = np.lexsort((-heights, owner))
    best = ranked[np.searchsorted(owner[ranked], np.arange(len(rows)))].reshape(angles.shape[:-1])
    return MixtureFit(weights[best], kappas[best], heights[best])


def _peaks(samples: _Samples) -> tuple[_Indices, _Floats, _Floats]:
    """Each peak's sample, concentration and weight."""
    single = samples.nearer + np.maximum(samples.first.mean(axis=1), samples.second.mean(axis=1))
    lowest = np.maximum(np.searchsorted(_MEAN_COSINES, single) - 1, 0)
    highest = np.searchsorted(_MEAN_COSINES, samples.nearer)
    steps = np.arange(len(_KAPPAS))
    owner, step = np.nonzero((lowest[:, None] <= steps) & (steps <= highest[:, None]))
    # Exact when the two parts do not overlap, which is where Newton's method would be slowest.
    shares = (samples.second > samples.first).mean(axis=1)
    kappas = _KAPPAS[step]
    weights, slopes = samples[owner].profile(kappas, shares[owner])
    opens, closes = np.diff(owner, prepend=-1) > 0, np.diff(owner, append=len(shares)) > 0
    rising = slopes > 0
    at_edge = np.flatnonzero(opens & ~rising | closes & rising)
    left = np.flatnonzero(rising[:-1] & ~rising[1:] & ~closes[:-1])
    sides = np.stack([left, left + 1])
    tops = _climb(samples[owner[left]], kappas[sides], slopes[sides], weights[left])
    return (
        np.concatenate([owner[at_edge], owner[left]]),
        np.concatenate([kappas[at_edge], tops[0]]),
        np.concatenate([weights[at_edge], tops[1]]),
    )


def _climb(
    samples: _Samples, kappas: _Floats, slopes: _Floats, weights: _Floats
) -> tuple[_Floats, _Floats]:
    """Where the slope is zero between two rows of points, by the Pegasus rule of false position."""
    (kept, last), (kept_slope, last_slope) = kappas, slopes
    due = np.arange(len(weights))
    for _ in range(_MOST_STEPS):
        if not len(due):
            break
        before, slope_before = last[due], last_slope[due]
        step = slope_before * (before - kept[due]) / (kept_slope[due] - slope_before)
        last[due] += step
        weights[due], slope = samples[due].profile(last[due], weights[due])
        last_slope[due] = slope
        crossed = (slope > 0) != (slope_before > 0)
        shrunk = kept_slope[due] * abs(slope_before) / (abs(slope_before) + abs(slope) + 1e-300)
        kept_slope[due] = np.where(crossed, slope_before, shrunk)
        kept[due] = np.where(crossed, before, kept[due])
        due = due[(abs(step) > _TOLERANCE * before) & (slope != 0)]
    return last, weights


def _best_weights(base: _Floats, gain: _Floats, start: _Floats) -> _Floats:
    """Maximise each row's sum of log(base + weight × gain) over weights in [0, 1]."""
    weights, due = start.copy(), np.arange(len(start))
    for _ in range(_MOST_STEPS):
        before = weights[due]
        slopes = gain / (base + before[:, None] * gain)
        squares = np.vecdot(slopes, slopes) + 1e-300
        step = slopes.sum(axis=1) / squares
        # Damped so that no density can fall to zero.
        step /= 1 + abs(step) * abs(slopes).max(axis=1)
        weights[due] = after = np.minimum(np.maximum(before + step, 0), 1)
        moving = abs(after - before) >= _TOLERANCE
        if not moving.any():
            break
        if not moving.all():
            due, base, gain = due[moving], base[moving], gain[moving]
    return weights
