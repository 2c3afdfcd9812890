"""The angle that a head's two outputs point to.

A sweep reads some 1,700 angles from each network, and NumPy's `arctan2` would take a third as long
as the training. This loop compiles to vector instructions, and agrees with it to 1e-9.
"""

import math
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from yoked.networks.compiling import cached_kernel

_SERIES = tuple((-1) ** k / (2 * k + 1) for k in reversed(range(10)))
_TAN_EIGHTH = math.tan(math.pi / 8)


def directions(outputs: NDArray[np.float32], heads: NDArray[np.int64]) -> NDArray[np.float64]:
    """In [−π, π], for outputs shaped (..., steps, outputs) and the head asked at each step."""
    networks = math.prod(outputs.shape[:-2])
    flat = np.ascontiguousarray(outputs).reshape(networks, outputs.shape[-2] * outputs.shape[-1])
    places = (np.arange(outputs.shape[-2]) * outputs.shape[-1] + 2 * heads).astype(np.uintp)
    angles: NDArray[np.float64] = _directions(flat, places)
    return angles.reshape(outputs.shape[:-1])


@cached_kernel(error_model="numpy")
def _directions(outputs: Any, places: Any) -> Any:
    angles = np.empty((len(outputs), len(places)))
    xs, ys = np.empty(len(places)), np.empty(len(places))
    for network in range(len(outputs)):
        own, row = outputs[network], angles[network]
        for step in range(len(places)):
            xs[step], ys[step] = own[places[step]], own[places[step] + np.uintp(1)]
        for step in range(len(places)):
            row[step] = _angle(xs[step], ys[step])
    return angles


@njit(inline="always", error_model="numpy")
def _angle(x: float, y: float) -> float:
    """Folded into a sixteenth of the circle, where the Taylor series is short."""
    steep = abs(y) > abs(x)
    small, large = (abs(x), abs(y)) if steep else (abs(y), abs(x))
    wide = small > _TAN_EIGHTH * large
    rise, run = (small - large, small + large) if wide else (small, large)
    tangent, series = rise / (run + 1e-300), 0.0
    for term in range(len(_SERIES)):
        series = series * (tangent * tangent) + _SERIES[term]
    angle = tangent * series + (math.pi / 4 if wide else 0.0)
    angle = math.pi / 2 - angle if steep else angle
    return math.copysign(math.pi - angle if x < 0 else angle, y)
