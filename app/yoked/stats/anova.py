"""Analyses of variance, with partial eta squared.

A learner with a missing value is dropped. Sums of squares are of type III, as in SPSS, JASP and
afex, so that a larger group does not weigh more in an effect that is averaged over groups.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import special

from yoked.stats.intervals import eta_squared_interval
from yoked.stats.result import Inference
from yoked.stats.samples import Values, complete_cases, is_rounding_noise

Matrix = NDArray[np.float64]
Factor = TypeVar("Factor")


def one_way_anova(groups: Sequence[Values]) -> Inference | None:
    """None unless there are two groups or more, of two learners or more, with some spread."""
    effects = mixed_anova(groups, between="group", within=())
    return effects["group"] if effects else None


def mixed_anova(
    groups: Sequence[Values], *, between: str, within: Sequence[str]
) -> dict[str, Inference] | None:
    """Every main effect and interaction, keyed by its factors: `group`, `task`, `group × task`.

    Each group is shaped (learners, levels of the first within factor, levels of the second, …).
    An effect with no error variance is left out. Effects of a within factor with more than two
    levels have Greenhouse–Geisser degrees of freedom.
    """
    samples = [complete_cases(group) for group in groups]
    if len(samples) < 2 or min(map(len, samples)) < 2:
        return None
    levels = dict(zip(within, samples[0].shape[1:], strict=True))
    cells = [sample.reshape(len(sample), -1) for sample in samples]
    effects: dict[str, Inference] = {}
    for size in range(len(within) + 1):
        for factors in combinations(within, size):
            contrasts = _contrasts(levels, factors)
            scores = [group @ contrasts for group in cells]
            residuals = np.concatenate([group - group.mean(axis=0) for group in scores])
            if is_rounding_noise(float(np.square(residuals).mean()), *cells):
                continue
            if factors:
                effects[" × ".join(factors)] = _f_test(_overall(scores), 1, residuals, len(scores))
            effects[" × ".join((between, *factors))] = _f_test(
                _between(scores), len(scores) - 1, residuals, len(scores)
            )
    return effects or None


def effect_weights(crossing: Sequence[Sequence[str]], effect: Sequence[int]) -> Matrix | None:
    """Rows of weights on the cells' means, for the main effect or interaction of some factors.

    `crossing` has each cell's level of every factor, and `effect` the positions of those factors.
    None if a combination of the levels is missing, or if one of those factors does not vary.
    """
    levels = [list(dict.fromkeys(column)) for column in zip(*crossing, strict=True)]
    shape = list(map(len, levels))
    if not crossing or len(crossing) < math.prod(shape) or any(shape[at] < 2 for at in effect):
        return None
    places = [
        [own.index(level) for own, level in zip(levels, cell, strict=True)] for cell in crossing
    ]
    rows = np.ravel_multi_index(tuple(np.transpose(places)), shape)
    return np.transpose(_contrasts(dict(enumerate(shape)), effect)[rows])


def whole_crossing(crossing: Sequence[Sequence[str]]) -> list[int]:
    """The positions of the cells, without each level of the first factor that lacks any."""
    rest = {tuple(cell[1:]) for cell in crossing}
    held = Counter(cell[0] for cell in crossing)
    return [at for at, cell in enumerate(crossing) if held[cell[0]] == len(rest)]


def effect_squares(weights: Matrix, means: Values, counts: Values) -> float:
    """The sum of squares for the hypothesis that each row of weights gives 0."""
    estimates = weights @ np.asarray(means)
    return float(estimates @ np.linalg.solve(weights / np.asarray(counts) @ weights.T, estimates))


def factorial_anova(groups: Sequence[Values], weights: Matrix) -> Inference | None:
    """One effect between groups. None unless each has two learners or more, with some spread."""
    samples = [complete_cases(group) for group in groups]
    if min(map(len, samples)) < 2:
        return None
    residuals = np.concatenate([sample - sample.mean() for sample in samples])
    if is_rounding_noise(float(np.square(residuals).mean()), *samples):
        return None
    squares = effect_squares(weights, [s.mean() for s in samples], list(map(len, samples)))
    return _f_test(squares, len(weights), residuals[:, None], len(samples))


def _contrasts(levels: Mapping[Factor, int], factors: Sequence[Factor]) -> Matrix:
    """Orthonormal columns that contrast the levels of `factors` and average over the others."""
    product: NDArray[np.floating] = np.ones((1, 1))
    for factor, count in levels.items():
        basis = np.linalg.qr(np.ones((count, 1)), mode="complete").Q
        product = np.kron(product, basis[:, 1:] if factor in factors else basis[:, :1])
    return product.astype(np.float64)


def _overall(scores: Sequence[Matrix]) -> float:
    """The sum of squares for the unweighted mean of the groups' means."""
    total = np.sum([group.mean(axis=0) for group in scores], axis=0)
    return float(np.square(total).sum()) / sum(1 / len(group) for group in scores)


def _between(scores: Sequence[Matrix]) -> float:
    centre = np.concatenate(scores).mean(axis=0)
    return sum(len(group) * float(np.square(group.mean(axis=0) - centre).sum()) for group in scores)


def _f_test(squares: float, df_groups: int, residuals: Matrix, groups: int) -> Inference:
    n, contrasts = residuals.shape
    scatter = residuals.T @ residuals
    error = float(np.trace(scatter))
    # The number of contrasts times Greenhouse and Geisser's epsilon.
    effective = error**2 / float(np.square(scatter).sum()) if contrasts > 1 else 1
    df_effect, df_error = df_groups * effective, (n - groups) * effective
    f = (squares / df_effect) / (error / df_error)
    low, high = eta_squared_interval(f, df_effect, df_error)
    return Inference(
        statistic_name="F",
        statistic=f,
        df=df_error,
        df_numerator=df_effect,
        alternative="two-sided",
        p=float(special.fdtrc(df_effect, df_error, f)),
        n=n,
        effect_name="η²p",
        effect_size=squares / (squares + error),
        effect_low=low,
        effect_high=high,
    )
