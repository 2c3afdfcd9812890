"""Inference over hidden causes."""

from typing import Annotated

import numpy as np

from yoked.lessons import Floats, Layout
from yoked.models.contract import Cue, PerMember, Range

_MOST_RULES = 4
_PRIOR_VARIANCE = 0.5


class LatentContext:
    """Keeps several rules, and infers which one each trial follows. A small change is lumped into
    an old rule, and overwrites it. A large one is split off into a new rule."""

    batched = anchored = True

    def __init__(
        self,
        layout: Layout,
        noise: Annotated[
            PerMember,
            Range(0, 10, "The SD expected of outcomes under one rule.", log=True, fit=(0.05, 1)),
        ] = 0.3,
        novelty: Annotated[
            PerMember,
            Range(0, 100, "The prior weight of a new rule.", log=True, fit=(0.001, 3)),
        ] = 0.1,
        stickiness: Annotated[
            PerMember, Range(0, 1, "The prior chance that the last rule still holds.")
        ] = 0.5,
        recognition: Annotated[
            PerMember,
            Range(0, 100, "How strongly a stimulus calls up its usual rule.", fit=(0.3, 30)),
        ] = 10.0,
        drift: Annotated[
            PerMember,
            Range(0, 1, "How fast a rule is expected to change.", fit=(1e-5, 0.03)),
        ] = 0.003,
        shared: Annotated[
            PerMember,
            Range(0, 1, "The share of a rule that all stimuli have in common.", fit=(0.02, 0.98)),
        ] = 0.9,
    ) -> None:
        self.neutral, self.members = layout.neutral, np.arange(len(noise))
        self.noise, self.novelty = np.square(noise)[:, None], novelty[:, None]
        self.stickiness, self.recognition = stickiness[:, None], recognition[:, None]
        own = np.repeat(1 - shared[:, None], layout.features, axis=1)
        prior = _PRIOR_VARIANCE * np.column_stack([own, shared])
        self.drift = drift[:, None] * prior
        # Each question has rules of its own. A rule is a regression with independent weights.
        rules = (layout.questions, len(noise), _MOST_RULES)
        self.weights = np.zeros((*rules, layout.size, layout.features + 1))
        self.variances = np.zeros((*rules, layout.features + 1)) + prior[:, None]
        self.counts, self.latest = np.zeros(rules), np.zeros(rules)
        self.usual_inputs = np.zeros((*rules, layout.inputs))

    def predict(self, cue: Cue) -> Floats:
        chances = np.exp(self._log_prior(cue))
        chances /= chances.sum(axis=1, keepdims=True)
        return np.asarray((chances[:, None] @ self._expected(cue))[:, 0])

    def learn(self, cue: Cue, target: Floats, response: Floats) -> None:
        seen, features = ~np.isnan(target), np.append(cue.features, 1)
        if not seen.any():
            return
        errors = np.where(seen, target - self._expected(cue), 0)
        spread = self.variances[cue.question] @ np.square(features) + self.noise
        surprise = (np.square(errors).sum(axis=2) / spread + seen.sum() * np.log(spread)) / 2
        best = (self._log_prior(cue) - surprise).argmax(axis=1)
        own, rule = (self.members, best), (cue.question, self.members, best)
        gain = self.variances[rule] * features / spread[own][:, None]
        self.weights[rule] += errors[own][:, :, None] * gain[:, None]
        self.variances[rule] += self.drift - gain * features * self.variances[rule]
        self.counts[rule] += 1
        usual = self.usual_inputs[rule]
        self.usual_inputs[rule] += (cue.inputs - usual) / self.counts[rule][:, None]
        self.latest[cue.question] = best[:, None] == np.arange(_MOST_RULES)

    def _expected(self, cue: Cue) -> Floats:
        weights = self.weights[cue.question]
        return np.asarray(self.neutral + weights[..., :-1] @ cue.features + weights[..., -1])

    def _log_prior(self, cue: Cue) -> Floats:
        """A sticky Chinese restaurant process, and how familiar the stimulus is under each rule."""
        counts = self.counts[cue.question]
        is_next = np.arange(_MOST_RULES) == np.count_nonzero(counts, axis=1, keepdims=True)
        weights = counts + self.novelty * is_next
        weights *= (1 - self.stickiness) / weights.sum(axis=1, keepdims=True)
        chances = weights + self.stickiness * self.latest[cue.question] + 1e-300 * is_next
        strangeness = np.square(self.usual_inputs[cue.question] - cue.inputs).sum(axis=2)
        with np.errstate(divide="ignore"):
            log_prior = np.log(chances) - self.recognition * strangeness
        return np.asarray(log_prior - log_prior.max(axis=1, keepdims=True))
