"""Trains a plain class, which predicts a trial and then learns from it."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import TYPE_CHECKING, Any

import numpy as np

from yoked.errors import YokedError
from yoked.lessons import Floats, Layout, Lessons, Mask, Probes
from yoked.models.contract import Cue, Setting, construct
from yoked.models.population import Population, Starts, Taught, keep_recorded

if TYPE_CHECKING:
    import torch


def as_batch(points: Sequence[Mapping[str, Setting]]) -> dict[str, Any]:
    """The points' shared settings, with an array for each decimal one."""
    return {
        name: np.array([point[name] for point in points]) if isinstance(value, float) else value
        for name, value in points[0].items()
    }


class PlainPopulation(Population):
    """An instance for each member or, if the class says that it is `batched`, one for all."""

    def __init__(
        self, model: type, layout: Layout, points: Sequence[Mapping[str, Setting]], starts: Starts
    ) -> None:
        self.layout, self.members = layout, len(points)
        self.anchored = getattr(model, "anchored", False)
        self._batched = getattr(model, "batched", False)
        self.shared_by = "points" if self._batched else "none"
        each = [as_batch(points)] if self._batched else points
        self.instances = [
            construct(model, layout=layout, random=np.random.default_rng(seed), **point)
            for point, seed in zip(each, starts.entropy, strict=False)
        ]

    def teach(self, lessons: Lessons, recorded: Mask) -> Taught:
        outputs = np.empty((self.members, *recorded.shape, self.layout.size))
        responses = self.layout.as_outputs(lessons.responses)
        for member, instance in enumerate(self.instances):
            own = outputs if self._batched else outputs[member]
            for repetition, at in np.ndindex(recorded.shape):
                cue = self.cue(lessons.inputs[at], lessons.context[at], lessons.question[at])
                if lessons.elapsed_hours is not None and not repetition:
                    cue = cue._replace(elapsed_hours=float(lessons.elapsed_hours[at]))
                own[..., repetition, at, :] = self.predict(instance, cue)
                # Copies, since a row would let the model reach the trials that are still to come.
                instance.learn(cue, lessons.targets[at].astype(np.float64), responses[at].copy())
        return keep_recorded(outputs, lessons, recorded)

    def cue(self, inputs: Floats, context: Any, question: Any) -> Cue:
        inputs = inputs.astype(np.float64)
        return Cue(inputs, inputs[: self.layout.features], int(context), int(question))

    def predict(self, instance: Any, cue: Cue) -> Floats:
        outputs = np.asarray(instance.predict(cue), np.float64)
        shape = (self.members, self.layout.size) if self._batched else (self.layout.size,)
        if outputs.shape != shape and (outputs.size, *shape) != (1, 1):
            raise YokedError(
                f"{type(instance).__name__}.predict must give an array shaped {shape} for this "
                f"task, one number for each of layout.size, but gave the shape {outputs.shape}."
            )
        return outputs.reshape(shape)

    def hidden(self, probes: Probes) -> Floats | None:
        if not hasattr(self.instances[0], "hidden"):
            return None
        cues = [
            [self.cue(inputs, context, 0) for inputs in examples]
            for examples, context in zip(probes.inputs, probes.context, strict=True)
        ]
        # On copies, so that looking cannot change what a member goes on to do.
        activity = np.array(
            [[list(map(each.hidden, row)) for row in cues] for each in deepcopy(self.instances)]
        ).mean(axis=2)
        return np.asarray(activity[0].swapaxes(0, 1) if self._batched else activity)

    def as_module(self) -> "torch.nn.Module":
        from yoked.models.modules import PredictingModule

        return PredictingModule(self, self.layout, self.instances[0])
