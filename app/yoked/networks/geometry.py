"""The shape of a hidden layer's activity, given as a row for each stimulus."""

import math

import numpy as np
from numpy.typing import NDArray

Activity = NDArray[np.floating]


def _decompose(activity: Activity) -> tuple[Activity, Activity, Activity]:
    centred = activity - activity.mean(axis=0, dtype=np.float64)
    return np.linalg.svd(centred, full_matrices=False)


def dimensions(activity: Activity, *, share: float = 0.99) -> int:
    """How many principal components it takes to hold `share` of the variance."""
    held = np.cumsum(_decompose(activity)[1] ** 2)
    return int(np.searchsorted(held, share * held[-1])) + 1 if held[-1] > 0 else 0


def top_plane(activity: Activity) -> Activity:
    """Each stimulus on the top two principal components."""
    scores, sizes, _ = _decompose(activity)
    plane = scores[:, :2] * sizes[:2]
    # A component's sign is arbitrary. Fixing it keeps a figure from flipping between redraws.
    return plane * np.where(plane[0] < 0, -1.0, 1.0)


def principal_angle_deg(first: Activity, second: Activity) -> float:
    """The smallest angle between the planes of two sets' top two components."""
    overlap = _decompose(first)[2][:2] @ _decompose(second)[2][:2].T
    return math.degrees(math.acos(min(float(np.linalg.norm(overlap, ord=2)), 1.0)))
