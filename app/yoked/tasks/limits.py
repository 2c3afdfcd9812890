"""The values that a measure can take. No axis and no interval in a figure passes them."""

from math import inf

Limits = tuple[float, float]
"""The least and the most."""

UNLIMITED: Limits = (-inf, inf)
SHARE: Limits = (0, 1)
SIGNED_SHARE: Limits = (-1, 1)
"""Of a correlation, or a difference between two shares."""
NOT_NEGATIVE: Limits = (0, inf)


def kept_within(value: float, limits: Limits) -> float:
    return min(max(value, limits[0]), limits[1])


def of_difference(limits: Limits) -> Limits:
    """For one such value minus another."""
    return limits[0] - limits[1], limits[1] - limits[0]
