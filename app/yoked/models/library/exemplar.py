"""An exemplar model."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np

from yoked.lessons import Floats, Layout, Lessons
from yoked.models.compiled import Compiled
from yoked.models.contract import PerMember, Range


class Exemplar(Compiled):
    """Answers with the mean outcome of remembered trials, weighted by how like the present one
    they were, and by how recent."""

    kernel = "exemplar"

    def __init__(
        self,
        layout: Layout,
        sensitivity: Annotated[
            PerMember,
            Range(0, 100, "How fast similarity falls with distance.", log=True, fit=(1.2, 6)),
        ] = 2.0,
        forgetting: Annotated[
            PerMember,
            Range(0, 0.99, "The share of a memory lost each trial.", fit=(0.0003, 0.05)),
        ] = 0.01,
        leak: Annotated[
            PerMember, Range(0, 1, "The weight of a trial from another context.", fit=(0.002, 0.6))
        ] = 0.1,
        habit: Annotated[
            PerMember,
            Range(0, 1, "The weight of the person's own answer in a memory.", fit=(0, 0.7)),
        ] = 0.0,
    ) -> None:
        self._known: dict[bytes, int] = {}
        # A place is a question, a context and features. Its age is negative until it is first met.
        places, ages = np.zeros((0, 2 + layout.features)), np.zeros(0, np.int64)
        traces = np.zeros((0, 2 * layout.size, len(leak)))
        super().__init__(layout, [sensitivity, forgetting, leak, habit], [places, ages, traces])

    @staticmethod
    def step_seconds(layout: Layout, point: Mapping[str, Any]) -> float:
        return 7e-7

    def columns(self, lessons: Lessons) -> tuple[Floats, ...]:
        features = lessons.inputs[:, : self.layout.features]
        rows = np.column_stack([lessons.question, lessons.context, features])
        own = np.array([self._known.setdefault(r.tobytes(), len(self._known)) for r in rows], int)
        if new := len(self._known) - len(self.state[0]):
            self.state = [
                np.concatenate([array, np.full((new, *array.shape[1:]), fill)])
                for array, fill in zip(self.state, (0.0, -1, 0.0), strict=True)
            ]
            self.state[0][own] = rows
        return own, *self.outcomes(lessons)
