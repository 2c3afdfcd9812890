"""The two compiled loops of the likelihood."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

Floats = NDArray[np.float32]

BINS = 512
"""Errors are rounded to this many steps around the dial."""

# Densities lie between 0.02 and 40, so a product of this many still fits a float32.
_TRIALS_PER_LOGARITHM = 20


@njit(cache=True, nogil=True)
def mean_density(predicted: Floats, observed: Floats, table: Floats) -> Floats:
    """The density of each observation, averaged over starts: (trials, settings, table columns).

    `table` has a row for each bin of error, and a last one for networks that gave no answer.
    """
    settings, starts, trials = predicted.shape
    columns = table.shape[1]
    densities = np.zeros((trials, settings, columns), np.float32)
    shares = table / np.float32(starts)
    for setting in range(settings):
        for trial in range(trials):
            total = densities[trial, setting]
            for start in range(starts):
                steps = (observed[trial] - predicted[setting, start, trial]) * (BINS / math.tau)
                row = shares[math.floor(steps + 0.5) % BINS if math.isfinite(steps) else BINS]
                for column in range(columns):
                    total[column] += row[column]
    return densities


@njit(cache=True, nogil=True)
def mixture_loglik(parts: Floats, weights: Floats) -> Floats:
    """For each row of weights and each model, the log-likelihood of all trials.

    `parts` is shaped (trials, parts, models). The weight that a row leaves over goes to guessing.
    """
    trials, part_count, models = parts.shape
    loglik = np.zeros((len(weights), models), np.float32)
    product, density = np.empty(models, np.float32), np.empty(models, np.float32)
    for first in range(0, trials, _TRIALS_PER_LOGARITHM):
        for row in range(len(weights)):
            product[:] = 1
            for trial in range(first, min(first + _TRIALS_PER_LOGARITHM, trials)):
                density[:] = 1 - weights[row].sum()
                for part in range(part_count):
                    weight, values = weights[row, part], parts[trial, part]
                    if weight:
                        for model in range(models):
                            density[model] += weight * values[model]
                for model in range(models):
                    product[model] *= density[model]
            for model in range(models):
                loglik[row, model] += np.log(product[model])
    return loglik
