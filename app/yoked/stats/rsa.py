"""Representational similarity analysis."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

Array = NDArray[np.float64]


def correlation_distances(patterns: NDArray[Any]) -> Array:
    """1 − Pearson's r between all rows of each matrix. A constant row's distances are NaN."""
    unit = standardised(patterns.astype(np.float64))
    return 1 - unit @ unit.swapaxes(-1, -2)


def rank_correlations(distances: Array, models: Array) -> Array:
    """Spearman's ρ between each row of `distances` and each row of `models`, over their pairs.

    It is NaN where a row is constant or holds a NaN.
    """
    ranks = standardised(rankdata(np.concatenate([distances, models]), axis=-1))
    return ranks[: len(distances)] @ ranks[len(distances) :].T


def standardised(rows: Array) -> Array:
    """Each row with a mean of 0 and a length of 1, so that products of rows are correlations."""
    centred = rows - rows.mean(axis=-1, keepdims=True)
    length = np.sqrt(np.square(centred).sum(axis=-1, keepdims=True))
    unit: Array = centred / np.where(length > 0, length, np.nan)
    return unit
