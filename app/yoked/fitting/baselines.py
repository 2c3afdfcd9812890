"""Predictors that learn nothing from feedback. A model that cannot beat them explains little."""

from typing import NoReturn

import numpy as np

from yoked.errors import YokedError
from yoked.lessons import Floats, Layout, Lessons, Mask
from yoked.models.population import Population, Taught, keep_recorded

_PENALTY = 1.0


class _Baseline(Population):
    is_baseline = hears_answers = True

    def __init__(self, layout: Layout) -> None:
        self.layout = layout

    def teach(self, lessons: Lessons, recorded: Mask) -> Taught:
        return keep_recorded(self.outputs(lessons)[None, None], lessons, recorded)

    def outputs(self, lessons: Lessons) -> Floats:
        raise NotImplementedError

    def as_module(self) -> NoReturn:
        raise YokedError("A baseline is no twin.")


class RightAnswer(_Baseline):
    """Knows the right answer from the start, and gives it with the person's own noise."""

    def outputs(self, lessons: Lessons) -> Floats:
        return self.layout.as_outputs(lessons.correct)


class Regression(_Baseline):
    """A ridge regression of the person's own answers on the inputs. For each question and context,
    it is fitted to the later half of the answers so far."""

    anchored = True

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self._answered: dict[tuple[int, ...], Floats] = {}

    def outputs(self, lessons: Lessons) -> Floats:
        layout = self.layout
        features = lessons.inputs[:, : layout.features]
        # A stimulus that is a cell to itself needs only an intercept.
        stimulus = features.argmax(axis=1) * layout.one_hot
        cells = np.column_stack([lessons.question, lessons.context, stimulus])
        design = np.column_stack(
            [np.ones(len(lessons)), features[:, :0] if layout.one_hot else features]
        )
        both = np.column_stack([design, layout.as_outputs(lessons.responses) - layout.neutral])
        outputs, width = np.empty((len(lessons), layout.size)), design.shape[1]
        for cell in set(map(tuple, cells.tolist())):
            own = (cells == cell).all(axis=1)
            earlier, given = self._answered.get(cell, both[:0]), ~np.isnan(both[own, -1])
            answered = self._answered[cell] = np.concatenate([earlier, both[own][given]])
            counts, which = np.unique(len(earlier) + np.cumsum(given) - given, return_inverse=True)
            products = answered[:, :width, None] * answered[:, None]
            sums = np.cumulative_sum(products, axis=0, include_initial=True)
            window = sums[counts] - sums[counts // 2]
            ridge = window[..., :width] + _PENALTY * np.eye(width)
            weights = np.linalg.solve(ridge, window[..., width:])[which]
            outputs[own] = layout.neutral + (design[own, :, None] * weights).sum(axis=1)
        return outputs


GUESSING = "guessing"
BASELINES = {"right_answer": RightAnswer, "regression": Regression}
"""Besides guessing, which has nothing to fit."""
