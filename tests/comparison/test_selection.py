"""Random-effects model selection, against values that can be worked out by other means."""

import math

import numpy as np
import pytest
from scipy import integrate, stats

from yoked.stats.selection import select_models


def decisive(*counts):
    """People whose evidence leaves no doubt, for whom the exact posterior is a Dirichlet."""
    return np.repeat(1000 * np.eye(len(counts)), counts, axis=0)


def test_seven_people_against_three_give_the_beta_binomial_values():
    found = select_models(decisive(7, 3))
    # With a flat prior these people have probability 7! 3! / 11! = 1/1320, against 1/1024.
    risk = (1 / 1024) / (1 / 1024 + 1 / 1320)
    exceedance = sum(math.comb(11, k) for k in range(8)) / 2**11
    assert found.frequencies == pytest.approx([8 / 12, 4 / 12])
    assert found.exceedance == pytest.approx([exceedance, 1 - exceedance], abs=1e-4)
    assert found.omnibus_risk == pytest.approx(risk)
    assert found.protected_exceedance[0] == pytest.approx(0.6689, abs=1e-4)


def test_four_models_agree_with_draws_from_the_dirichlet():
    found = select_models(decisive(9, 7, 2, 0))
    draws = np.random.default_rng(0).dirichlet([10, 8, 3, 1], 400_000)
    assert found.exceedance == pytest.approx(np.bincount(draws.argmax(1)) / len(draws), abs=0.003)
    varied = math.factorial(3) * math.prod(map(math.factorial, (9, 7, 2))) / math.factorial(21)
    assert found.omnibus_risk == pytest.approx(4.0**-18 / (4.0**-18 + varied))


def test_graded_evidence_is_close_to_the_exact_integral():
    evidence = np.random.default_rng(1).normal([3, 0], 4, (30, 2))

    def likelihood(share):
        return np.prod(np.exp(evidence - evidence.max(1, keepdims=True)) @ [share, 1 - share])

    shares = np.linspace(0, 1, 2001)
    density = np.array(list(map(likelihood, shares)))
    exact = integrate.trapezoid(shares * density) / integrate.trapezoid(density)
    found = select_models(evidence)
    assert found.frequencies[0] == pytest.approx(exact, abs=0.01)
    assert found.exceedance[0] == pytest.approx(
        stats.beta.sf(0.5, *32 * found.frequencies), abs=1e-3
    )


def test_neither_an_outlier_nor_a_persons_offset_sways_it():
    evidence = np.vstack([np.tile([5.0, 0], (12, 1)), [[0, 5000.0]]])
    found = select_models(evidence)
    assert found.protected_exceedance[0] > 0.95
    moved = select_models(evidence - 300 * np.arange(13)[:, None])
    assert moved.protected_exceedance == pytest.approx(found.protected_exceedance)


def test_without_evidence_no_model_is_favoured():
    found = select_models(np.zeros((20, 3)))
    assert found.protected_exceedance == pytest.approx([1 / 3] * 3)
    assert found.omnibus_risk > 0.5
