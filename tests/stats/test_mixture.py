import math

import numpy as np
import pytest
from scipy import optimize, special, stats

from yoked.stats.circular import accuracy, circular_mean, signed, wrap
from yoked.stats.mixture import KAPPA_RANGE, fit_mixture


def best_on_a_fine_grid(angles, first, second):
    kappas = np.geomspace(*KAPPA_RANGE, 200)[:, None, None]
    weights = np.linspace(0, 1, 101)[:, None]
    densities = (1 - weights) * np.exp(kappas * (np.cos(angles - first) - 1))
    densities += weights * np.exp(kappas * (np.cos(angles - second) - 1))
    with np.errstate(divide="ignore"):
        return np.log(densities / (math.tau * special.i0e(kappas))).sum(axis=2).max()


@pytest.mark.parametrize("seed", range(40))
def test_no_point_of_a_fine_grid_is_more_likely_than_the_fit(seed):
    random = np.random.default_rng(seed)
    second, count = random.choice([0.1, math.pi / 6, 2, math.pi]), random.choice([1, 3, 12, 60])
    angles = random.vonmises(
        second * (random.random(count) < random.random()), 10 ** random.uniform(-1, 4)
    )
    guessed = random.random(count) < random.choice([0, 0.05, 0.5, 1])
    angles[guessed] = random.uniform(0, math.tau, guessed.sum())

    fit = fit_mixture(angles, 0, second)

    parts = stats.vonmises.logpdf(angles, fit.kappa, [[0], [second]])
    likelihood = special.logsumexp(parts, b=[[1 - fit.weights[1]], [fit.weights[1]]], axis=0).sum()
    assert fit.log_likelihood == pytest.approx(likelihood, abs=1e-6)
    assert fit.log_likelihood >= best_on_a_fine_grid(angles, 0, second) - 1e-7


def test_a_large_sample_gives_back_its_weight_and_concentration():
    random = np.random.default_rng(0)
    fit = fit_mixture(random.vonmises(np.where(random.random(4000) < 0.3, 2.0, 1.0), 8), 1, 2)
    assert (fit.weights[1], fit.kappa) == pytest.approx((0.3, 8), rel=0.07)
    assert not fit.flat


def test_angles_exactly_on_the_centres_are_simply_counted():
    fit = fit_mixture(np.array([0.0, 0.0, 0.0, math.pi]), 0, math.pi)
    assert (fit.weights[1], fit.kappa) == pytest.approx((0.25, KAPPA_RANGE[1]))


def test_evenly_spread_angles_are_flagged_as_flat():
    assert fit_mixture(np.linspace(0, math.tau, 60, endpoint=False), 0, 0.5).flat


def test_angles_are_compared_across_the_top_of_the_circle():
    assert wrap(-1e-20) == 0
    assert signed(math.tau - 0.1) == pytest.approx(-0.1)
    assert accuracy(np.array([0, 1.5 * math.pi, math.pi])) == pytest.approx([1, 0.5, 0])
    assert circular_mean(np.array([0.1, math.tau - 0.3])) == pytest.approx(-0.1)


@pytest.mark.parametrize("seed", range(6))
def test_no_start_of_a_general_optimiser_beats_the_fit_with_several_centres(seed):
    random = np.random.default_rng(seed)
    centres = np.array([0, 0.5, -1.6, 3][: 3 + seed % 2])
    owners = random.choice(centres, 60, p=random.dirichlet(np.ones(len(centres))))
    angles = random.vonmises(owners, [1, 8, 60][seed % 3])

    def loss(free):
        parts = stats.vonmises.logpdf(angles, np.exp(np.clip(free[0], -6, 9)), centres[:, None])
        return -special.logsumexp(parts, b=special.softmax(free[1:])[:, None], axis=0).sum()

    best = min(optimize.minimize(loss, random.normal(1, 1, len(centres) + 1)).fun for _ in range(3))
    fit = fit_mixture(angles, *centres)
    assert fit.weights.sum() == pytest.approx(1)
    own = loss(np.log([fit.kappa, *(fit.weights + 1e-300)]))
    assert -fit.log_likelihood == pytest.approx(own)
    assert own <= best + 1e-4
