"""How a trial reaches a network's six inputs."""

from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yoked.tasks.seeds.stimuli import HIGHEST, LOWEST
from yoked.tasks.seeds.twin_settings import NetworkSettings

INPUTS = 6
_CENTRE, _HALF_RANGE = (HIGHEST + LOWEST) / 2, (HIGHEST - LOWEST) / 2


def mix(latents: NDArray[np.float64], similarity: float) -> NDArray[np.float32]:
    """M × latents, where M leans x towards water and y towards sun (the paper's equation 2).

    It is done by element: a matrix product may round differently as the number of rows changes.
    """
    inputs = latents.copy()
    inputs[..., 0:2] += similarity * latents[..., 2:4]
    inputs[..., 2:4] *= sqrt(1 - similarity**2)
    return inputs.astype(np.float32)


def encode(
    network: NetworkSettings, features: NDArray[Any], spatial: NDArray[np.bool_]
) -> NDArray[np.float32]:
    """The inputs for rows of water, sun, x and y, shown with the spatial seed or the other."""
    latents = np.empty((*spatial.shape, INPUTS))
    latents[..., :4] = (features - _CENTRE) * (network.input_scale / _HALF_RANGE)
    latents[..., 4] = np.where(spatial, network.context_off, network.context_on)
    latents[..., 5] = np.where(spatial, network.context_on, network.context_off)
    return mix(latents, network.feature_similarity)
