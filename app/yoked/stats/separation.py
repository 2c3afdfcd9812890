"""How much some answers would tell about which of several accounts is right."""

import numpy as np
from numpy.typing import NDArray


def separation(
    chances: NDArray[np.floating], weights: NDArray[np.floating]
) -> NDArray[np.floating]:
    """A lower bound on their mutual information, in nats (Kolchinsky and Tracey, 2017).

    `chances` is shaped (..., accounts, trials, answers), and `weights` are the accounts' priors.
    Trials are taken to be independent. Unlike an estimate from simulated answers, it has no noise.
    """
    roots = np.sqrt(chances).swapaxes(-3, -2)
    overlap = (roots @ roots.swapaxes(-1, -2)).astype(np.float64).prod(axis=-3)
    return np.asarray(np.maximum(-np.log(overlap @ weights) @ weights, 0))
