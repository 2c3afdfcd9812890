"""The loops over trials, members and a readout's settings. `rows` is (members, trials, parts).

Import this only where it is used, so that the web server does not load Numba.
"""

from typing import Any

import numpy as np
from numba import njit

from yoked.models.kernels.compiling import cached_kernel

TRIALS_IN_A_PRODUCT = 120
"""A product of this many densities still fits a float64."""


@njit(inline="always", error_model="numpy")
def _look_up(rows: Any, tables: Any, densities: Any) -> None:
    table, guesses, inverted = tables
    densities[:] = 0
    for row in rows:
        values = table[row]
        for at in range(len(densities)):
            densities[at] += values[at]
    if inverted:
        for at in range(len(densities)):
            densities[at] = guesses[at] + np.float32(1) / densities[at]
    else:
        for at in range(len(densities)):
            densities[at] += guesses[at]


@cached_kernel(error_model="numpy")
def likelihoods(rows: Any, trials: Any, tables: Any) -> Any:
    """Of those trials together, for each member and setting."""
    products, densities = np.ones((len(rows), len(tables[1]))), np.empty_like(tables[1])
    for member in range(len(rows)):
        product = products[member]
        for trial in trials:
            _look_up(rows[member, trial], tables, densities)
            for at in range(len(densities)):
                product[at] *= densities[at]
    return products


@cached_kernel(error_model="numpy", fastmath={"reassoc", "contract"})
def predictive(rows: Any, trials: Any, tables: Any, posteriors: Any) -> Any:
    """Of each of those trials on its own, under each posterior over members and settings."""
    found, densities = np.zeros((len(posteriors), len(trials))), np.empty_like(tables[1])
    for member in range(len(rows)):
        for place, trial in enumerate(trials):
            _look_up(rows[member, trial], tables, densities)
            for which in range(len(posteriors)):
                shares, total = posteriors[which, member], np.float32(0)
                for at in range(len(densities)):
                    total += shares[at] * densities[at]
                found[which, place] += total
    return found


@cached_kernel(error_model="numpy", fastmath={"reassoc", "contract"})
def update(rows: Any, tables: Any, edges: Any, members: Any, settings: Any) -> Any:
    """Bayes' rule for one trial, in place. It gives the density that each model gave the trial.

    `edges` parts the members into models. A model's members sum to 1, as do a member's settings.
    """
    densities, evidence = np.empty_like(tables[1]), np.zeros(len(edges) - 1)
    for model in range(len(evidence)):
        for member in range(edges[model], edges[model + 1]):
            _look_up(rows[member], tables, densities)
            shares, total = settings[member], np.float32(0)
            for at in range(len(densities)):
                total += shares[at] * densities[at]
            for at in range(len(densities)):
                # Numbers too near 0 are slow.
                shares[at] = shares[at] * densities[at] / total + np.float32(1e-30)
            members[member] = members[member] * total + 1e-200
            evidence[model] += members[member]
        members[edges[model] : edges[model + 1]] /= evidence[model]
    return evidence


@njit(inline="always", error_model="numpy")
def _pick(shares: Any, quantile: float) -> tuple[int, float]:
    """With the quantile's place within the share that it falls in."""
    at = 0
    while at < len(shares) - 1 and quantile >= shares[at]:
        quantile -= shares[at]
        at += 1
    return at, quantile / shares[at]


@cached_kernel(error_model="numpy")
def draw(edges: Any, members: Any, settings: Any, quantile: float) -> Any:
    """For each model, the member and the setting at that quantile of its posterior."""
    drawn = np.empty((2, len(edges) - 1), np.int64)
    for model in range(len(edges) - 1):
        member, rest = _pick(members[edges[model] : edges[model + 1]], quantile)
        drawn[0, model] = edges[model] + member
        drawn[1, model] = _pick(settings[drawn[0, model]], rest)[0]
    return drawn


@cached_kernel(error_model="numpy")
def single_densities(rows: Any, settings: Any, tables: Any) -> Any:
    """For rows shaped (parts, answers, cases), each case under its own one setting."""
    table, guesses, inverted = tables
    found = np.empty((len(settings), rows.shape[1]))
    for case, setting in enumerate(settings):
        for answer in range(rows.shape[1]):
            total = 0.0
            for part in range(len(rows)):
                total += table[rows[part, answer, case], setting]
            found[case, answer] = guesses[setting] + (1 / total if inverted else total)
    return found


@cached_kernel(error_model="numpy")
def regress(rows: Any, since: int, terms: int, penalty: float) -> Any:
    """Predicts each row from `since` on by a ridge regression on the later half of its cell so far.

    A row holds its cell, its terms and then its answer, which is NaN if there was none.
    """
    width = rows.shape[1] - 1
    outputs, alike = np.zeros((len(rows) - since, width - terms)), np.empty(len(rows), np.int64)
    sums = np.empty((terms, width))
    for at in range(since, len(rows)):
        count = 0
        for other in range(at):
            alike[count] = other
            count += rows[other, 0] == rows[at, 0] and not np.isnan(rows[other, width])
        for term in range(terms):
            for column in range(width):
                total = penalty * (term == column)
                for other in alike[count // 2 : count]:
                    total += rows[other, 1 + term] * rows[other, 1 + column]
                sums[term, column] = total
        # Gauss-Jordan elimination, which needs no pivoting on a ridge's normal equations.
        for pivot in range(terms):
            for term in range(terms):
                factor = (sums[term, pivot] - (term == pivot)) / sums[pivot, pivot]
                for column in range(width):
                    sums[term, column] -= factor * sums[pivot, column]
        for term in range(terms):
            for unit in range(width - terms):
                outputs[at - since, unit] += rows[at, 1 + term] * sums[term, terms + unit]
    return outputs
