"""The delta rule."""

from typing import Annotated

import numpy as np

from yoked.lessons import Floats, Layout
from yoked.models.compiled import Compiled
from yoked.models.contract import PerMember, Range

Rate = Annotated[
    PerMember, Range(0, 1, "The share of an error corrected.", log=True, fit=(0.02, 0.7))
]
Shared = Annotated[
    PerMember,
    Range(0, 1, "The salience of a constant that all stimuli share.", fit=(0.005, 0.5)),
]
# A fifth of a fit's points thereby have no habit at all.
Habit = Annotated[
    PerMember,
    Range(0, 1, "How far it answers as the person has, not as feedback taught.", fit=(-0.2, 0.85)),
]
HabitRate = Annotated[
    PerMember, Range(0, 1, "The habit's own learning rate.", log=True, fit=(0.035, 0.35))
]


def saliences(layout: Layout, shared: Floats, tilt: Floats) -> Floats:
    """Of each feature, and then of the constant."""
    # One-hot features are in no order, so none is more salient than another.
    order = np.linspace(-0.5, 0.5, layout.features) * (not layout.one_hot)
    own = np.exp(tilt[:, None] * order)
    return np.column_stack([(1 - shared[:, None]) * own / own.mean(axis=1, keepdims=True), shared])


class Delta(Compiled):
    """Weights on the features, for each context, that move in proportion to the error. Where only
    the chosen option's outcome is shown, it is the rule of Rescorla and Wagner."""

    kernel = "delta"

    def __init__(
        self,
        layout: Layout,
        learning_rate: Rate = 0.2,
        shared: Shared = 0.5,
        salience: Annotated[
            PerMember,
            Range(
                -9, 9, "The logarithm of the last feature's salience over the first's.", fit=(-2, 2)
            ),
        ] = 0.0,
        leak: Annotated[
            PerMember, Range(0, 1, "How much of each update the other contexts get too.")
        ] = 0.0,
        habit: Habit = 0.0,
        habit_rate: HabitRate = 0.1,
    ) -> None:
        shape = (len(leak), layout.questions, layout.contexts, layout.size, layout.features + 1)
        state = [saliences(layout, shared, salience), np.zeros(shape), np.zeros(shape)]
        super().__init__(layout, [learning_rate, leak, habit, habit_rate], state)
