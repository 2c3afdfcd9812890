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
        self._terms = 1 if layout.one_hot else 1 + layout.features
        self._rows = np.zeros((0, 1 + self._terms + layout.size))

    def outputs(self, lessons: Lessons) -> Floats:
        from yoked.fitting.kernels import regress

        layout, earlier = self.layout, len(self._rows)
        features = lessons.inputs[:, : layout.features]
        # A stimulus that is a cell to itself needs only an intercept.
        stimulus = features.argmax(axis=1) * layout.one_hot
        cells = (stimulus * layout.contexts + lessons.context) * layout.questions + lessons.question
        terms = np.column_stack([np.ones(len(lessons)), features])[:, : self._terms]
        answers = layout.as_outputs(lessons.responses) - layout.neutral
        self._rows = np.concatenate([self._rows, np.column_stack([cells, terms, answers])])
        return np.asarray(layout.neutral + regress(self._rows, earlier, self._terms, _PENALTY))


GUESSING, RIGHT_ANSWER = "guessing", "right_answer"
BASELINES = {RIGHT_ANSWER: RightAnswer, "regression": Regression}
"""Besides guessing, which has nothing to fit."""
