"""What the two-layer engines are given, and what they give back.

A network has one-hot inputs, a hidden layer, no biases, and outputs in pairs called heads. Its
weights are one matrix with a column for each hidden unit: first a row for each input, then a row
for each output. A step of SGD on ½(e₁² + e₂²) changes one input's row and one head's two rows.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Weights = NDArray[np.float32]

_DIVERGED_WEIGHT = 1e6


@dataclass(frozen=True)
class Lessons:
    """Trials, in order."""

    inputs: NDArray[np.int64]
    heads: NDArray[np.int64]
    targets: NDArray[np.float32]
    """A pair for each trial; NaN where the network is asked but not taught."""
    input_count: int

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, trials: slice | NDArray[np.int64]) -> "Lessons":
        return Lessons(
            self.inputs[trials], self.heads[trials], self.targets[trials], self.input_count
        )


@dataclass(frozen=True)
class Stage:
    """Lessons that are gone through one or more times."""

    lessons: Lessons
    recorded: NDArray[np.bool_]
    """A row for each pass and a column for each trial: whether to keep that step's outputs."""


@dataclass(frozen=True)
class Trace:
    """What a stage left behind. For many networks, each array has a first axis over them."""

    outputs: NDArray[np.float32]
    """For each recorded step, every output before the step's update."""
    loss: NDArray[np.float32]
    """For each pass, the mean over the steps that taught."""
    weights: Weights

    @property
    def diverged(self) -> NDArray[np.bool_]:
        return np.asarray(~(abs(self.weights).max(axis=(-2, -1)) < _DIVERGED_WEIGHT))


def draw_start(random: np.random.Generator, *, inputs: int, outputs: int, width: int) -> Weights:
    """Standard normal weights, to be scaled."""
    return random.standard_normal((inputs + outputs, width), dtype=np.float32)


def scale_start(
    starts: Weights, *, inputs: int, input_scale: ArrayLike, output_scale: float
) -> Weights:
    """`input_scale` is one number, or one for each network."""
    is_input = np.arange(starts.shape[-2])[:, None] < inputs
    scales = np.where(is_input, np.asarray(input_scale)[..., None, None], output_scale)
    return starts * scales.astype(np.float32)
