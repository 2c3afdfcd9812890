"""Maximum likelihood for a mixture of von Mises distributions with known centres.

The likelihood can have several peaks in the concentration, but for any one concentration it is
concave in the weights. So they are solved for on a grid of concentrations, and every peak
between two points of the grid is climbed.

Only part of the grid can hold the highest peak. At a peak, the mean cosine that the concentration
implies equals that of the angles from the centres that they are credited to. This is at most the
mean cosine from each angle's nearest centre, and at least that from the best single centre.
"""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import i0e, i1e

from yoked.stats.circular import Angles
from yoked.stats.forecasts import Estimate

KAPPA_RANGE = (0.001, 10_000.0)
FLAT_KAPPA = 0.1

_Floats = NDArray[np.float64]
_Indices = NDArray[np.intp]
_KAPPAS = np.geomspace(*KAPPA_RANGE, 65)
_MEAN_COSINES = i1e(_KAPPAS) / i0e(_KAPPAS)
_MOST_STEPS = 100
_TOLERANCE = 1e-5
_WEIGHTS = np.linspace(0, 1, 101)
_HALF_CHI_SQUARED_95 = 1.9207
_SHARING_STEPS = 10


@dataclass(frozen=True)
class MixtureFit:
    """Each array has a value for each sample, and so no axes for a single one."""

    weights: _Floats
    """Its first axis runs over the centres."""
    kappa: _Floats
    log_likelihood: _Floats

    @property
    def flat(self) -> NDArray[np.bool_]:
        """The angles look like guesses, so almost any weights would fit as well."""
        return self.kappa < FLAT_KAPPA


@dataclass(frozen=True)
class _Samples:
    """Cosines relative to each angle's nearest centre, so that no density is lost to underflow."""

    cosines: _Floats
    """Shaped (samples, centres, angles)."""
    nearest: _Floats
    """For each sample, the mean cosine from the nearest centres."""

    def __getitem__(self, rows: _Indices) -> Self:
        return type(self)(self.cosines[rows], self.nearest[rows])

    def profile(self, kappas: _Floats, start: _Floats) -> tuple[_Floats, _Floats]:
        """The best weights, and the slope of the log-likelihood (per angle) in log kappa."""
        densities = np.exp(self.cosines * kappas[:, None, None])
        weights = _best_weights(densities, start)
        credited = _mixed(weights, densities * self.cosines) / _mixed(weights, densities)
        return weights, kappas * (self.nearest + credited.mean(axis=1) - i1e(kappas) / i0e(kappas))

    def log_likelihood(self, kappas: _Floats, weights: _Floats) -> _Floats:
        relative = np.log(_mixed(weights, np.exp(self.cosines * kappas[:, None, None])))
        constant = kappas * (self.nearest - 1) - np.log(math.tau * i0e(kappas))
        return np.asarray(relative.sum(axis=1) + relative.shape[1] * constant)


def _mixed(weights: _Floats, parts: _Floats) -> _Floats:
    return np.asarray(np.einsum("sc,sca->sa", weights, parts))


def fit_mixture(angles: Angles, *centres: float) -> MixtureFit:
    """One fit along the last axis, for each sample. No fit depends on the others."""
    rows = angles.reshape(-1, angles.shape[-1])
    cosines = np.cos(rows[:, None] - np.array(centres)[:, None])
    nearest = cosines.max(axis=1)
    samples = _Samples(cosines - nearest[:, None], nearest.mean(axis=1))
    owner, kappas, weights = _peaks(samples)
    heights = samples[owner].log_likelihood(kappas, weights)
    ranked = np.lexsort((-heights, owner))
    best = ranked[np.searchsorted(owner[ranked], np.arange(len(rows)))].reshape(angles.shape[:-1])
    return MixtureFit(weights.T[:, best], kappas[best], heights[best])


def weight_interval(angles: Angles, centre: float, *others: float) -> Estimate:
    """One sample's weight on the first centre, with its profile-likelihood interval to 0.01."""
    fit = fit_mixture(angles, centre, *others)
    kappas = np.append(_KAPPAS[::2], fit.kappa * np.geomspace(0.5, 2, 15))[:, None]
    cosines = np.cos(angles - np.array([centre, *others])[:, None])
    logs = kappas * (cosines[:, None] - 1) - np.log(math.tau * i0e(kappas))
    # The axes are the centres, the weights tried, the concentrations and the angles.
    densities, weights = np.exp(logs)[:, None] + 1e-300, _WEIGHTS[:, None, None]
    own, rest = weights * densities[0], (1 - weights) * densities[1:] / len(others)
    # The other centres share out what is left, by expectation-maximisation.
    for _ in range(_SHARING_STEPS * (len(others) > 1)):
        credited = (rest / (own + rest.sum(axis=0))).sum(axis=-1, keepdims=True) + 1e-300
        rest = (1 - weights) * densities[1:] * (credited / credited.sum(axis=0))
    profile = np.log(own + rest.sum(axis=0)).sum(axis=-1).max(axis=-1)
    best = float(fit.weights[0])
    plausible = np.append(_WEIGHTS[profile >= fit.log_likelihood - _HALF_CHI_SQUARED_95], best)
    return Estimate(best, float(plausible.min()), float(plausible.max()))


def _peaks(samples: _Samples) -> tuple[_Indices, _Floats, _Floats]:
    """Each peak's sample, concentration and weights."""
    single = samples.nearest + samples.cosines.mean(axis=2).max(axis=1)
    lowest = np.maximum(np.searchsorted(_MEAN_COSINES, single) - 1, 0)
    highest = np.searchsorted(_MEAN_COSINES, samples.nearest)
    steps = np.arange(len(_KAPPAS))
    owner, step = np.nonzero((lowest[:, None] <= steps) & (steps <= highest[:, None]))
    # Exact when the parts do not overlap, which is where Newton's method would be slowest.
    nearest = (samples.cosines == 0).sum(axis=2)
    shares = nearest / nearest.sum(axis=1, keepdims=True)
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


def _best_weights(densities: _Floats, start: _Floats) -> _Floats:
    """Each pair of centres in turn shares out what the two of them have, until none gains."""
    weights, due = start.copy(), np.arange(len(start))
    pairs = list(combinations(range(start.shape[1]), 2))
    for _ in range(_MOST_STEPS):
        own = weights[due]
        for one, other in pairs:
            both = own[:, one] + own[:, other]
            share = own[:, other] / np.maximum(both, 1e-300)
            own[:, one], own[:, other] = both, 0
            gain = both[:, None] * (densities[:, other] - densities[:, one])
            share = _best_share(_mixed(own, densities), gain, share)
            own[:, one], own[:, other] = both * (1 - share), both * share
        moving = abs(own - weights[due]).max(axis=1) >= _TOLERANCE
        weights[due] = own
        if len(pairs) == 1 or not moving.any():
            break
        due, densities = due[moving], densities[moving]
    return weights


def _best_share(base: _Floats, gain: _Floats, start: _Floats) -> _Floats:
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
