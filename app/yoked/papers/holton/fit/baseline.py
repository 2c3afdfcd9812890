"""The model without a network: an answer is either close to the truth or a guess."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import i0e

from yoked.stats.circular import Angles

_KAPPAS = np.geomspace(0.5, 512, 41)
_LAPSES = np.linspace(0.01, 0.99, 50)


def von_mises(errors: ArrayLike, kappa: ArrayLike) -> NDArray[np.float64]:
    """The density as a multiple of the uniform one, as are all densities in this package."""
    return np.asarray(np.exp(np.multiply(kappa, np.cos(errors) - 1)) / i0e(np.asarray(kappa)))


@dataclass(frozen=True, kw_only=True)
class Baseline:
    kappa: float
    lapse: float

    def density(self, errors: Angles) -> NDArray[np.float64]:
        return self.lapse + (1 - self.lapse) * von_mises(errors, self.kappa)


def fit_baseline(errors: Angles, *, least_kappa: float = 0) -> Baseline:
    """By maximum likelihood."""
    kappas = _KAPPAS[least_kappa <= _KAPPAS]
    lapses = _LAPSES[:, None, None]
    densities = lapses + (1 - lapses) * von_mises(errors, kappas[:, None])
    lapse, kappa = divmod(int(np.log(densities).sum(axis=-1).argmax()), len(kappas))
    return Baseline(kappa=float(kappas[kappa]), lapse=float(_LAPSES[lapse]))
