"""The networks that are tried, and the scale from rich to lazy that they span.

They are the same whatever a study's twin settings, so that fits compare across studies.
"""

import numpy as np
from numpy.typing import NDArray

# Below this range networks behave alike; above it, SGD is unstable at the faster rates.
INIT_SCALES = np.geomspace(0.002, 0.32, 10)
LEARNING_RATES = np.geomspace(0.02, 0.32, 7)
SHAPE = (len(INIT_SCALES), len(LEARNING_RATES))

LAZINESS_EDGES = np.linspace(0, 1, len(INIT_SCALES) + 1)
"""Each initial scale stands for one equal stretch of the scale from rich (0) to lazy (1)."""


AXIS_TITLE = "Rich (0) to lazy (1)"


def mean_laziness(shares: NDArray[np.float64]) -> float:
    """`shares` holds the probability of each initial scale."""
    return float(shares @ (LAZINESS_EDGES[:-1] + LAZINESS_EDGES[1:]) / 2)


def laziness_interval(shares: NDArray[np.float64]) -> tuple[float, float]:
    """The central 95%."""
    low, high = np.interp(
        [0.025, 0.975], np.cumulative_sum(shares, include_initial=True), LAZINESS_EDGES
    )
    return float(low), float(high)
