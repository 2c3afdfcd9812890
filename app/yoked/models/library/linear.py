"""A network with one hidden layer and no biases, trained by SGD on half the squared error.

Its weights are one matrix, with a row for each input and then for each output, and a column for
each hidden unit.

A small linear network with one-hot inputs is trained in sixteen dimensions, whatever its width.
This is exact. A step of SGD adds multiples of some rows to others, so the rows never leave the
space that they span at the start, and sixteen rows span at most sixteen dimensions. With more
inputs the same is done for each long stage, in sixteen or 32 dimensions for the rows that it
touches.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray

from yoked.lessons import Floats, Layout, Lessons, Mask, Probes
from yoked.models.contract import PerMember, Range
from yoked.models.population import Population, Starts, Taught

if TYPE_CHECKING:
    import torch

Weights = NDArray[np.float32]

_NARROW_WIDTH = 16
_LOWER = np.tri(_NARROW_WIDTH, dtype=np.float32)
_VECTOR = 8
_PASSES_WORTH_TURNING = 10
_DIVERGED_WEIGHT = 1e6


class Linear(Population):
    """Two layers of weights without biases, trained by SGD. Small first weights make it share
    what it learns between stimuli (rich), and large ones make it learn each apart (lazy)."""

    def __init__(
        self,
        layout: Layout,
        starts: Starts,
        architecture: Annotated[
            Literal["linear", "relu"], "What the hidden units do with their input."
        ] = "linear",
        width: Annotated[int, Range(2, 1000, "The number of hidden units.")] = 50,
        learning_rate: Annotated[
            PerMember, Range(0, 1, "The step size.", log=True, fit=(0.02, 0.32))
        ] = 0.1,
        init_scale: Annotated[
            PerMember,
            Range(0, 10, "The SD of the first input weights.", log=True, fit=(0.002, 0.32)),
        ] = 0.07,
        output_init_scale: Annotated[
            PerMember, Range(0, 10, "The SD of the first output weights.", log=True, fit=False)
        ] = 0.001,
    ) -> None:
        self._layout, self._starts, self._width = layout, starts, width
        self._relu, self._rates = architecture == "relu", learning_rate
        self._reducible, self._narrow = (
            _is_reducible(layout, architecture),
            _is_narrow(layout, architecture),
        )
        scales = np.array([init_scale, output_init_scale], np.float32).T[..., None]
        self._scales = scales.repeat((layout.inputs, layout.outputs), axis=1)
        if not self._narrow:
            self.weights = _padded(self._first_weights(), -(-width // _VECTOR) * _VECTOR)
        elif len(starts) == 1:
            self.weights = _narrowed(self._first_weights())
        else:
            # Rows may be scaled before or after, and most members share their draw.
            self.weights = starts.draw(lambda random: _narrowed(self._draw(random))) * self._scales

    @staticmethod
    def step_seconds(layout: Layout, point: Mapping[str, Any]) -> float:
        if _is_narrow(layout, point["architecture"]):
            return 4e-9
        touched = layout.size + (2 if layout.one_hot else layout.inputs)
        return float(2e-8 + 2e-10 * touched * point["width"])

    def teach(self, lessons: Lessons, recorded: Mask) -> Taught:
        # Numba compiles anew for each type and layout of array, so they are always made the same.
        question, targets = np.array(lessons.question), np.array(lessons.targets, order="C")
        recorded = np.array(recorded, order="C")
        if self._narrow:
            stage = (
                lessons.inputs.argmax(axis=1),
                question,
                targets,
                self._layout.inputs,
                recorded,
            )
            outputs, loss, self.weights = self._teach_narrow(self.weights, stage)
            return outputs, loss
        if self._reducible and len(recorded) >= _PASSES_WORTH_TURNING:
            shown, places = np.unique(lessons.inputs.argmax(axis=1), return_inverse=True)
            rows = [*shown, *range(self._layout.inputs, self.weights.shape[1])]
            if len(rows) <= 2 * _NARROW_WIDTH:
                bases, turned = np.linalg.qr(self.weights[:, rows].mT)
                stage = (places, question, targets, len(shown), recorded)
                width = _NARROW_WIDTH if len(rows) <= _NARROW_WIDTH else 2 * _NARROW_WIDTH
                outputs, loss, turned = self._teach_narrow(_padded(turned.mT, width), stage)
                with np.errstate(all="ignore"):
                    self.weights[:, rows] = turned[..., : bases.shape[-1]] @ bases.mT
                return outputs, loss
        from yoked.models.kernels.two_layer import run

        arrays = (np.array(lessons.inputs, order="C"), question, targets, recorded)
        room = np.empty((2, self.weights.shape[2]), np.float32)
        return run(self.weights, self._rates.astype(np.float32), self._relu, arrays, room)

    def _teach_narrow(self, weights: Weights, stage: tuple[Any, ...]) -> tuple[Any, Any, Weights]:
        from yoked.models.kernels.linear import loops

        run_alone, run_side_by_side = loops(weights.shape[2])
        if len(weights) > 1:
            outputs, loss, ends = run_side_by_side(weights, self._rates.astype(np.float32), stage)
            return outputs, loss, ends
        outputs, loss, ends = run_alone(weights[0], float(self._rates[0]), stage)
        return outputs[None], loss[None], ends[None]

    def hidden(self, probes: Probes) -> Floats:
        weights = self.weights if probes.any_basis else self._at_full_width()
        examples = probes.inputs.reshape(-1, self._layout.inputs)
        with np.errstate(all="ignore"):
            activity = examples @ weights[:, : self._layout.inputs]
            activity = np.maximum(activity, 0) if self._relu else activity
            by_probe = activity.reshape(len(weights), *probes.inputs.shape[:2], -1)
            return np.asarray(by_probe.mean(axis=2))

    def as_module(self) -> "torch.nn.Module":
        from torch import nn

        from yoked.models.modules import linear_layer

        into, out = np.split(self._at_full_width()[0], [self._layout.inputs])
        between = nn.ReLU() if self._relu else nn.Identity()
        return nn.Sequential(linear_layer(into.T), between, linear_layer(out))

    def diverged(self) -> Mask:
        return np.asarray(~(abs(self.weights).max(axis=(1, 2)) < _DIVERGED_WEIGHT))

    def stored_bytes(self) -> int:
        return self.weights.nbytes

    def _draw(self, random: np.random.Generator) -> Weights:
        return random.standard_normal((self._scales.shape[1], self._width), dtype=np.float32)

    def _first_weights(self) -> Weights:
        return np.asarray(self._starts.draw(self._draw) * self._scales)

    def _at_full_width(self) -> Weights:
        if not self._narrow:
            return self.weights[..., : self._width]
        bases = np.linalg.qr(self._first_weights().mT).Q
        return np.asarray(self.weights[..., : bases.shape[-1]] @ bases.mT, np.float32)


def _is_reducible(layout: Layout, architecture: str) -> bool:
    suited = layout.one_hot and layout.contexts == 1 and layout.kind == "angle"
    return suited and architecture == "linear"


def _is_narrow(layout: Layout, architecture: str) -> bool:
    return _is_reducible(layout, architecture) and layout.inputs + layout.outputs <= _NARROW_WIDTH


def _narrowed(weights: Weights) -> Weights:
    """The same networks, rotated into sixteen hidden units."""
    factors = _padded(np.linalg.qr(weights.mT, mode="raw")[0][..., :_NARROW_WIDTH], _NARROW_WIDTH)
    return factors * _LOWER[: weights.shape[-2]]


def _padded(weights: Weights, width: int) -> Weights:
    padded = np.zeros((*weights.shape[:-1], width), np.float32)
    padded[..., : weights.shape[-1]] = weights
    return padded
