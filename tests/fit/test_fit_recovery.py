"""Are known settings found again? Run with -s to see the table in docs/fitted-twin.md."""

import numpy as np
import pytest
from scipy import stats

from tests.support.network_learners import network_learner
from yoked.analysis.training import train
from yoked.papers.holton.fit import grid
from yoked.papers.holton.fit.columns import FITTED
from yoked.papers.holton.task import HoltonTask
from yoked.tasks.plants.settings import PlantSettings

TASK = HoltonTask(PlantSettings())


def simulate_and_fit(count):
    """Each setting's true and fitted values. The true ones lie off the fit's grid."""
    random = np.random.default_rng(0)

    def log_uniform(low, high):
        return np.exp(random.uniform(np.log(low), np.log(high), count))

    true = {
        "init_scale": log_uniform(*grid.INIT_SCALES[[0, -1]]),
        "learning_rate": log_uniform(*grid.LEARNING_RATES[[0, -1]]),
        "anchoring": random.uniform(0, 1, count),
        "mirroring": random.uniform(0, 0.15, count),
        "bias_deg": random.normal(0, 7, count),
        "winter_kappa": log_uniform(5, 80),
        "winter_lapse": random.uniform(0, 0.4, count),
        "summer_lapse": random.uniform(0.1, 0.8, count),
    }
    sessions = [
        network_learner(
            TASK, TASK.conditions()[seed % 3], seed, **{name: true[name][seed] for name in true}
        )
        for seed in range(count)
    ]
    fits = [train(TASK, FITTED, session).summary.measures for session in sessions]
    return true, {name: np.array([fit[name] for fit in fits]) for name in fits[0]}


def agreement(true, fitted, name, among=slice(None)):
    return stats.spearmanr(true[name][among], fitted[name][among]).statistic


def test_the_networks_settings_and_the_bias_are_found_again():
    true, fitted = simulate_and_fit(24)
    for name in ("init_scale", "learning_rate", "bias_deg"):
        assert agreement(true, fitted, name) > 0.7, name


@pytest.mark.slow
def test_recovery_study():
    true, fitted = simulate_and_fit(600)
    found = {name: agreement(true, fitted, name) for name in true}
    rich = true["init_scale"] < 0.02
    found["init_scale below 0.02"] = agreement(true, fitted, "init_scale", rich)
    found["init_scale above 0.02"] = agreement(true, fitted, "init_scale", ~rich)
    centres = (grid.LAZINESS_EDGES[:-1] + grid.LAZINESS_EDGES[1:]) / 2
    laziness = np.interp(np.log(true["init_scale"]), np.log(grid.INIT_SCALES), centres)
    low, high = fitted["laziness_low"], fitted["laziness_high"]
    found["coverage"] = np.mean((low <= laziness) & (laziness <= high))
    found["interval width"] = np.median(high - low)
    print(*(f"\n{name}: {value:.2f}" for name, value in found.items()))

    for name in ("init_scale", "learning_rate", "bias_deg", "winter_kappa", "winter_lapse"):
        assert found[name] > 0.7, name
    assert found["coverage"] >= 0.95
