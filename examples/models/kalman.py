"""A model as a plain class. Put this file in the lab's folder, and name it `kalman`."""

from typing import Annotated

import numpy as np

from yoked.models import Cue, Layout, Range


class Kalman:
    """Bayesian regression on the inputs, which expects the world to drift."""

    def __init__(
        self,
        layout: Layout,
        drift: Annotated[float, Range(1e-5, 1, "How fast weights wander.", log=True)] = 0.01,
        noise: Annotated[float, Range(0.01, 10, "The outcomes' variance.", log=True)] = 0.5,
    ) -> None:
        self.drift, self.noise, self.neutral = drift, noise, layout.neutral
        self.weights = np.zeros((layout.questions, layout.size, layout.inputs))
        self.doubt = np.tile(np.eye(layout.inputs), (layout.questions, 1, 1))

    def predict(self, cue: Cue) -> np.ndarray:
        return self.neutral + self.weights[cue.question] @ cue.inputs

    def learn(self, cue: Cue, target: np.ndarray, response: np.ndarray) -> None:
        doubt = self.doubt[cue.question]
        doubt += self.drift * np.eye(len(doubt))
        if not np.isnan(target).all():
            gain = doubt @ cue.inputs / (cue.inputs @ doubt @ cue.inputs + self.noise)
            self.weights[cue.question] += np.outer(np.nan_to_num(target - self.predict(cue)), gain)
            doubt -= np.outer(gain, cue.inputs @ doubt)
