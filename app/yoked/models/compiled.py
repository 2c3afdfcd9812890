"""A model whose whole step is one Numba kernel."""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from yoked.lessons import Floats, Layout, Lessons, Mask
from yoked.models.population import Population, Taught, keep_recorded

if TYPE_CHECKING:
    import torch


class Compiled(Population):
    """Its kernel takes each member once through the lessons, and changes `state` in place.

    The kernel works with distances from the neutral output.
    """

    kernel: ClassVar[str]
    """The module, among the kernels, whose `learn_in_order` it is."""
    anchored = hears_answers = True

    def __init__(self, layout: Layout, parameters: list[Floats], state: list[Floats]) -> None:
        self.layout, self.state = layout, state
        self._parameters = np.column_stack(parameters).astype(np.float64)

    @staticmethod
    def step_seconds(layout: Layout, point: Mapping[str, Any]) -> float:
        return 1e-7 + 1e-8 * layout.size * (1 if layout.one_hot else layout.features)

    def teach(self, lessons: Lessons, recorded: Mask) -> Taught:
        learn = import_module(f"yoked.models.kernels.{self.kernel}").learn_in_order
        columns, members = self.columns(lessons), len(self._parameters)
        outputs = np.empty((len(recorded), members, len(lessons), self.layout.size), np.float32)
        for each in outputs:
            learn(self._parameters, tuple(self.state), columns, each)
        outputs += self.layout.neutral
        return keep_recorded(outputs.swapaxes(0, 1), lessons, recorded)

    def columns(self, lessons: Lessons) -> tuple[Floats, ...]:
        """The features end in a constant. The last two arrays say which of them are not 0.

        They are always of the same types, so that the kernel is compiled once.
        """
        features = np.ones((len(lessons), self.layout.features + 1))
        features[:, :-1] = lessons.inputs[:, : self.layout.features]
        rows, present = np.nonzero(features)
        starts = rows.searchsorted(np.arange(len(lessons) + 1))
        cues = features, np.array(lessons.context), np.array(lessons.question)
        return *cues, *self.outcomes(lessons), starts, np.array(present)

    def outcomes(self, lessons: Lessons) -> list[Floats]:
        both = lessons.targets, self.layout.as_outputs(lessons.responses)
        return [np.array(each, np.float64, order="C") - self.layout.neutral for each in both]

    def as_module(self) -> "torch.nn.Module":
        from yoked.models.modules import PredictingModule

        return PredictingModule(self, self.layout)

    def stored_bytes(self) -> int:
        return sum(array.nbytes for array in self.state)
