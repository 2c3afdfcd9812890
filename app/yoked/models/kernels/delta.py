"""The delta rule, with a habit that is learnt in the same way from the person's own answers."""

import math
from typing import Any

import numpy as np
from numba import njit

from yoked.models.kernels.compiling import cached_kernel


@njit(inline="always")
def expect(weights: Any, features: Any, present: Any) -> float:
    total = 0.0
    for at in present:
        total += weights[at] * features[at]
    return total


@njit(inline="always", error_model="numpy")
def attend(salience: Any, features: Any, present: Any, shares: Any) -> None:
    """Each weight's share of a correction. So a rate means the same for inputs of any scale."""
    total = 1e-12
    for at in present:
        shares[at] = salience[at] * features[at]
        total += shares[at] * features[at]
    for at in present:
        shares[at] /= total


@njit(inline="always")
def correct(weights: Any, amount: float, shares: Any, present: Any) -> None:
    if not math.isnan(amount):
        for at in present:
            weights[at] += amount * shares[at]


@cached_kernel(error_model="numpy")
def learn_in_order(parameters: Any, state: Any, lessons: Any, outputs: Any) -> None:
    saliences, weights, habits = state
    features, contexts, questions, targets, responses, starts, columns = lessons
    shares = np.empty(features.shape[1])
    for at in range(len(features)):
        x, present = features[at], columns[starts[at] : starts[at + 1]]
        context, question = contexts[at], questions[at]
        for member in range(len(parameters)):
            rate, leak = parameters[member, 0], parameters[member, 1]
            habit, habit_rate = parameters[member, 2], parameters[member, 3]
            attend(saliences[member], x, present, shares)
            for unit in range(targets.shape[1]):
                learnt = expect(weights[member, question, context, unit], x, present)
                usual = expect(habits[member, question, context, unit], x, present)
                outputs[member, at, unit] = (1 - habit) * learnt + habit * usual
                for other in range(weights.shape[2]):
                    amount = rate * (1 if other == context else leak) * (targets[at, unit] - learnt)
                    correct(weights[member, question, other, unit], amount, shares, present)
                amount = habit_rate * (responses[at, unit] - usual)
                correct(habits[member, question, context, unit], amount, shares, present)
