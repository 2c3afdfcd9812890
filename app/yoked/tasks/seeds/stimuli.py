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
BANDS: tuple[Band, ...] = ("rising", "falling")
OUTCOMES: tuple[Outcome, ...] = ("grow", "die")
FEATURES = {"conceptual": ("water", "sun"), "spatial": ("x", "y")}
LOWEST, HIGHEST = 1, 100


def _lists(*sets: tuple[Configuration, ...]) -> list[tuple[Configuration, ...]]:
    """The two seeds' training and the test, from the sets A to E."""
    a, b, c, d, e = sets
    return [a + b + c, a + b + d, a + c + d + e]


# The paper's coordinates are not public, so these sets are ours. Each is its own mirror image
# under f1 → 101 − f1, which keeps it balanced, and equally hard, under both bands. Items near the
# centre and near the middles of the edges are what defeats a rule by quadrants.
CONCEPTUAL_TRAINING, SPATIAL_TRAINING, TEST = _lists(
    ((5, 19), (61, 75), (40, 75), (96, 19)),
    ((47, 61), (54, 61), (89, 89), (12, 89), (19, 54), (82, 54)),
    ((40, 47), (47, 54), (54, 54), (61, 47), (40, 12), (40, 89), (61, 12), (61, 89)),
    ((40, 54), (47, 47), (54, 47), (61, 54), (12, 40), (12, 61), (89, 40), (89, 61)),
    ((40, 26), (47, 40), (54, 40), (82, 96), (19, 47), (19, 96), (61, 26), (82, 47)),
)
FORMER_CONCEPTUAL, FORMER_SPATIAL, FORMER_TEST = _lists(
    ((18, 31), (83, 96), (18, 96), (83, 31)),
    ((44, 57), (57, 57), (57, 70), (18, 57), (44, 70), (83, 57)),
    ((5, 5), (31, 18), (70, 57), (96, 83), (5, 83), (31, 57), (70, 18), (96, 5)),
    ((5, 18), (31, 44), (70, 83), (96, 96), (5, 96), (31, 83), (70, 44), (96, 18)),
    ((18, 5), (44, 44), (57, 44), (83, 83), (5, 44), (18, 83), (83, 5), (96, 44)),
)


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


def most_right_by_quadrants(
    configurations: Sequence[Configuration], band: Band, half_width: int
) -> int:
    """With each feature split anywhere, and each of the four parts given its commoner outcome."""
    grows = np.array([outcome_of(point, band, half_width) == "grow" for point in configurations])
    across, up = (values > np.unique(values)[:, None] for values in np.transpose(configurations))
    quadrants = 2 * across[:, None] + up
    inside = quadrants[..., None, :] == np.arange(4)[:, None]
    commoner = np.maximum((inside & grows).sum(axis=-1), (inside & ~grows).sum(axis=-1))
    return int(commoner.sum(axis=-1).max())
