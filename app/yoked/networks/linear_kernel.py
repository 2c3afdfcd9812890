"""The compiled SGD loop of a linear network with sixteen hidden units.

One loop serves two layouts. Alone, a network spreads each row of weights over two vectors. Side by
side, eight networks take a lane each, and a row is sixteen vectors.
"""

from typing import Any

import numpy as np
from numba import njit

from yoked.networks.simd import LANES, add, load, multiply, multiply_add, repeat, store, sum_lanes

WIDTH = 16
_ROW_ALONE = WIDTH // LANES


@njit(inline="always")
def _dot(weights: Any, a: int, b: int, row: int) -> Any:
    # Two running sums, so that each addition need not wait for the one before.
    even = multiply(load(weights, a), load(weights, b))
    odd = multiply(load(weights, a + 1), load(weights, b + 1))
    for at in range(2, row, 2):
        even = multiply_add(load(weights, a + at), load(weights, b + at), even)
        odd = multiply_add(load(weights, a + at + 1), load(weights, b + at + 1), odd)
    total = add(even, odd)
    return sum_lanes(total) if row == _ROW_ALONE else total


@njit(inline="always")
def _learn(weights: Any, hidden: int, head: int, x: float, y: float, rate: Any, row: int) -> Any:
    """One step towards the target (x, y). Returns the squared error."""
    error_x = add(_dot(weights, hidden, head, row), repeat(-x))
    error_y = add(_dot(weights, hidden, head + row, row), repeat(-y))
    step_x, step_y = multiply(error_x, rate), multiply(error_y, rate)
    for at in range(row):
        units = load(weights, hidden + at)
        to_x, to_y = load(weights, head + at), load(weights, head + row + at)
        store(weights, hidden + at, multiply_add(step_y, to_y, multiply_add(step_x, to_x, units)))
        store(weights, head + at, multiply_add(step_x, units, to_x))
        store(weights, head + row + at, multiply_add(step_y, units, to_y))
    return multiply_add(error_x, error_x, multiply(error_y, error_y))


@njit(inline="always")
def _run_stage(weights: Any, rates: Any, stage: Any, outputs: Any, loss: Any, row: int) -> None:
    """Trains `weights` in place, and fills `outputs` and `loss` with a vector for each number."""
    inputs, heads, targets, input_count, recorded = stage
    rate = multiply(load(rates, 0), repeat(-1.0))
    taught = np.count_nonzero(~np.isnan(targets[:, 0]))
    written = 0
    for repetition in range(len(recorded)):
        squared_error = repeat(0.0)
        for trial in range(len(inputs)):
            hidden = inputs[trial] * row
            if recorded[repetition, trial]:
                for output in range(input_count, len(weights)):
                    store(outputs, written, _dot(weights, hidden, output * row, row))
                    written += 1
            x, y = targets[trial, 0], targets[trial, 1]
            if not np.isnan(x):
                head = (input_count + 2 * heads[trial]) * row
                squared_error = add(squared_error, _learn(weights, hidden, head, x, y, rate, row))
        store(loss, repetition, multiply(squared_error, repeat(0.5 / max(taught, 1))))


@njit(cache=True, nogil=True)
def _make_room(rows: int, width: int, stage: Any) -> tuple[Any, Any]:
    """Room for outputs and losses, after the checks that the loop does without."""
    inputs, heads, targets, input_count, recorded = stage
    if width != WIDTH:
        raise ValueError("Reduce the weights to sixteen columns first.")
    if not len(inputs) == len(heads) == len(targets) == recorded.shape[1] or targets.shape[1] != 2:
        raise ValueError("Each trial needs one input, one head, two targets and a recorded column.")
    for trial in range(len(inputs)):
        if not (0 <= inputs[trial] < input_count and 0 <= heads[trial] < (rows - input_count) // 2):
            raise ValueError("A trial names an input or a head that the network lacks.")
    return (
        np.empty((np.count_nonzero(recorded), rows - input_count, LANES), np.float32),
        np.empty((len(recorded), LANES), np.float32),
    )


@njit(cache=True, nogil=True)
def run_alone(start: Any, learning_rate: float, stage: Any) -> tuple[Any, Any, Any]:
    """One network's outputs, losses and final weights."""
    outputs, loss = _make_room(start.shape[0], start.shape[1], stage)
    weights = start.astype(np.float32)
    rates = np.full(LANES, learning_rate, np.float32)
    _run_stage(weights, rates, stage, outputs, loss, _ROW_ALONE)
    return outputs[:, :, 0].copy(), loss[:, 0].copy(), weights


@njit(cache=True, nogil=True)
def run_side_by_side(starts: Any, learning_rates: Any, stage: Any) -> tuple[Any, Any, Any]:
    """The same for many networks, eight at a time."""
    networks, rows, width = starts.shape
    outputs, loss = _make_room(rows, width, stage)
    all_outputs = np.empty((networks, *outputs.shape[:2]), np.float32)
    all_loss = np.empty((networks, len(loss)), np.float32)
    ends = np.empty(starts.shape, np.float32)
    weights, rates = np.zeros((rows, WIDTH, LANES), np.float32), np.zeros(LANES, np.float32)
    for first in range(0, networks, LANES):
        lanes = range(min(LANES, networks - first))
        for lane in lanes:
            _put_lane(starts[first + lane], weights, lane)
            rates[lane] = learning_rates[first + lane]
        _run_stage(weights, rates, stage, outputs, loss, WIDTH)
        for lane in lanes:
            _take_lane(outputs, lane, all_outputs[first + lane])
            _take_lane(loss, lane, all_loss[first + lane])
            _take_lane(weights, lane, ends[first + lane])
    return all_outputs, all_loss, ends


@njit(inline="always")
def _put_lane(values: Any, vectors: Any, lane: int) -> None:
    source, target = values.ravel(), vectors.ravel()
    for at in range(len(source)):
        target[np.uintp(at * LANES + lane)] = source[at]


@njit(inline="always")
def _take_lane(vectors: Any, lane: int, values: Any) -> None:
    source, target = vectors.ravel(), values.ravel()
    for at in range(len(target)):
        target[at] = source[np.uintp(at * LANES + lane)]
