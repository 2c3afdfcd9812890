"""The rule that decides a seed's fate, and the configurations that are shown."""

from collections.abc import Sequence
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

Domain = Literal["conceptual", "spatial"]
Outcome = Literal["grow", "die"]
Band = Literal["rising", "falling"]
Configuration = tuple[int, int]
Features = TypeVar("Features", int, NDArray[np.int64])

CONDITIONS = ("same", "different")
DOMAINS: tuple[Domain, ...] = ("conceptual", "spatial")
OUTCOMES: tuple[Outcome, ...] = ("grow", "die")
FEATURES = {"conceptual": ("water", "sun"), "spatial": ("x", "y")}
LOWEST, HIGHEST = 1, 100

# The paper's coordinates are not public, so these sets are ours. Each is its own mirror image
# under f1 → 101 − f1, which keeps it balanced, and equally hard, under both bands.
_A = ((18, 31), (83, 96), (18, 96), (83, 31))
_B = ((44, 57), (57, 57), (57, 70), (18, 57), (44, 70), (83, 57))
_C = ((5, 5), (31, 18), (70, 57), (96, 83), (5, 83), (31, 57), (70, 18), (96, 5))
_D = ((5, 18), (31, 44), (70, 83), (96, 96), (5, 96), (31, 83), (70, 44), (96, 18))
_E = ((18, 5), (44, 44), (57, 44), (83, 83), (5, 44), (18, 83), (83, 5), (96, 44))
CONCEPTUAL_TRAINING = _A + _B + _C
SPATIAL_TRAINING = _A + _B + _D
TEST = _A + _C + _D + _E


def band_of(condition: str, domain: str) -> Band:
    return "falling" if (condition, domain) == ("different", "spatial") else "rising"


def axis_position(f1: Features, f2: Features, band: Band) -> Features:
    """Where a configuration lies on the one axis that matters. The band is centred on 0."""
    return f1 - f2 if band == "rising" else f1 + f2 - (LOWEST + HIGHEST)


def outcome_of(configuration: Configuration, band: Band, half_width: int) -> Outcome:
    return "grow" if abs(axis_position(*configuration, band)) <= half_width else "die"


def boundary_distance(configuration: Configuration, band: Band, half_width: int) -> float:
    """Along the axis that matters. The boundary runs between the last grow and the first die."""
    return abs(abs(axis_position(*configuration, band)) - half_width - 0.5)


def split_by_outcome(
    configurations: Sequence[Configuration], band: Band, half_width: int
) -> list[list[Configuration]]:
    """Those that grow, then those that die."""
    return [
        [point for point in configurations if outcome_of(point, band, half_width) == outcome]
        for outcome in OUTCOMES
    ]
