"""A feed-forward network trained by Adam on squared error, and three that extend it.

A network's weights are one float32 matrix, with a column for each hidden unit. Each hidden layer
has a row for each of its inputs and then a row of biases. A row for each output unit follows, and
then the output units' biases, one after another.

The output units are sigmoid for a choice, and linear otherwise. Two options share one unit, which
gives the worth of the second.
"""

from collections.abc import Iterator, Mapping
from math import sqrt
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

import numpy as np
from numpy.typing import NDArray

from yoked.lessons import Floats, Layout, Lessons, Mask, Probes
from yoked.models.contract import PerMember, Range
from yoked.models.population import Population, Starts, Taught, keep_recorded

if TYPE_CHECKING:
    import torch

Weights = NDArray[np.float32]

_ACTIVATIONS = ("relu", "tanh", "linear")


class Mlp(Population):
    """A network with hidden layers and biases, trained by Adam from Glorot-uniform weights."""

    def __init__(
        self,
        layout: Layout,
        starts: Starts,
        architecture: Annotated[
            Literal["relu", "tanh", "linear"], "The hidden units' activation function."
        ] = "relu",
        hidden_layers: Annotated[int, Range(1, 3, "The number of hidden layers.")] = 1,
        width: Annotated[int, Range(2, 1000, "The units in each hidden layer.")] = 100,
        learning_rate: Annotated[
            PerMember, Range(0, 10, "Adam's step size.", log=True, fit=(0.001, 0.05))
        ] = 0.01,
        init_scale: Annotated[
            PerMember, Range(0, 100, "Multiplies the first weights.", log=True, fit=(0.1, 3))
        ] = 1.0,
    ) -> None:
        self._layout, self._architecture, self._width = layout, architecture, width
        self._fans = [layout.inputs] + [width] * (hidden_layers - 1)
        self._paired = layout.kind == "choice" and layout.size == 2
        self._units = layout.questions * (1 if self._paired else layout.size)
        self._readout = sum(self._fans) + hidden_layers
        members, used = len(starts), (self._readout + self._units) * width + self._units
        self.weights = np.zeros((members, -(-used // width), width), np.float32)
        for weights, seed, scale in zip(self.weights, starts.entropy, init_scale, strict=True):
            random = np.random.default_rng(seed)
            for matrix, _ in self._layers(weights):
                fill_glorot(matrix, random, scale)
        self._rates = np.asarray(learning_rate, np.float64)
        self._moments = np.zeros((members, 2, used), np.float32)
        self._counts = np.zeros((members, 3), np.int64)
        # What the extensions add. With these values the kernel passes them over.
        self._interval, self._protected = 0, np.zeros((members, 3, 0), np.float32)
        self._memory = self._room_for(0)
        self._carried = np.zeros((members, 2, 1), np.float32)
        self._protections = self._gatings = self._carry_overs = np.zeros(members, np.float32)
        self._rehearsals, self._entropy = np.zeros(members), np.zeros(members, np.int64)

    @staticmethod
    def step_seconds(layout: Layout, point: Mapping[str, Any]) -> float:
        width, layers = point["width"], point["hidden_layers"]
        weights = width * (layout.inputs + layout.outputs + 1 + (layers - 1) * width)
        return float((1e-7 + 7e-10 * weights) * (1 + point.get("rehearsals", 0)))

    def teach(self, lessons: Lessons, recorded: Mask) -> Taught:
        from yoked.models.kernels.mlp import learn_in_order

        targets = _worth_of_second(lessons.targets) if self._paired else lessons.targets
        outputs = np.empty((len(self.weights), *recorded.shape, targets.shape[1]), np.float32)
        choice, features = self._layout.kind == "choice", self._layout.features
        # Numba compiles anew for each type and layout of array, so they are always made the same.
        columns = (lessons.inputs, lessons.context, lessons.question, targets)
        learn_in_order(
            (*self._form, self._readout, choice, features, self._interval),
            self._state,
            (self._rates, *self._extras, self._entropy),
            tuple(np.array(each, order="C") for each in columns),
            outputs,
        )
        if not self._paired:
            return keep_recorded(outputs, lessons, recorded)
        both = outputs.astype(np.float64).repeat(2, axis=-1)
        both[..., 0] = 1 - both[..., 1]
        return keep_recorded(both, lessons, recorded)

    def hidden(self, probes: Probes) -> Floats:
        from yoked.models.kernels.mlp import mean_activity

        return mean_activity(self.weights, *self._form, np.array(probes.inputs, order="C"))

    def as_module(self) -> "torch.nn.Module":
        from torch import nn

        from yoked.models.modules import ACTIVATIONS, linear_layer

        modules: list[nn.Module] = []
        for matrix, biases in self._layers(self.weights[0]):
            modules += [linear_layer(matrix.T, biases), ACTIVATIONS[self._architecture]()]
        last = nn.Sigmoid() if self._layout.kind == "choice" else nn.Identity()
        return nn.Sequential(*modules[:-1], last)

    def diverged(self) -> Mask:
        return np.asarray(~np.isfinite(self.weights).all(axis=(1, 2)))

    def stored_bytes(self) -> int:
        return sum(array.nbytes for array in self._state)

    @property
    def _form(self) -> tuple[int, int]:
        return len(self._fans), _ACTIVATIONS.index(self._architecture)

    @property
    def _state(self) -> tuple[NDArray[Any], ...]:
        extensions = (self._protected, self._memory, self._carried)
        return self.weights, self._moments, self._counts, *extensions

    @property
    def _extras(self) -> tuple[NDArray[Any], ...]:
        return self._protections, self._rehearsals, self._gatings, self._carry_overs

    def _room_for(self, lessons: int) -> Weights:
        columns = self._layout.inputs + self._units // self._layout.questions + 1
        return np.zeros((len(self.weights), lessons + 1, columns), np.float32)

    def _layers(self, weights: Weights) -> Iterator[tuple[Weights, Weights]]:
        """Views of each layer's weights, shaped (in, out), and biases."""
        row = 0
        for fan_in in self._fans:
            yield weights[row : row + fan_in], weights[row + fan_in]
            row += fan_in + 1
        end = row + self._units
        yield weights[row:end].T, weights[end:].ravel()[: self._units]


def fill_glorot(matrix: Weights, random: np.random.Generator, scale: float = 1.0) -> None:
    limit = scale * sqrt(6 / sum(matrix.shape))
    matrix[:] = random.uniform(-limit, limit, matrix.shape)


def _worth_of_second(targets: Weights) -> Weights:
    first, second = 1 - targets[:, 0], targets[:, 1]
    return np.asarray((np.fmin(first, second) + np.fmax(first, second)) / 2)[:, None]


class Ewc(Mlp):
    """The mlp network with elastic weight consolidation: each weight is held where it was, as
    firmly as it has mattered. It is told of no change of task, so it consolidates as it goes."""

    def __init__(
        self,
        protection: Annotated[
            PerMember,
            Range(0, 1e6, "Multiplies the penalty for moving a weight.", fit=(0.01, 100)),
        ] = 1.0,
        interval: Annotated[
            int, Range(1, 10_000, "Lessons with feedback from one consolidation to the next.")
        ] = 100,
        **network: Any,
    ) -> None:
        super().__init__(**network)
        self._protections, self._interval = protection.astype(np.float32), interval
        self._protected = np.zeros((len(protection), 3, self._moments.shape[2]), np.float32)


class Rehearsal(Mlp):
    """The mlp network, which after each feedback also relearns earlier trials, picked at random."""

    def __init__(
        self,
        rehearsals: Annotated[
            PerMember,
            Range(0, 100, "Earlier trials relearnt after each new one, on average.", fit=(0, 3)),
        ] = 1.0,
        memory: Annotated[int, Range(1, 10_000, "How many of the latest trials are kept.")] = 500,
        **network: Any,
    ) -> None:
        super().__init__(**network)
        self._rehearsals, self._memory = np.asarray(rehearsals, np.float64), self._room_for(memory)
        self._entropy = network["starts"].draw(lambda random: random.spawn(1)[0].integers(2**62))


class Gated(Mlp):
    """The mlp network, with hidden units that each belong to one context and are damped in the
    others. Its sense of the context lags behind. With one context it is the plain network."""

    def __init__(
        self,
        gating: Annotated[
            PerMember, Range(0, 1, "How far a unit is damped outside its own context.")
        ] = 1.0,
        carry_over: Annotated[
            PerMember,
            Range(0, 1, "The share of the context signal kept from the last trial.", fit=(0, 0.9)),
        ] = 0.3,
        **network: Any,
    ) -> None:
        super().__init__(**network)
        self._gatings, self._carry_overs = gating.astype(np.float32), carry_over.astype(np.float32)
        self._carried = np.zeros((len(gating), 2, self._layout.contexts), np.float32)

    def hidden(self, probes: Probes) -> Floats:
        """Once each probe's context has long been in force."""
        gates = self._gates(np.eye(self._layout.contexts)[probes.context])
        return np.asarray(super().hidden(probes) * gates)

    def as_module(self) -> "torch.nn.Module":
        from yoked.models.modules import GatedModule

        network: Any = super().as_module()
        features, contexts = self._layout.features, self._layout.contexts
        if contexts == 1:
            return cast("torch.nn.Module", network)
        lag = self._carry_overs[0] if self._counts[0, 2] else 0
        signal, shown = lag * self._carried[0]
        gates = self._gates(signal + (1 - lag) * np.eye(contexts))[0]
        fresh = np.repeat([1, 1 - lag], [features, contexts])
        return GatedModule(network, gates, fresh, np.pad(shown, (features, 0)))

    def _gates(self, signals: Floats) -> Floats:
        """For each member, row of context signals and unit."""
        own = signals[:, np.arange(self._width) % self._layout.contexts]
        return np.asarray(1 - self._gatings[:, None, None] * (1 - own), np.float32)
