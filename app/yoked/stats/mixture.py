"""Maximum likelihood for a mixture of two von Mises distributions with known centres.

The likelihood can have several peaks in the concentration, but for any one concentration it is
concave in the weight. So the weight is solved for on a grid of concentrations, and the grid is
refined around every peak.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import i0e

from yoked.stats.circular import Angles

KAPPA_RANGE = (0.001, 10_000.0)
FLAT_KAPPA = 0.1

_Floats = NDArray[np.float64]
_LOG_KAPPAS = np.log(np.geomspace(*KAPPA_RANGE, 65))
_ZOOM = np.linspace(-1, 1, 17)
_ZOOMS = 5
_NEWTON_STEPS = 100


@dataclass(frozen=True)
class MixtureFit:
    weight: float
    """On the second centre."""
    kappa: float
    log_likelihood: float

    @property
    def flat(self) -> bool:
        """The angles look like guesses, so almost any weight would fit as well."""
        return self.kappa < FLAT_KAPPA


def fit_mixture(angles: Angles, first_centre: float, second_centre: float) -> MixtureFit:
    cosines = np.cos(angles - np.array([[first_centre], [second_centre]]))
    # Exact when the two parts do not overlap, which is where Newton's method would be slowest.
    share = float((cosines[1] > cosines[0]).mean())
    weights, heights = _profile(cosines, _LOG_KAPPAS, share)
    fenced = np.concatenate([[-np.inf], heights, [-np.inf]])
    peaks = np.flatnonzero((heights > fenced[:-2]) & (heights >= fenced[2:]))
    fits = (_climb(cosines, _LOG_KAPPAS[peak], weights[peak]) for peak in peaks)
    return max(fits, key=lambda fit: fit.log_likelihood)


def _climb(cosines: _Floats, log_kappa: float, weight: float) -> MixtureFit:
    reach = _LOG_KAPPAS[1] - _LOG_KAPPAS[0]
    for _ in range(_ZOOMS):
        grid = (log_kappa + reach * _ZOOM).clip(_LOG_KAPPAS[0], _LOG_KAPPAS[-1])
        weights, heights = _profile(cosines, grid, weight)
        best = heights.argmax()
        log_kappa, weight = grid[best], weights[best]
        reach *= _ZOOM[1] - _ZOOM[0]
    return MixtureFit(float(weight), math.exp(log_kappa), float(heights[best]))


def _profile(cosines: _Floats, log_kappas: _Floats, start: float) -> tuple[_Floats, _Floats]:
    """For each concentration, the best weight and its log-likelihood."""
    kappas = np.exp(log_kappas)
    # Densities are taken relative to each angle's nearer centre, so that none is lost to underflow.
    nearer = cosines.max(axis=0)
    first, second = np.exp((cosines - nearer)[:, None, :] * kappas[:, None])
    gain = second - first
    weights = _best_weights(first, gain, start)
    relative = np.log(first + weights[:, None] * gain).sum(axis=1)
    constant = kappas * (nearer - 1).sum() - len(nearer) * np.log(math.tau * i0e(kappas))
    return weights, relative + constant


def _best_weights(base: _Floats, gain: _Floats, start: float) -> _Floats:
    """Maximise each row's sum of log(base + weight × gain) over weights in [0, 1]."""
    weights = np.full(len(base), start)
    for _ in range(_NEWTON_STEPS):
        slopes = gain / (base + weights[:, None] * gain)
        step = slopes.sum(axis=1) / (np.vecdot(slopes, slopes) + 1e-300)
        # Damped so that no density can fall to zero.
        step /= 1 + abs(step) * abs(slopes).max(axis=1)
        before, weights = weights, np.minimum(np.maximum(weights + step, 0), 1)
        if abs(weights - before).max() < 1e-5:
            break
    return weights
