"""Remembered trials. Those that looked the same share a place, which sums their outcomes."""

import math
from typing import Any

import numpy as np

from yoked.models.kernels.compiling import cached_kernel

_DOUBT = 0.01
"""The weight of knowing nothing, against which remembered trials are set."""


@cached_kernel(error_model="numpy")
def learn_in_order(parameters: Any, state: Any, lessons: Any, outputs: Any) -> None:
    places, ages, traces = state
    own_places, targets, responses = lessons
    size, members = targets.shape[1], len(parameters)
    sensitivity, fading = parameters[:, 0].copy(), -np.log1p(-parameters[:, 1])
    leak, habit = parameters[:, 2].copy(), parameters[:, 3].copy()
    evoked, likeness = np.empty((2 * size, members)), np.empty(members)
    for at, own in enumerate(own_places):
        evoked[:] = 0
        for place in range(len(places)):
            if ages[place] < 0 or places[place, 0] != places[own, 0]:
                continue
            squares = 0.0
            for feature in range(2, places.shape[1]):
                squares += (places[place, feature] - places[own, feature]) ** 2
            distance, foreign = math.sqrt(squares), places[place, 1] != places[own, 1]
            for member in range(members):
                decay = sensitivity[member] * distance + fading[member] * ages[place]
                likeness[member] = math.exp(-decay) * (leak[member] if foreign else 1)
            for row in range(2 * size):
                for member in range(members):
                    evoked[row, member] += likeness[member] * traces[place, row, member]
        for unit in range(size):
            outputs[:, at, unit] = evoked[unit] / (evoked[size + unit] + _DOUBT)
        for place in range(len(places)):
            ages[place] += ages[place] >= 0
        for member in range(members):
            kept = math.exp(-fading[member] * max(ages[own], 0))
            for row in range(2 * size):
                traces[own, row, member] *= kept
            for unit in range(size):
                outcomes = (
                    (targets[at, unit], 1 - habit[member]),
                    (responses[at, unit], habit[member]),
                )
                for outcome, share in outcomes:
                    if not math.isnan(outcome):
                        traces[own, unit, member] += share * outcome
                        traces[own, size + unit, member] += share
        ages[own] = 0
