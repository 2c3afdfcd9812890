"""How a person's answers scatter around a network's, and the posterior over both.

A summer answer is the network's, or a guess. A winter answer is one of:

- recalled: the network's winter output;
- anchored: the summer feedback just shown, turned by the network's rule;
- mirrored: the same, turned the wrong way;
- a guess.

A style is one set of weights on these.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from yoked.papers.holton.fit.baseline import von_mises
from yoked.papers.holton.fit.ensemble import Directions
from yoked.papers.holton.fit.kernels import BINS, Floats, mean_density, mixture_loglik
from yoked.stats.circular import Angles

KAPPAS = np.geomspace(2, 256, 8)
BIASES = np.radians(np.linspace(-18, 18, 7))
_BIAS_LOG_PRIOR = -0.5 * np.square(BIASES / np.radians(9))
_LAPSES = np.array([0.02, 0.08, 0.2, 0.4, 0.7])

LAPSE, ANCHORING, MIRRORING = np.array(list(product(_LAPSES, (0, 0.5, 1), (0.01, 0.15)))).T
"""Of each winter style."""

_WINTER_STYLES = (
    (1 - LAPSE) * [(1 - MIRRORING) * (1 - ANCHORING), (1 - MIRRORING) * ANCHORING, MIRRORING]
).T.astype(np.float32, order="C")
_SUMMER_STYLES = (1 - _LAPSES[:, None]).astype(np.float32)


def _density_table(biases: Angles) -> Floats:
    """Scaled so that each column, as a step function around the dial, integrates exactly."""
    errors = np.arange(BINS) * (2 * np.pi / BINS)
    table = von_mises((errors[:, None] - biases)[..., None], KAPPAS).reshape(BINS, -1)
    return np.vstack([table / table.mean(axis=0), np.ones(table.shape[1])]).astype(np.float32)


_WINTER_TABLE, _SUMMER_TABLE = _density_table(BIASES), _density_table(np.zeros(1))


def _density(predicted: Directions, observed: Angles, table: Floats) -> Floats:
    """Shaped (trials, models), a model being a network setting with a column of the table."""
    if predicted.shape[-1] != len(observed):
        raise ValueError("Each observed answer needs one prediction from every network.")
    densities = mean_density(np.ascontiguousarray(predicted), observed.astype(np.float32), table)
    return np.asarray(densities).reshape(len(observed), -1)


def winter_parts(
    winters: Directions, rules: Directions, *, responses: Angles, anchors: Angles
) -> Floats:
    """The density of each answer as recalled, anchored and mirrored: (trials, 3, models)."""
    applied = responses - anchors
    pairs = ((winters, responses), (rules, applied), (rules, -applied))
    return np.stack([_density(*pair, _WINTER_TABLE) for pair in pairs], axis=1)


def summer_parts(summers: Directions, responses: Angles) -> Floats:
    return _density(summers, responses, _SUMMER_TABLE)[:, None]


@dataclass(frozen=True)
class Posterior:
    shares: NDArray[np.float64]
    """Shaped (winter styles, network settings, biases, kappas), and summing to 1."""

    def winter_density(self, parts: Floats) -> NDArray[np.float64]:
        """Of each trial on its own: no answer among `parts` informs another."""
        weights = np.einsum("sp,sm->pm", _WINTER_STYLES, self.shares.reshape(len(LAPSE), -1))
        return np.asarray(np.einsum("tpm,pm->t", parts, weights) + 1 - weights.sum())

    def anchored_density(self, rules: Directions, applied: Angles) -> NDArray[np.float64]:
        """The same for answers that, unless they are guesses, all apply `rules`."""
        weights = np.einsum("s,sm->m", 1 - LAPSE, self.shares.reshape(len(LAPSE), -1))
        densities = _density(rules, applied, _WINTER_TABLE)
        return np.asarray(np.einsum("tm,m->t", densities, weights) + 1 - weights.sum())


def weigh(
    summers: Floats, winters: Floats, *, unpractised: int, evidence_weight: float
) -> Posterior:
    """The posterior, with each log-likelihood multiplied by `evidence_weight`.

    Summers, and the first `unpractised` winters, tell about the network but have a style and a
    kappa of their own: people guess far more at first than they will in the retest.
    """
    summer = mixture_loglik(summers, _SUMMER_STYLES).reshape(len(_LAPSES), -1, 1, len(KAPPAS))
    early, late = (
        mixture_loglik(parts, _WINTER_STYLES).reshape(len(LAPSE), -1, len(BIASES), len(KAPPAS))
        for parts in (winters[:unpractised], winters[unpractised:])
    )
    log_shares = (
        evidence_weight * late
        + _over_styles_and_kappas(evidence_weight * early)
        + _over_styles_and_kappas(evidence_weight * summer)
        + _BIAS_LOG_PRIOR[:, None]
    )
    shares = np.exp(log_shares - log_shares.max())
    return Posterior(shares / shares.sum())


def _over_styles_and_kappas(loglik: Floats) -> Floats:
    peak = loglik.max(axis=(0, 3), keepdims=True)
    return np.asarray(peak + np.log(np.exp(loglik - peak).sum(axis=(0, 3), keepdims=True)))
