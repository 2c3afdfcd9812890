"""The shape of a hidden layer's activity, given as a row for each stimulus.

Axes before the last two run over networks. Components come from the stimuli's inner products,
which takes a third of the time of a singular value decomposition.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

Activity = NDArray[np.floating]

_ROUNDING_SHARE = 1e-12


@cache
def _centring(stimuli: int) -> Activity:
    return np.eye(stimuli) - 1 / stimuli


def _centred(activity: Activity) -> Activity:
    return np.asarray(_centring(activity.shape[-2]) @ activity.astype(np.float64))


def _top_components(centred: Activity) -> tuple[Activity, Activity]:
    """Two unit columns of scores, and their sums of squares; zero for an absent component."""
    squares, scores = np.linalg.eigh(centred @ centred.mT)
    top = squares[..., None, :-3:-1]
    return scores[..., :-3:-1], np.where(top > _ROUNDING_SHARE * top[..., :1], top, 0)


def dimensions(activity: Activity, *, share: float = 0.99) -> NDArray[np.int64]:
    """How many principal components it takes to hold `share` of the variance."""
    centred = _centred(activity)
    held = np.cumsum(np.linalg.eigvalsh(centred @ centred.mT)[..., ::-1], axis=-1)
    return np.asarray((held < share * held[..., -1:]).sum(axis=-1) + (held[..., -1] > 0))


def top_plane(activity: Activity) -> Activity:
    """Each stimulus on the top two principal components."""
    scores, squares = _top_components(_centred(activity))
    plane = scores * np.sqrt(squares)
    # A component's sign is arbitrary. Fixing it keeps a figure from flipping between redraws.
    return plane * np.where(plane[..., :1, :] < 0, -1.0, 1.0)


def principal_angle_deg(first: Activity, second: Activity) -> NDArray[np.float64]:
    """The smallest angle between the planes of two sets' top two components."""
    overlap = _top_axes(first) @ _top_axes(second).mT
    (a, b), (c, d) = np.moveaxis(overlap, (-2, -1), (0, 1))
    largest_singular_value = (np.hypot(a + d, b - c) + np.hypot(a - d, b + c)) / 2
    return np.asarray(np.degrees(np.arccos(np.minimum(largest_singular_value, 1))))


def _top_axes(activity: Activity) -> Activity:
    centred = _centred(activity)
    scores, squares = _top_components(centred)
    return (scores / np.sqrt(np.where(squares > 0, squares, np.inf))).mT @ centred
