"""Representational similarity analysis. Leading axes are batches, such as checkpoints."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

Array = NDArray[np.float64]


def correlation_distances(patterns: NDArray[Any]) -> Array:
    """1 − Pearson's r between all rows. A constant row is at distance NaN from everything."""
    unit = _standardised(patterns.astype(np.float64))
    return 1 - unit @ unit.swapaxes(-1, -2)


def rank_correlations(distances: Array, models: Array) -> Array:
    """Spearman's ρ between each row of `distances` and each row of `models`, over their pairs.

    It is NaN where a row is constant or holds a NaN.
    """
    return _standardised(rankdata(distances, axis=-1)) @ _standardised(rankdata(models, axis=-1)).T


def _standardised(rows: Array) -> Array:
    centred = rows - rows.mean(axis=-1, keepdims=True)
    length = np.sqrt(np.square(centred).sum(axis=-1, keepdims=True))
    standardised: Array = centred / np.where(length > 0, length, np.nan)
    return standardised
