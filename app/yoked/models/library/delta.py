"""The delta rule."""

from typing import Annotated

import numpy as np

from yoked.lessons import Floats, Layout
from yoked.models.contract import Cue, PerMember, Range


class Delta:
    """Weights on the features, for each context, that move in proportion to the error. Where only
    the chosen option's outcome is shown, it is the rule of Rescorla and Wagner."""

    batched = anchored = True

    def __init__(
        self,
        layout: Layout,
        learning_rate: Annotated[
            PerMember, Range(0, 1, "The share of an error corrected.", log=True, fit=(0.003, 0.7))
        ] = 0.2,
        shared: Annotated[
            PerMember,
            Range(0, 1, "The salience of a constant that all stimuli share.", fit=(0.02, 0.98)),
        ] = 0.5,
        salience: Annotated[
            PerMember,
            Range(-9, 9, "The logarithm of the last feature's salience over the first's."),
        ] = 0.0,
        leak: Annotated[
            PerMember, Range(0, 1, "How much of each update the other contexts get too.")
        ] = 0.0,
        habit: Annotated[
            PerMember, Range(0, 1, "How far it learns from the person's answers, not feedback.")
        ] = 0.0,
    ) -> None:
        self.neutral, self.rate, self.habit = layout.neutral, learning_rate, habit[:, None]
        # One-hot features are in no order, so none is more salient than another.
        order = np.linspace(-0.5, 0.5, layout.features) * (not layout.one_hot)
        tilt = np.exp(salience[:, None] * order)
        features = (1 - shared[:, None]) * tilt / tilt.mean(axis=1, keepdims=True)
        self.salience = np.column_stack([features, shared])
        self.reach = np.maximum(np.eye(layout.contexts)[..., None], leak)
        shape = (layout.questions, layout.contexts, len(leak), layout.size, layout.features + 1)
        self.weights = np.zeros(shape)

    def predict(self, cue: Cue) -> Floats:
        weights = self.weights[cue.question, cue.context]
        return np.asarray(self.neutral + weights[..., :-1] @ cue.features + weights[..., -1])

    def learn(self, cue: Cue, target: Floats, response: Floats) -> None:
        expected, features = self.predict(cue), np.append(cue.features, 1)
        error = (1 - self.habit) * np.where(np.isnan(target), 0, target - expected)
        error += self.habit * np.where(np.isnan(response), 0, response - expected)
        attended = self.salience * features
        # Normalised, so that a rate means the same whatever the scale of the inputs.
        share = self.rate / np.maximum(attended @ features, 1e-12)
        change = error[:, :, None] * (share[:, None] * attended)[:, None]
        self.weights[cue.question] += self.reach[cue.context][..., None, None] * change
