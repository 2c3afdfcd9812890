"""An exemplar model."""

from typing import Annotated

import numpy as np

from yoked.lessons import Floats, Layout
from yoked.models.contract import Cue, PerMember, Range

_DOUBT = 0.01
"""The weight of knowing nothing, against which remembered trials are set."""


class Exemplar:
    """Answers with the mean outcome of remembered trials, weighted by how like the present one
    they were, and by how recent."""

    batched = anchored = True

    def __init__(
        self,
        layout: Layout,
        sensitivity: Annotated[
            PerMember,
            Range(0, 100, "How fast similarity falls with distance.", log=True, fit=(0.1, 10)),
        ] = 2.0,
        forgetting: Annotated[
            PerMember, Range(0, 1, "The share of a memory lost each trial.", fit=(0.001, 0.2))
        ] = 0.01,
        leak: Annotated[
            PerMember, Range(0, 1, "The weight of a trial from another context.")
        ] = 0.1,
    ) -> None:
        self.neutral, self.size = layout.neutral, layout.size
        self.sensitivity, self.kept, self.leak = sensitivity[:, None], 1 - forgetting, leak[:, None]
        # Trials that looked the same share a place: its question, context and features.
        self.index: dict[bytes, int] = {}
        self.places = np.zeros((0, 2 + layout.features))
        self.traces = np.zeros((len(leak), 0, 2 * layout.size))
        """For each place, the summed outcomes and then their summed weights."""

    def predict(self, cue: Cue) -> Floats:
        questions, contexts, features = self.places[:, 0], self.places[:, 1], self.places[:, 2:]
        distances = np.sqrt(np.square(features - cue.features).sum(axis=1))
        similarity = np.exp(-self.sensitivity * distances) * (questions == cue.question)
        similarity *= np.where(contexts == cue.context, 1, self.leak)
        evoked = (similarity[:, None] @ self.traces)[:, 0]
        return np.asarray(self.neutral + evoked[:, : self.size] / (evoked[:, self.size :] + _DOUBT))

    def learn(self, cue: Cue, target: Floats, response: Floats) -> None:
        self.traces *= self.kept[:, None, None]
        seen = ~np.isnan(target)
        if not seen.any():
            return
        place = np.array([cue.question, cue.context, *cue.features])
        at = self.index.setdefault(place.tobytes(), len(self.index))
        if at == len(self.places):
            self.places = np.vstack([self.places, place])
            empty = np.zeros((len(self.traces), 1, 2 * self.size))
            self.traces = np.concatenate([self.traces, empty], axis=1)
        self.traces[:, at] += np.concatenate([np.where(seen, target - self.neutral, 0), seen])
