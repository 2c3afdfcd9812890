"""95% intervals for means and for standardised effect sizes."""

from collections.abc import Callable
from math import sqrt

from scipy import special

LOWER_TAIL = 0.025
UPPER_TAIL = 0.975
# Past this the library's noncentral distributions stop converging.
_LARGEST_EXACT_T = 1_000.0
_LEAST_UPPER_SHIFT = float(special.ndtri(UPPER_TAIL))


def margin_of_error(standard_error: float, df: float) -> float:
    """Half the width of the interval around an estimate."""
    return float(special.stdtrit(df, UPPER_TAIL)) * standard_error


def t_noncentrality_interval(t: float, df: float) -> tuple[float, float]:
    """The noncentralities under which `t` is just not significant."""
    if t < 0:
        low, high = t_noncentrality_interval(-t, df)
        return -high, -low
    if t > _LARGEST_EXACT_T:
        return _interval_from_scale_alone(t, df)
    reach = 3 + 3 * t / sqrt(df)
    low, high = (
        _solve(lambda shift: float(special.nctdtr(df, shift, t)), tail, t - reach, t + reach, t)
        for tail in (UPPER_TAIL, LOWER_TAIL)
    )
    return low, high


def eta_squared_interval(f: float, df_effect: float, df_error: float) -> tuple[float, float]:
    """For partial eta squared, from the noncentral F distribution.

    As F nears zero the usual interval closes to 0, however few the people. So the upper end stays
    at a shift of 1.96 or more, which is where the likelihood interval ends when F is 0.
    """
    root = sqrt(f * df_effect)

    def below(shift: float) -> float:
        return float(special.ncfdtr(df_effect, df_error, shift**2, f))

    if root > _LARGEST_EXACT_T:
        shifts = _interval_from_scale_alone(root, df_error)
    else:
        ceiling = root + 3 + 3 * root / sqrt(df_error)
        shifts = (
            _solve(below, UPPER_TAIL, 0, ceiling, root) if below(0) > UPPER_TAIL else 0.0,
            max(_solve(below, LOWER_TAIL, 0, ceiling, root), _LEAST_UPPER_SHIFT),
        )
    low, high = (shift**2 / (shift**2 + df_effect + df_error + 1) for shift in shifts)
    return low, high


def _interval_from_scale_alone(t: float, df: float) -> tuple[float, float]:
    """With a huge statistic, all the uncertainty lies in the estimate of the variance."""
    low, high = (t * sqrt(special.chdtri(df, tail) / df) for tail in (UPPER_TAIL, LOWER_TAIL))
    return low, high


def _solve(
    falling: Callable[[float], float], target: float, low: float, high: float, centre: float
) -> float:
    for _ in range(32):
        middle = (low + high) / 2
        share = falling(middle)
        # The library gives NaN far out in either tail.
        too_low = share > target if share == share else middle < centre
        low, high = (middle, high) if too_low else (low, middle)
    return (low + high) / 2
