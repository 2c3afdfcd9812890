"""Compiled loops for `yoked.models.library.mlp`, which describes the weights' layout.

Each network is trained alone, in float32, so its result cannot depend on its neighbours.
"""

import math
from typing import Any, cast

import numba
import numpy as np
from numpy.typing import NDArray

from yoked.models.kernels.compiling import Function, cached_kernel

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]

RELU, TANH = range(2)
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
def _read_out(weights: Floats, row: int, bias: np.float32, read: Floats, squash: bool) -> Any:
    total = bias
    for unit in range(len(read)):
        total += read[unit] * weights[row, unit]
    return _ONE / (_ONE + np.float32(math.exp(-total))) if squash else total


@_inlined
def _blame_output(
    weights: Floats, row: int, read: Floats, slope: np.float32, deltas: Floats, gradient: Floats
) -> None:
    """`read` is what the output unit saw, and `slope` the loss's derivative at its input."""
    last = len(deltas) - 1
    for unit in range(len(read)):
        gradient[row, unit] += slope * read[unit]
    for unit in range(len(read)):
        deltas[last, unit] += slope * weights[row, unit]


@_inlined
def _blame_hidden(
    weights: Floats,
    row: int,
    activation: int,
    inputs: Floats,
    example: int,
    hidden: Floats,
    deltas: Floats,
    gradient: Floats,
) -> None:
    """`row` is the first of the output weights. It clears the last layer's deltas."""
    layers, width = hidden.shape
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
    for unit in range(width):
        deltas[layers - 1, unit] = _ZERO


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


@_inlined
def _protect(
    weights: Floats, gradient: Floats, kept: Floats, strength: np.float32, consolidate: bool
) -> None:
    """Adds EWC's penalty to the gradient.

    `kept` has the weights and their importance as last consolidated, and the importance so far.
    """
    for index in range(len(weights)):
        if consolidate:
            kept[0, index], kept[1, index] = weights[index], kept[2, index]
        kept[2, index] += gradient[index] * gradient[index]
        gradient[index] += strength * kept[1, index] * (weights[index] - kept[0, index])


@_inlined
def _gate(signal: Floats, strength: np.float32, gates: Floats) -> None:
    """Units take the contexts in turn, and each is damped as far as its own is not signalled."""
    for unit in range(len(gates)):
        gates[unit] = _ONE - strength * (_ONE - signal[unit % len(signal)])


@_inlined
def _random_below(count: int, seed: int, step: int) -> Any:
    """SplitMix64. It follows from the step alone, so that no generator's state need be kept."""
    mixed = np.uint64(seed) + np.uint64(step) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((mixed ^ (mixed >> np.uint64(31))) % np.uint64(count))


@_compiled
def learn_in_order(form: Any, state: Any, settings: Any, lessons: Any, outputs: Floats) -> None:
    """One example a step, for each member. `outputs` is shaped (members, passes, lessons, units).

    A row of `memory` has a taught lesson's inputs, targets and question. Its last row is for the
    lesson in hand.
    """
    layers, activation, readout, squash, features, interval = form
    cohort, moments, counts, protected, memory, carried = state
    rates, protections, rehearsals, gatings, carry_overs, entropy = settings
    inputs, contexts, questions, targets = lessons
    rows, width = cohort.shape[1:]
    fan_in, units, used = inputs.shape[1], targets.shape[1], moments.shape[2]
    biases = (readout + (used - readout * width) // (width + 1)) * width
    hidden, deltas = np.empty((layers, width), np.float32), np.zeros((layers, width), np.float32)
    gradient, gates = np.zeros((rows, width), np.float32), np.ones(width, np.float32)
    flat_gradient, room, gated = gradient.ravel(), memory.shape[1] - 1, carried.shape[2] > 1
    read = np.empty(width, np.float32) if gated else hidden[layers - 1]
    for member in range(len(cohort)):
        weights, store, kept = cohort[member], memory[member], protected[member]
        flat_weights, examples = weights.ravel()[:used], store[:, :fan_in]
        first, second, signal = moments[member, 0], moments[member, 1], carried[member]
        step, taught, met = counts[member]
        for done in range(outputs.shape[1] * len(inputs)):
            repetition, trial = divmod(done, len(inputs))
            teaches = False
            for source in range(fan_in):
                store[room, source] = inputs[trial, source]
            for unit in range(units):
                store[room, fan_in + unit] = targets[trial, unit]
                teaches |= not math.isnan(targets[trial, unit])
            store[room, fan_in + units] = questions[trial]
            if gated:
                fresh = _ONE - carry_overs[member] if met else _ONE
                for at in range(signal.shape[1]):
                    signal[0, at] += fresh * (np.float32(at == contexts[trial]) - signal[0, at])
                    signal[1, at] += fresh * (inputs[trial, features + at] - signal[1, at])
                    store[room, features + at] = signal[1, at]
                _gate(signal[0], gatings[member], gates)
            met += 1
            owed = 0
            if teaches and room:
                for column in range(store.shape[1]):
                    store[taught % room, column] = store[room, column]
                owed = int((taught + 1) * rehearsals[member]) - int(taught * rehearsals[member])
            for turn in range(1 + owed):
                row = _random_below(min(taught + 1, room), entropy[member], step) if turn else room
                _hide(weights, activation, examples, row, hidden)
                if gated:
                    for unit in range(width):
                        read[unit] = hidden[layers - 1, unit] * gates[unit]
                for unit in range(units):
                    head = int(store[row, fan_in + units]) * units + unit
                    bias, target = flat_weights[biases + head], store[row, fan_in + unit]
                    output = _read_out(weights, readout + head, bias, read, squash)
                    if not turn:
                        outputs[member, repetition, trial, unit] = output
                    if not math.isnan(target):
                        slope = np.float32(2) * (output - target)
                        slope = slope * output * (_ONE - output) if squash else slope
                        flat_gradient[biases + head] += slope
                        _blame_output(weights, readout + head, read, slope, deltas, gradient)
                if not teaches:
                    continue
                if gated:
                    for unit in range(width):
                        deltas[layers - 1, unit] *= gates[unit]
                _blame_hidden(weights, readout, activation, examples, row, hidden, deltas, gradient)
                if interval:
                    strength = protections[member]
                    _protect(flat_weights, flat_gradient, kept, strength, taught % interval == 0)
                step += 1
                _adam_step(flat_weights, flat_gradient, first, second, rates[member], step)
            taught += teaches
        counts[member, 0], counts[member, 1], counts[member, 2] = step, taught, met


@_compiled
def learn_in_batches(
    weights: Floats,
    inputs: Floats,
    targets: Floats,
    batches: Indices,
    noise: Floats,
    rate: float,
    moments: Floats,
    steps_done: int,
) -> None:
    """One Adam step for each row of `batches`, with one layer of ReLU units and one sigmoid output.

    `noise` joins the hidden layer's activity.
    """
    width, size, readout = weights.shape[1], batches.shape[1], len(weights) - 2
    hidden, deltas = np.empty((1, width), np.float32), np.zeros((1, width), np.float32)
    read, gradient = np.empty(width, np.float32), np.zeros(weights.shape, np.float32)
    flat_weights, flat_gradient = weights.ravel(), gradient.ravel()
    for batch in range(len(batches)):
        for place in range(size):
            example = batches[batch, place]
            _hide(weights, RELU, inputs, example, hidden)
            for unit in range(width):
                read[unit] = hidden[0, unit] + noise[batch, place, unit]
            output = _read_out(weights, readout, weights[readout + 1, 0], read, True)
            slope = np.float32(2 / size) * (output - targets[example]) * output * (_ONE - output)
            gradient[readout + 1, 0] += slope
            _blame_output(weights, readout, read, slope, deltas, gradient)
            _blame_hidden(weights, readout, RELU, inputs, example, hidden, deltas, gradient)
        step = steps_done + batch + 1
        _adam_step(flat_weights, flat_gradient, moments[0], moments[1], rate, step)


@_compiled
def mean_activity(cohort: Floats, layers: int, activation: int, probes: Floats) -> Floats:
    """The last hidden layer's mean over each probe's examples, for each member."""
    width, share = cohort.shape[2], np.float32(1 / probes.shape[1])
    hidden = np.empty((layers, width), np.float32)
    means = np.zeros((len(cohort), len(probes), width), np.float32)
    for member in range(len(cohort)):
        for probe in range(len(probes)):
            weights, examples = cohort[member], probes[probe]
            for example in range(len(examples)):
                _hide(weights, activation, examples, example, hidden)
                for unit in range(width):
                    means[member, probe, unit] += share * hidden[layers - 1, unit]
    return means
