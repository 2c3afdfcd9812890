"""Random-effects Bayesian model selection (Stephan et al. 2009; Rigoux et al. 2014)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

Array = NDArray[np.float64]

_MOST_STEPS, _SETTLED = 10_000, 1e-10
_QUANTILES = (np.arange(4000) + 0.5) / 4000


class ModelSelection(NamedTuple):
    frequencies: Array
    """The expected share of people who follow each model."""
    exceedance: Array
    """The probability that each is the commonest."""
    omnibus_risk: float
    """The probability that all are equally common."""

    @property
    def protected_exceedance(self) -> Array:
        return self.exceedance * (1 - self.omnibus_risk) + self.omnibus_risk / len(self.exceedance)


def select_models(log_evidence: Array) -> ModelSelection:
    """From a row for each person and a column for each model, with a flat Dirichlet prior."""
    models = log_evidence.shape[1]
    counts = np.ones(models)
    for _ in range(_MOST_STEPS):
        shares = special.softmax(log_evidence + special.digamma(counts), axis=1)
        counts, before = 1 + shares.sum(axis=0), counts
        if abs(counts - before).max() < _SETTLED:
            break
    # The free energy. At the fixed point its terms in the expected log frequencies cancel.
    varied = (shares * log_evidence).sum() + special.entr(shares).sum()
    varied += (
        special.gammaln(models) + special.gammaln(counts).sum() - special.gammaln(counts.sum())
    )
    equal = (special.logsumexp(log_evidence, axis=1) - np.log(models)).sum()
    return ModelSelection(
        counts / counts.sum(), _exceedance(counts), float(special.expit(equal - varied))
    )


def _exceedance(counts: Array) -> Array:
    """A Dirichlet draw is gamma draws over their sum, so this integrates over their quantiles."""
    draws = special.gammaincinv(counts[:, None], _QUANTILES)
    below = special.gammainc(counts[:, None, None], draws)
    below[np.arange(len(counts)), np.arange(len(counts))] = 1
    found = below.prod(axis=0).mean(axis=1)
    return np.asarray(found / found.sum())
