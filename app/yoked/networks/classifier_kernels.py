"""Compiled loops for `yoked.networks.classifier`, which describes the weights' layout.

Each network is trained alone, in float32, so its result cannot depend on its neighbours.
"""

import math
from typing import cast

import numba
import numpy as np
from numpy.typing import NDArray

from yoked.networks.compiling import Function, cached_kernel

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]

RELU, TANH, LINEAR = range(3)
BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-7
# An idle unit's moments would decay into denormal numbers, on which processors are many times
# slower. This floor is too small to move a float32 weight.
_MOMENT_FLOOR = np.float32(1e-30)
_ZERO, _ONE = np.float32(0), np.float32(1)


def _compiled(function: Function) -> Function:
    # Not all of fastmath: NaN has to survive, since it marks divergence and withheld targets.
    return cached_kernel(fastmath={"contract", "reassoc", "nsz"}, error_model="numpy")(function)


def _inlined(function: Function) -> Function:
    return cast("Function", numba.njit(inline="always")(function))


@_inlined
def _hide(weights: Floats, activation: int, inputs: Floats, example: int, hidden: Floats) -> None:
    """Fill `hidden` with each layer's activity."""
    layers, width = hidden.shape
    row = 0
    for layer in range(layers):
        fan_in = width if layer else inputs.shape[1]
        for unit in range(width):
            hidden[layer, unit] = weights[row + fan_in, unit]
        for source in range(fan_in):
            value = hidden[layer - 1, source] if layer else inputs[example, source]
            for unit in range(width):
                hidden[layer, unit] += value * weights[row + source, unit]
        row += fan_in + 1
        if activation == RELU:
            for unit in range(width):
                hidden[layer, unit] = _ZERO if hidden[layer, unit] < 0 else hidden[layer, unit]
        elif activation == TANH:
            for unit in range(width):
                hidden[layer, unit] = math.tanh(hidden[layer, unit])


@_inlined
def _read_out(weights: Floats, activity: Floats) -> np.float32:
    readout = len(weights) - 2
    total = weights[readout + 1, 0]
    for unit in range(len(activity)):
        total += activity[unit] * weights[readout, unit]
    return _ONE / (_ONE + np.float32(math.exp(-total)))


@_inlined
def _add_gradient(
    weights: Floats,
    activation: int,
    inputs: Floats,
    example: int,
    hidden: Floats,
    read: Floats,
    slope: np.float32,
    deltas: Floats,
    gradient: Floats,
) -> None:
    """`read` is what the output unit saw, and `slope` the loss's derivative at its input."""
    layers, width = hidden.shape
    row = len(weights) - 2
    gradient[row + 1, 0] += slope
    for unit in range(width):
        gradient[row, unit] += slope * read[unit]
    for unit in range(width):
        deltas[layers - 1, unit] = slope * weights[row, unit]
    for layer in range(layers - 1, -1, -1):
        fan_in = width if layer else inputs.shape[1]
        row -= fan_in + 1
        if activation == RELU:
            for unit in range(width):
                deltas[layer, unit] *= _ONE if hidden[layer, unit] > 0 else _ZERO
        elif activation == TANH:
            for unit in range(width):
                deltas[layer, unit] *= _ONE - hidden[layer, unit] * hidden[layer, unit]
        for unit in range(width):
            gradient[row + fan_in, unit] += deltas[layer, unit]
        for source in range(fan_in):
            value = hidden[layer - 1, source] if layer else inputs[example, source]
            for unit in range(width):
                gradient[row + source, unit] += value * deltas[layer, unit]
            if layer:
                total = _ZERO
                for unit in range(width):
                    total += weights[row + source, unit] * deltas[layer, unit]
                deltas[layer - 1, source] = total


@_inlined
def _adam_step(
    weights: Floats, gradient: Floats, first: Floats, second: Floats, rate: float, step: int
) -> None:
    """PyTorch's form of Adam, on flat arrays. It clears the gradient."""
    correction = math.sqrt(1 - BETA_2**step)
    size = np.float32(rate * correction / (1 - BETA_1**step))
    epsilon = np.float32(EPSILON * correction)
    for index in range(len(weights)):
        slope = gradient[index]
        mean = np.float32(BETA_1) * first[index] + np.float32(1 - BETA_1) * slope + _MOMENT_FLOOR
        square = np.float32(BETA_2) * second[index] + np.float32(1 - BETA_2) * slope * slope
        square += _MOMENT_FLOOR
        first[index], second[index], gradient[index] = mean, square, _ZERO
        weights[index] -= size * mean / (np.sqrt(square) + epsilon)


@_compiled
def learn_in_order(
    cohort: Floats,
    layers: int,
    activation: int,
    inputs: Floats,
    targets: Floats,
    starts: Indices,
    rate: float,
    outputs: Floats,
    snapshots: Floats,
) -> None:
    """Network k takes examples `starts[k]` to `starts[k + 1]`, once for each row of `outputs`."""
    rows, width = cohort.shape[1:]
    used = (rows - 1) * width + 1
    hidden, deltas = np.empty((layers, width), np.float32), np.empty((layers, width), np.float32)
    read, passes, intervals = hidden[layers - 1], len(outputs), snapshots.shape[1] - 1
    for member in range(len(cohort)):
        weights, gradient = cohort[member], np.zeros((rows, width), np.float32)
        flat_weights, flat_gradient = weights.ravel()[:used], gradient.ravel()
        first, second = np.zeros(used, np.float32), np.zeros(used, np.float32)
        count = starts[member + 1] - starts[member]
        step = done = 0
        for snapshot in range(intervals + 1):
            while done < passes * count * snapshot // intervals:
                example = starts[member] + done % count
                _hide(weights, activation, inputs, example, hidden)
                output = _read_out(weights, read)
                outputs[done // count, example] = output
                done += 1
                if not math.isnan(targets[example]):
                    step += 1
                    slope = np.float32(2) * (output - targets[example]) * output * (_ONE - output)
                    _add_gradient(
                        weights, activation, inputs, example, hidden, read, slope, deltas, gradient
                    )
                    _adam_step(flat_weights, flat_gradient, first, second, rate, step)
            for row in range(rows):
                for unit in range(width):
                    snapshots[member, snapshot, row, unit] = weights[row, unit]


@_compiled
def learn_in_batches(
    weights: Floats,
    layers: int,
    activation: int,
    inputs: Floats,
    targets: Floats,
    batches: Indices,
    noise: Floats,
    rate: float,
    moments: Floats,
    steps_done: int,
) -> None:
    """One Adam step for each row of `batches`. `noise` joins the last hidden layer's activity."""
    width, size = weights.shape[1], batches.shape[1]
    hidden, deltas = np.empty((layers, width), np.float32), np.empty((layers, width), np.float32)
    read, gradient = np.empty(width, np.float32), np.zeros(weights.shape, np.float32)
    flat_weights, flat_gradient = weights.ravel(), gradient.ravel()
    for batch in range(len(batches)):
        for place in range(size):
            example = batches[batch, place]
            _hide(weights, activation, inputs, example, hidden)
            for unit in range(width):
                read[unit] = hidden[layers - 1, unit] + noise[batch, place, unit]
            output = _read_out(weights, read)
            slope = np.float32(2 / size) * (output - targets[example]) * output * (_ONE - output)
            _add_gradient(
                weights, activation, inputs, example, hidden, read, slope, deltas, gradient
            )
        step = steps_done + batch + 1
        _adam_step(flat_weights, flat_gradient, moments[0], moments[1], rate, step)


@_compiled
def respond(
    weights: Floats, layers: int, activation: int, inputs: Floats, outputs: Floats, means: Floats
) -> None:
    """Each row of `means` gains the last layer's mean activity over an equal run of examples."""
    width = weights.shape[1]
    hidden = np.empty((layers, width), np.float32)
    read, run = hidden[layers - 1], len(inputs) // len(means)
    for example in range(len(inputs)):
        _hide(weights, activation, inputs, example, hidden)
        outputs[example] = _read_out(weights, read)
        group, share = example // run, np.float32(1 / run)
        for unit in range(width):
            means[group, unit] += share * read[unit]
