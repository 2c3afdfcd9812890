"""The compiled SGD loop of a two-layer network without biases, for any inputs and outputs.

A network's weights have a row for each input, then a row for each output, and a column for each
hidden unit. The columns are padded with zeros to a whole number of vectors.
"""

from typing import Any

import numpy as np

from yoked.models.kernels.compiling import cached_kernel
from yoked.models.kernels.simd import (
    LANES,
    first_lane,
    load,
    multiply_add,
    repeat,
    store,
    sum_lanes,
    vectors_of,
    where_positive,
)


@cached_kernel()
def run(networks: Any, rates: Any, relu: bool, stage: Any, room: Any) -> tuple[Any, Any]:
    """Trains each network in place, and gives their recorded outputs and their losses.

    `room` has two rows as long as a network's. The caller makes it, and so keeps it alive.
    """
    inputs, questions, targets, recorded = stage
    trials, input_count = inputs.shape
    size, row = targets.shape[1], networks.shape[2] // LANES
    outputs = np.empty((len(networks), np.count_nonzero(recorded), size), np.float32)
    loss = np.zeros((len(networks), len(recorded)), np.float32)
    # Only the inputs that are on cost anything, so one-hot inputs are quick however many.
    on_trial, on = np.nonzero(inputs)
    firsts = np.searchsorted(on_trial, np.arange(trials + 1))
    teaches = (~np.isnan(targets)).sum(axis=1) > 0
    steps = np.zeros(size, np.float32)
    hidden, blame = vectors_of(room[0]), vectors_of(room[1])
    for member in range(len(networks)):
        weights, written = vectors_of(networks[member]), 0
        for repetition in range(len(recorded)):
            squared_error = 0.0
            for trial in range(trials):
                if not (teaches[trial] or recorded[repetition, trial]):
                    continue
                first, last = firsts[trial], firsts[trial + 1]
                head = (input_count + size * questions[trial]) * row
                for at in range(row):
                    units = repeat(0.0)
                    for k in range(first, last):
                        value = repeat(inputs[trial, on[k]])
                        units = multiply_add(value, load(weights, on[k] * row + at), units)
                    store(hidden, at, where_positive(units, units) if relu else units)
                    store(blame, at, repeat(0.0))
                for output in range(size):
                    total = repeat(0.0)
                    for at in range(row):
                        to_output = load(weights, head + output * row + at)
                        total = multiply_add(load(hidden, at), to_output, total)
                    answer = first_lane(sum_lanes(total))
                    if recorded[repetition, trial]:
                        outputs[member, written, output] = answer
                    unseen = np.isnan(targets[trial, output])
                    error = np.float32(0) if unseen else targets[trial, output] - answer
                    squared_error += error * error
                    steps[output] = error * rates[member]
                written += recorded[repetition, trial]
                if not teaches[trial]:
                    continue
                for output in range(size):
                    step = repeat(steps[output])
                    for at in range(row):
                        place = head + output * row + at
                        to_output = load(weights, place)
                        store(blame, at, multiply_add(step, to_output, load(blame, at)))
                        store(weights, place, multiply_add(step, load(hidden, at), to_output))
                for k in range(first, last):
                    value = repeat(inputs[trial, on[k]])
                    for at in range(row):
                        change, place = load(blame, at), on[k] * row + at
                        if relu:
                            change = where_positive(load(hidden, at), change)
                        store(weights, place, multiply_add(value, change, load(weights, place)))
            loss[member, repetition] = squared_error / (2 * max(teaches.sum(), 1))
    return outputs, loss
