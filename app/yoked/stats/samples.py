"""Turns measures, some of them missing, into samples fit for a test."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from yoked.stats.intervals import UPPER_TAIL

Values = Sequence[Any] | NDArray[Any]
"""One number, or one nested list of numbers, for each learner. None and NaN mean missing."""


def complete_cases(values: Values) -> NDArray[np.float64]:
    """The learners who have no missing value."""
    array = np.asarray(values, dtype=np.float64)
    whole = np.isfinite(array).all(axis=tuple(range(1, array.ndim)))
    return array[whole]


def is_rounding_noise(variance: float, *samples: NDArray[np.float64]) -> bool:
    """Whether samples are constant but for floating-point error, which would give a vast t."""
    size = max(float(np.abs(sample).max()) for sample in samples)
    return variance <= (1e-12 * size) ** 2


def mean_with_margin(
    values: NDArray[np.float64],
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.int64]]:
    """Over the first axis, skipping NaN: the mean, half its 95% interval (0 for one value), n."""
    present = np.isfinite(values)
    n = present.sum(axis=0)
    mean = np.where(present, values, 0).sum(axis=0) / np.maximum(n, 1)
    df = np.maximum(n - 1, 1)
    variance = np.square(np.where(present, values - mean, 0)).sum(axis=0) / df
    return mean, special.stdtrit(df, UPPER_TAIL) * np.sqrt(variance / np.maximum(n, 1)), n
