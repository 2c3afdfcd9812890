"""Trains two-layer linear networks, of any width, in sixteen dimensions.

This is exact. A step of SGD adds multiples of some rows of weights to others, so the rows never
leave the space that they span at the start, and sixteen rows span at most sixteen dimensions.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from yoked.networks.lessons import Stage, Trace, Weights
from yoked.networks.linear_kernel import WIDTH, run_alone, run_side_by_side


def reduce_width(starts: Weights) -> Weights:
    """The same networks, rotated into sixteen hidden units. Rows may be scaled before or after."""
    rows = starts.shape[-2]
    if rows > WIDTH:
        raise ValueError(f"The linear kernel takes at most {WIDTH} inputs and outputs in all.")
    triangle = np.asarray(np.linalg.qr(starts.mT, mode="r")).mT
    reduced = np.zeros((*starts.shape[:-1], WIDTH), np.float32)
    reduced[..., : triangle.shape[-1]] = triangle
    return reduced


def restore_width(weights: Weights, start: Weights) -> Weights:
    """Rotate trained weights back. `start` is what was given to `reduce_width`."""
    basis = np.linalg.qr(start.T).Q
    return np.asarray(weights[:, : basis.shape[1]] @ basis.T, np.float32)


def train_one(weights: Weights, learning_rate: float, stages: Sequence[Stage]) -> list[Trace]:
    return _run(run_alone, weights, float(learning_rate), stages)


def train_lanes(
    weights: Weights, learning_rates: ArrayLike, stages: Sequence[Stage]
) -> list[Trace]:
    """Many networks on the same lessons, with one learning rate for all or one for each."""
    rates = np.broadcast_to(learning_rates, len(weights)).astype(np.float32)
    return _run(run_side_by_side, weights, rates, stages)


def _run(
    kernel: Callable[..., Any], weights: Weights, rate: ArrayLike, stages: Sequence[Stage]
) -> list[Trace]:
    # Numba compiles anew for each type and layout of array, so they are always made the same.
    weights = np.array(weights, np.float32, order="C")
    traces = []
    for stage in stages:
        lessons = stage.lessons
        arrays = (
            np.array(lessons.inputs, np.int64),
            np.array(lessons.heads, np.int64),
            np.array(lessons.targets, np.float32, order="C"),
            lessons.input_count,
            np.array(stage.recorded, np.bool_, order="C"),
        )
        traces.append(Trace(*kernel(weights, rate, arrays)))
        weights = traces[-1].weights
    return traces
