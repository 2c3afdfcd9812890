"""A feed-forward classifier with one sigmoid output, trained by Adam on squared error.

A network's weights are one float32 matrix, with a column for each hidden unit. Each hidden layer
has a row for each of its inputs and then a row of biases. The last two rows hold the output's
weights and, in the first column, its bias.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import sqrt
from typing import TYPE_CHECKING, Literal

import numpy as np

from yoked.networks import classifier_kernels as kernels
from yoked.networks.classifier_kernels import Floats, Indices

if TYPE_CHECKING:
    import torch

_ACTIVATIONS = {"relu": kernels.RELU, "tanh": kernels.TANH, "linear": kernels.LINEAR}


@dataclass(frozen=True, kw_only=True)
class Lesson:
    """What one network starts from, and the examples that it meets, in order."""

    weights: Floats
    inputs: Floats
    targets: Floats
    """0 or 1; NaN for an example that is answered but not learnt from."""


@dataclass(frozen=True)
class Training:
    outputs: Floats
    """Shaped (passes, examples): each answer as it was before learning from it."""
    snapshots: Floats
    """The weights at even intervals, from before the first example to after the last."""

    @property
    def weights(self) -> Floats:
        final: Floats = self.snapshots[-1]
        return final


@dataclass(frozen=True, kw_only=True)
class Classifier:
    """An architecture. The weights are passed around separately."""

    inputs: int
    width: int
    layers: int = 1
    activation: Literal["relu", "tanh", "linear"] = "relu"

    def glorot_weights(self, random: np.random.Generator, scale: float = 1.0) -> Floats:
        """Uniform weights and zero biases."""
        rows = self.inputs + 1 + (self.layers - 1) * (self.width + 1) + 2
        weights = np.zeros((rows, self.width), np.float32)
        for matrix, _ in self._layers(weights):
            limit = scale * sqrt(6 / sum(matrix.shape))
            matrix[:] = random.uniform(-limit, limit, matrix.shape)
        return weights

    def train_cohort(
        self, lessons: Sequence[Lesson], *, passes: int, learning_rate: float, intervals: int = 1
    ) -> list[Training]:
        """One example a step, for all the networks in one compiled call."""
        if not lessons:
            return []
        cohort = np.stack([lesson.weights for lesson in lessons])
        starts = np.cumsum([0, *(len(lesson.targets) for lesson in lessons)])
        outputs = np.empty((passes, starts[-1]), np.float32)
        snapshots = np.empty((len(cohort), intervals + 1, *cohort.shape[1:]), np.float32)
        kernels.learn_in_order(
            cohort,
            *self._form,
            np.ascontiguousarray(np.concatenate([lesson.inputs for lesson in lessons])),
            np.concatenate([lesson.targets for lesson in lessons]),
            starts,
            float(learning_rate),
            outputs,
            snapshots,
        )
        return [
            Training(outputs[:, starts[k] : starts[k + 1]], snapshots[k])
            for k in range(len(lessons))
        ]

    def outputs(self, weights: Floats, inputs: Floats) -> Floats:
        return self._respond(weights, inputs, groups=1)[0]

    def mean_activity(self, weights: Floats, groups: Floats) -> Floats:
        """The last hidden layer's mean over each group of inputs: (groups, examples, inputs)."""
        return self._respond(weights, groups.reshape(-1, self.inputs), groups=len(groups))[1]

    def as_module(self, weights: Floats) -> "torch.nn.Sequential":
        import torch
        from torch import nn

        between = {"relu": nn.ReLU, "tanh": nn.Tanh, "linear": nn.Identity}[self.activation]
        modules: list[nn.Module] = []
        for matrix, biases in self._layers(weights):
            layer = nn.Linear(*matrix.shape)
            layer.load_state_dict({"weight": torch.tensor(matrix.T), "bias": torch.tensor(biases)})
            modules += [layer, between()]
        return nn.Sequential(*modules[:-1], nn.Sigmoid())

    @property
    def _form(self) -> tuple[int, int]:
        return self.layers, _ACTIVATIONS[self.activation]

    def _layers(self, weights: Floats) -> Iterator[tuple[Floats, Floats]]:
        """Views of each layer's weights, shaped (in, out), and biases."""
        row = 0
        for fan_in in [self.inputs] + [self.width] * (self.layers - 1):
            yield weights[row : row + fan_in], weights[row + fan_in]
            row += fan_in + 1
        yield weights[row, :, None], weights[row + 1, :1]

    def _respond(self, weights: Floats, inputs: Floats, groups: int) -> tuple[Floats, Floats]:
        outputs = np.empty(len(inputs), np.float32)
        means = np.zeros((groups, self.width), np.float32)
        kernels.respond(weights, *self._form, np.ascontiguousarray(inputs), outputs, means)
        return outputs, means


class BatchLearner:
    """One network that learns from mini-batches, and keeps Adam's state between epochs."""

    def __init__(self, classifier: Classifier, lesson: Lesson, learning_rate: float) -> None:
        self.weights = lesson.weights.copy()
        self._classifier = classifier
        self._lesson = lesson
        self._learning_rate = learning_rate
        self._moments = np.zeros((2, self.weights.size), np.float32)
        self._steps = 0

    def learn(self, batches: Indices, hidden_noise: Floats) -> None:
        """Each row of `batches` lists one step's examples; the noise has one more axis, units."""
        kernels.learn_in_batches(
            self.weights,
            *self._classifier._form,
            self._lesson.inputs,
            self._lesson.targets,
            batches,
            hidden_noise,
            self._learning_rate,
            self._moments,
            self._steps,
        )
        self._steps += len(batches)
