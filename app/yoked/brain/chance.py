"""What a person's correlations would be by chance, found by shuffling their configurations.

Among a set of configurations, distances are not independent: two that are near a third are near
each other. So ρ is skewed by chance alone, and a sign-flip test, which takes it to be symmetric,
finds too many negative clusters. Mirroring ρ in its own chance distribution is the fair flip.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from yoked.tasks.geometry import Pairs

Array = NDArray[np.float64]

SHUFFLES = 256
_LEVELS = (np.arange(200) + 0.5) / 200
_BEYOND = 4
"""Further than any correlation, or any difference of two, can lie from a quantile."""


def shuffles(pairs: Pairs) -> NDArray[np.intp]:
    """Rows of the pairs' places, each under one relabelling of the configurations."""
    return _shuffles(*(tuple(side.tolist()) for side in pairs))


@lru_cache(maxsize=32)
def _shuffles(first: tuple[int, ...], second: tuple[int, ...]) -> NDArray[np.intp]:
    count = max(first + second) + 1
    places = np.full((count, count), -1)
    places[first, second] = places[second, first] = np.arange(len(first))
    # Two can swap if they are paired with the same others, so that every pair stays in the scope.
    paired, same = places >= 0, np.eye(count, dtype=np.bool_)
    kinds = ((paired[:, None] == paired) | same[:, None] | same).all(axis=-1).argmax(axis=1)
    labels, random = np.tile(np.arange(count), (SHUFFLES, 1)), np.random.default_rng(0)
    for kind in np.unique(kinds):
        labels[:, kinds == kind] = random.permuted(labels[:, kinds == kind], axis=1)
    return np.asarray(places[labels[:, first], labels[:, second]])


def quantiles(draws: NDArray[np.floating]) -> Array:
    """Evenly spaced, so that their reverse is their mirror image. With no draws, all are 0."""
    known = np.sort(draws[np.isfinite(draws)]).astype(np.float64)
    return known[(_LEVELS * len(known)).astype(np.intp)] if len(known) else 0 * _LEVELS


def mirror(rho: NDArray[np.float32], chances: Sequence[Array]) -> Array:
    """Puts each value as far down its chance distribution as it was up it.

    `chances` holds its quantiles or, if it is a difference, those of each of the two terms.
    """
    first, *second = chances
    knots = quantiles(np.subtract.outer(first, second[0]).ravel()) if second else first
    knots = np.concatenate([knots[:1] - _BEYOND, knots, knots[-1:] + _BEYOND])
    return np.asarray(np.interp(rho, knots, knots[::-1]))
