"""Householder reflections of hidden layers that lie side by side, shaped (rows, units, lanes).

Reflecting every row alike changes nothing that a linear network says or learns. It lets a
long stage run in 10 columns where it would need 16. Without this, the `sweep` benchmark takes a
fifth longer.
"""

import math
from typing import Any

from numba import njit

from yoked.models.kernels.simd import LANES, load, multiply, multiply_add, repeat, store, vectors_of


@njit(error_model="numpy")
def fold(weights: Any, rows: Any, mirrors: Any) -> None:
    """Turns the layer until the given rows fill as many columns, and keeps the mirrors used."""
    width = weights.shape[1]
    for done, row in enumerate(rows):
        mirror = mirrors[done]
        for lane in range(LANES):
            squares = 0.0
            for unit in range(done, width):
                squares += float(weights[row, unit, lane]) ** 2
            lead = float(weights[row, done, lane])
            length = math.copysign(math.sqrt(squares), lead)
            scale = 1 / math.sqrt(squares + lead * length) if squares else 0.0
            for unit in range(width):
                mirror[unit, lane] = weights[row, unit, lane] * scale if unit > done else 0
            mirror[done, lane] = (lead + length) * scale
        _reflect(weights, mirror)


@njit
def unfold(weights: Any, mirrors: Any) -> None:
    for index in range(len(mirrors) - 1, -1, -1):
        _reflect(weights, mirrors[index])


@njit
def copy_columns(source: Any, target: Any) -> None:
    """As many as the narrower has."""
    from_width, to_width = source.shape[1], target.shape[1]
    for row in range(len(source)):
        for unit in range(min(from_width, to_width)):
            value = load(vectors_of(source), row * from_width + unit)
            store(vectors_of(target), row * to_width + unit, value)


@njit
def _reflect(layer: Any, mirror: Any) -> None:
    """A mirror's length is √2, or 0 for no reflection."""
    weights, normal, width = vectors_of(layer), vectors_of(mirror), layer.shape[1]
    for first in range(0, len(layer) * width, width):
        along = repeat(0.0)
        for unit in range(width):
            along = multiply_add(load(weights, first + unit), load(normal, unit), along)
        back = multiply(along, repeat(-1.0))
        for unit in range(width):
            at = first + unit
            store(weights, at, multiply_add(back, load(normal, unit), load(weights, at)))
