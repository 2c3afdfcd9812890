"""Ranks many short rows at once, which is most of a searchlight's work.

NumPy sorts plain integers with vector instructions, many times faster than it finds their order.
So each value is packed into one integer with its column, and the columns are read back once sorted.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yoked.models.kernels.compiling import cached_kernel

Array = NDArray[np.float64]

_COLUMN_BITS = 22
_COLUMN_MASK = 2**_COLUMN_BITS - 1
_STEPS = 2.0**40
"""Values closer than one in this many are tied, which absorbs rounding errors."""


def unit_ranks(values: Array, columns: NDArray[np.intp]) -> tuple[Array, NDArray[np.bool_]]:
    """Each row's ranks over those columns, with a mean of 0 and a length of 1, and which rows have
    any. One that is constant or holds a NaN gets zeros. Values must lie between -1 and 1."""
    keys = np.empty((len(values), len(columns)), np.int64)
    defined = np.empty(len(values), np.bool_)
    _pack(values, columns.view(np.uintp), keys, defined)
    keys.sort(axis=1)
    ranks = np.empty(keys.shape)
    _unpack(keys, ranks, defined)
    return ranks, defined


@cached_kernel(error_model="numpy")
def _pack(values: Any, columns: Any, keys: Any, defined: Any) -> None:
    for row in range(len(values)):
        own, packed, gaps = values[row], keys[row], 0
        for at in range(len(columns)):
            value = own[columns[at]]
            gaps += value != value
            steps = np.int64(np.rint(value * _STEPS if value == value else 0.0))
            packed[at] = steps << _COLUMN_BITS | at
        defined[row] = gaps == 0


@cached_kernel(error_model="numpy")
def _unpack(keys: Any, ranks: Any, defined: Any) -> None:
    count = keys.shape[1]
    middle, untied_squares = (count - 1) / 2, (count**3 - count) / 12
    untied = (np.arange(count) - middle) / np.sqrt(untied_squares)
    for row in range(len(keys)):
        packed, own, ties = keys[row], ranks[row], 0
        for at in range(count - 1):
            ties += packed[at] >> _COLUMN_BITS == packed[at + 1] >> _COLUMN_BITS
        if ties == count - 1 or not defined[row]:
            own[:], defined[row] = 0, False
            continue
        for at in range(count):
            own[np.uintp(packed[at] & _COLUMN_MASK)] = untied[at]
        if ties:
            own *= np.sqrt(untied_squares / (untied_squares - _share_ties(packed, untied, own)))


@cached_kernel(error_model="numpy")
def _share_ties(packed: Any, untied: Any, ranks: Any) -> float:
    """Gives tied values their mean rank, and says how much that takes from the sum of squares."""
    first, lost = 0, 0.0
    for end in range(1, len(packed) + 1):
        if end < len(packed) and packed[end] >> _COLUMN_BITS == packed[first] >> _COLUMN_BITS:
            continue
        size = end - first
        if size > 1:
            lost += (size**3 - size) / 12
            for tied in range(first, end):
                ranks[packed[tied] & _COLUMN_MASK] = (untied[first] + untied[end - 1]) / 2
        first = end
    return lost
