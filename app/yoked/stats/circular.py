"""Arithmetic on angles, in radians."""

import math
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Angles = NDArray[np.float64]
AngleT = TypeVar("AngleT", float, Angles)


def wrap(angle: AngleT) -> AngleT:
    """The same direction in [0, 2π)."""
    # A tiny negative angle rounds up to 2π itself, which the second remainder takes to 0.
    return angle % math.tau % math.tau


def signed(angle: AngleT) -> AngleT:
    """The same direction in [−π, π)."""
    return wrap(angle + math.pi) - math.pi


def accuracy(error: AngleT) -> AngleT:
    """1 for no error, 0 for the opposite side of the circle; guessing averages 0.5."""
    if isinstance(error, np.ndarray):
        # On arrays, rounding is twenty times as fast as taking remainders.
        turns = error / math.tau
        return np.asarray(1 - 2 * abs(turns - np.rint(turns)))
    return 1 - abs(signed(error)) / math.pi


def circular_mean(angles: Angles) -> float:
    """The direction of the mean unit vector, in [−π, π]."""
    return math.atan2(np.sin(angles).sum(), np.cos(angles).sum())
