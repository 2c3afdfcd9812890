"""The angle that two outputs point to.

A sweep reads some 1,700 angles from each network, and NumPy's `arctan2` would take a third as long
as the training. This loop compiles to vector instructions, and agrees with it to 1e-9.
"""

import math
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from yoked.models.kernels.compiling import cached_kernel

_SERIES = tuple((-1) ** k / (2 * k + 1) for k in reversed(range(10)))
_TAN_EIGHTH = math.tan(math.pi / 8)


def directions(outputs: NDArray[np.float32]) -> NDArray[np.float64]:
    """In [−π, π], for outputs whose last axis holds a cosine and a sine."""
    angles: NDArray[np.float64] = _directions(np.ascontiguousarray(outputs).ravel())
    return angles.reshape(outputs.shape[:-1])


@cached_kernel(error_model="numpy")
def _directions(pairs: Any) -> Any:
    angles = np.empty(len(pairs) // 2)
    for at in range(len(angles)):
        x, y = pairs[np.uintp(2 * at)], pairs[np.uintp(2 * at + 1)]
        angles[at] = _angle(np.float64(x), np.float64(y))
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
