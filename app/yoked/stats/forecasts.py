"""How good probability forecasts of a yes-or-no outcome have been."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from scipy import special

from yoked.stats.intervals import UPPER_TAIL
from yoked.stats.samples import Values

_Z = float(special.ndtri(UPPER_TAIL))


@dataclass(frozen=True)
class Estimate:
    """With its 95% interval."""

    value: float
    low: float
    high: float


def area_under_curve(with_outcome: Values, without: Values) -> Estimate | None:
    """The chance that a case with the outcome got the higher forecast; ties count half.

    The interval is Newcombe's (2006) score interval, which keeps a width at an area of 0 or 1.
    """
    m, n = len(with_outcome), len(without)
    if not m or not n:
        return None
    others = np.sort(without)
    below = sum(np.searchsorted(others, with_outcome, side).sum() for side in ("left", "right"))
    area = float(below / (2 * m * n))
    true = np.append(np.linspace(0, 1, 10_001), area)
    spread = 1 + ((m + n) / 2 - 1) * ((1 - true) / (2 - true) + true / (1 + true))
    plausible = true[np.square(true - area) <= _Z**2 * true * (1 - true) * spread / (m * n)]
    return Estimate(area, float(plausible.min()), float(plausible.max()))


def proportion(count: int, total: int) -> Estimate:
    """With Wilson's interval."""
    centre = (count + _Z**2 / 2) / (total + _Z**2)
    margin = _Z * sqrt(count * (total - count) / total + _Z**2 / 4) / (total + _Z**2)
    return Estimate(count / total, max(centre - margin, 0), min(centre + margin, 1))


def brier_score(forecasts: Values, outcomes: Values) -> float:
    """The mean squared error: 0 is perfect, and always saying one half scores 0.25."""
    return float(np.square(np.subtract(forecasts, outcomes, dtype=np.float64)).mean())
