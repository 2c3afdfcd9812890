"""The compiled SGD loop of a linear network with one-hot inputs and 16 or 32 hidden units.

Its outputs come in pairs, called heads. A step changes one input's row and one head's two rows.

One loop serves two layouts. Alone, a network spreads each row of weights over two or four vectors.
Side by side, eight networks take a lane each, and a row has a vector for each unit. For a long
stage that touches at most ten rows, they are first turned to lie in ten columns, which spares the
loop the others.
"""

from functools import cache
from typing import Any

import numpy as np
from numba import njit

from yoked.models.kernels.compiling import cached_kernel
from yoked.models.kernels.reflections import copy_columns, fold, unfold
from yoked.models.kernels.simd import (
    LANES,
    add,
    forget_loads,
    load,
    multiply,
    multiply_add,
    repeat,
    store,
    sum_lanes,
    vectors_of,
)

WIDTHS = (16, 32)
_LONGEST_ROW_ALONE = max(WIDTHS) // LANES
_NARROW = 10
_STEPS_WORTH_TURNING = 2_000


@njit(inline="always")
def _answer(weights: Any, hidden: int, head: int, row: int) -> tuple[Any, Any]:
    """A head's two outputs. A row of weights is `row` vectors long."""
    # Two running sums for each, so that an addition need not wait for the one before.
    even, odd = load(weights, hidden), load(weights, hidden + 1)
    x_even, x_odd = multiply(even, load(weights, head)), multiply(odd, load(weights, head + 1))
    y_even = multiply(even, load(weights, head + row))
    y_odd = multiply(odd, load(weights, head + row + 1))
    for at in range(2, row, 2):
        even, odd = load(weights, hidden + at), load(weights, hidden + at + 1)
        x_even = multiply_add(even, load(weights, head + at), x_even)
        x_odd = multiply_add(odd, load(weights, head + at + 1), x_odd)
        y_even = multiply_add(even, load(weights, head + row + at), y_even)
        y_odd = multiply_add(odd, load(weights, head + row + at + 1), y_odd)
    x, y = add(x_even, x_odd), add(y_even, y_odd)
    if row <= _LONGEST_ROW_ALONE:
        return sum_lanes(x), sum_lanes(y)
    forget_loads()
    return x, y


@njit(inline="always")
def _learn(weights: Any, hidden: int, head: int, x: float, y: float, rate: Any, row: int) -> Any:
    """One step towards the target (x, y). Returns the squared error."""
    answer_x, answer_y = _answer(weights, hidden, head, row)
    error_x, error_y = add(answer_x, repeat(-x)), add(answer_y, repeat(-y))
    step_x, step_y = multiply(error_x, rate), multiply(error_y, rate)
    for at in range(row):
        units = load(weights, hidden + at)
        to_x, to_y = load(weights, head + at), load(weights, head + row + at)
        store(weights, hidden + at, multiply_add(step_y, to_y, multiply_add(step_x, to_x, units)))
        store(weights, head + at, multiply_add(step_x, units, to_x))
        store(weights, head + row + at, multiply_add(step_y, units, to_y))
    return multiply_add(error_x, error_x, multiply(error_y, error_y))


@njit(inline="always")
def _run_stage(network: Any, rate: Any, stage: Any, answers: Any, losses: Any, row: int) -> None:
    """Trains `network` in place, and fills `answers` and `losses` with a vector for each number."""
    inputs, heads, targets, input_count, recorded = stage
    weights, outputs, loss = vectors_of(network), vectors_of(answers), vectors_of(losses)
    rate = multiply(rate, repeat(-1.0))
    taught = int(np.count_nonzero(~np.isnan(targets[:, 0])))
    written = 0
    for repetition in range(len(recorded)):
        squared_error = repeat(0.0)
        for trial in range(len(inputs)):
            hidden, head = inputs[trial] * row, (input_count + 2 * heads[trial]) * row
            if recorded[repetition, trial]:
                answer_x, answer_y = _answer(weights, hidden, head, row)
                store(outputs, written, answer_x)
                store(outputs, written + 1, answer_y)
                written += 2
            x, y = targets[trial, 0], targets[trial, 1]
            if not np.isnan(x):
                squared_error = add(squared_error, _learn(weights, hidden, head, x, y, rate, row))
        store(loss, repetition, multiply(squared_error, repeat(0.5 / max(taught, 1))))


@cached_kernel()
def _make_room(shape: tuple[int, int], width: int, stage: Any) -> tuple[Any, Any]:
    """Room for outputs and losses, after the checks that the loop does without."""
    inputs, heads, targets, input_count, recorded = stage
    rows, columns = shape
    if columns != width or not 0 < input_count < rows or (rows - input_count) % 2:
        raise ValueError("Weights need the loop's width, and a row for each input and output.")
    if not len(inputs) == len(heads) == len(targets) == recorded.shape[1] or targets.shape[1] != 2:
        raise ValueError("Each trial needs one input, one head, two targets and a recorded column.")
    for trial in range(len(inputs)):
        if not (0 <= inputs[trial] < input_count and 0 <= heads[trial] < (rows - input_count) // 2):
            raise ValueError("A trial names an input or a head that the network lacks.")
    return (
        np.empty((np.count_nonzero(recorded), 2, LANES), np.float32),
        np.empty((len(recorded), LANES), np.float32),
    )


@cache
def loops(width: int) -> tuple[Any, Any]:
    """For one network and for many. The width is a constant in each, so that it is unrolled."""
    if width not in WIDTHS:
        raise ValueError(f"The loop is not made for {width} hidden units.")
    row_alone = width // LANES

    def kernel(function: Any) -> Any:
        # Numba names its files after this, and two processes may be saving a width each.
        function.__qualname__ += f"_{width}"
        return cached_kernel()(function)

    @kernel
    def run_alone(start: Any, learning_rate: float, stage: Any) -> tuple[Any, Any, Any]:
        """One network's outputs, losses and final weights."""
        outputs, loss = _make_room(start.shape, width, stage)
        weights = start.astype(np.float32)
        _run_stage(weights, repeat(learning_rate), stage, outputs, loss, row_alone)
        return outputs[:, :, 0].copy(), loss[:, 0].copy(), weights

    @kernel
    def run_side_by_side(starts: Any, learning_rates: Any, stage: Any) -> tuple[Any, Any, Any]:
        """The same for many networks, eight at a time."""
        networks, rows, _ = starts.shape
        outputs, loss = _make_room(starts.shape[1:], width, stage)
        all_outputs = np.empty((networks, *outputs.shape[:2]), np.float32)
        all_loss = np.empty((networks, len(loss)), np.float32)
        ends = np.empty(starts.shape, np.float32)
        weights, rates = np.zeros((rows, width, LANES), np.float32), np.zeros(LANES, np.float32)
        inputs, _, _, input_count, recorded = stage
        touched = np.concatenate((np.unique(inputs), np.arange(input_count, rows)))
        worth_turning = len(touched) <= _NARROW and recorded.size >= _STEPS_WORTH_TURNING
        narrow = np.empty((rows, _NARROW, LANES), np.float32)
        mirrors = np.empty((len(touched), width, LANES), np.float32)
        for first in range(0, networks, LANES):
            lanes = range(min(LANES, networks - first))
            for lane in lanes:
                _put_lane(starts[first + lane], weights, lane)
                rates[lane] = learning_rates[first + lane]
            rate = load(vectors_of(rates), 0)
            if worth_turning:
                fold(weights, touched, mirrors)
                copy_columns(weights, narrow)
                _run_stage(narrow, rate, stage, outputs, loss, _NARROW)
                copy_columns(narrow, weights)
                unfold(weights, mirrors)
            else:
                _run_stage(weights, rate, stage, outputs, loss, width)
            for lane in lanes:
                _take_lane(outputs, lane, all_outputs[first + lane])
                _take_lane(loss, lane, all_loss[first + lane])
                _take_lane(weights, lane, ends[first + lane])
        return all_outputs, all_loss, ends

    return run_alone, run_side_by_side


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
