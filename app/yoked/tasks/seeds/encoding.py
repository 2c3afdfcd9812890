"""How a trial reaches a twin's six inputs."""

from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from yoked.tasks.columns import Schema
from yoked.tasks.seeds.stimuli import HIGHEST, LOWEST

INPUTS = 6
_CENTRE, _HALF_RANGE = (HIGHEST + LOWEST) / 2, (HIGHEST - LOWEST) / 2


class Encoding(Schema):
    """The defaults are the live twin's, which are tuned for learning in one pass."""

    checkpoints: int = Field(
        default=8,
        ge=1,
        le=40,
        description="How many times in training representational similarity is measured.",
    )
    input_scale: float = Field(
        default=2.0, gt=0, le=100, description="The input for a feature at its highest value."
    )
    context_off: float = Field(
        default=0.0, ge=-100, le=100, description="The context input of the seed that is not shown."
    )
    context_on: float = Field(
        default=1.0, ge=-100, le=100, description="The context input of the seed that is shown."
    )
    similarity: float = Field(
        default=0.7,
        ge=0,
        le=1,
        title="Similarity c",
        description="The cosine between the inputs for water and x, and for sun and y.",
    )


def mix(latents: NDArray[np.float64], similarity: float) -> NDArray[np.float32]:
    """M × latents, where M leans x towards water and y towards sun (the paper's equation 2).

    It is done by element: a matrix product may round differently as the number of rows changes.
    """
    inputs = latents.copy(order="K")
    inputs[..., 0:2] += similarity * latents[..., 2:4]
    inputs[..., 2:4] *= sqrt(1 - similarity**2)
    return inputs.astype(np.float32, order="C")


def encode(
    encoding: Encoding, features: NDArray[Any], spatial: NDArray[np.bool_]
) -> NDArray[np.float32]:
    """The inputs for rows of water, sun, x and y, shown with the spatial seed or the other."""
    # Laid out input by input, since NumPy is slow along a short last axis.
    latents = np.empty((INPUTS, *spatial.shape[::-1])).T
    latents[..., :4] = (features - _CENTRE) * (encoding.input_scale / _HALF_RANGE)
    latents[..., 4] = np.where(spatial, encoding.context_off, encoding.context_on)
    latents[..., 5] = np.where(spatial, encoding.context_on, encoding.context_off)
    return mix(latents, encoding.similarity)
