"""The default Bayes factor of a t-test: Jeffreys, Zellner and Siow's (Rouder et al. 2009)."""

from math import log, log1p, pi

import numpy as np
from numpy.typing import NDArray
from scipy import special

from yoked.stats.result import Alternative

PRIOR_SCALE = 0.707
"""Of the Cauchy prior on Cohen's d. It is Pingouin's default."""

_STEP = 0.25
_FAR_TAIL = 30.0


def log10_bayes_factor(
    t: float, df: float, size: float, alternative: Alternative = "two-sided"
) -> float:
    """The evidence for an effect over none. `size` is n, or n₁n₂ / (n₁ + n₂) for two groups.

    The prior is a mixture of normals with variance g. The integrand is smooth in log g, so an even
    grid is exact to many digits, and in logarithms nothing overflows. A one-sided alternative keeps
    only its own half of the prior.
    """
    log_g = np.arange(-8, log1p(t * t) + 30, _STEP)
    log_prior = -(log(2 * pi) + log_g + np.exp(-log_g)) / 2
    spread = size * PRIOR_SCALE**2 * np.exp(log_g)
    residual = df + t * t / (1 + spread)
    explained = t * t * spread / (1 + spread) / residual
    log_ratio = ((df + 1) * np.log1p(explained) - np.log1p(spread)) / 2
    if alternative != "two-sided":
        # Given g, the posterior chance of the predicted sign is a tail of Student's t.
        towards = np.copysign(np.sqrt((df + 1) * explained), t if alternative == "greater" else -t)
        log_ratio += log(2) + _log_t_below(towards, df + 1)
    return float(np.logaddexp.reduce(log_prior + log_ratio) + log(_STEP)) / log(10)


def _log_t_below(x: NDArray[np.float64], df: float) -> NDArray[np.float64]:
    """Far out the probability underflows, and a few terms of its series are exact instead."""
    half, z = df / 2, -df / np.minimum(x, -_FAR_TAIL) ** 2
    series = sum(special.poch(0.5, k) / special.poch(half + 1, k) * z**k for k in range(5))
    scale = log(df) + special.betaln(half, 0.5)
    far = np.log(series) + np.log1p(-z) / 2 - half * np.log1p(-1 / z) - scale
    near = np.log(special.stdtr(df, np.maximum(x, -_FAR_TAIL)))
    return np.where(x < -_FAR_TAIL, far, near)
