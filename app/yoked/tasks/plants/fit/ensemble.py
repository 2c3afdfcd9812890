"""Takes every network of the grid, from many random starts, once through a person's trials.

The networks are taught the feedback, and never see the person's answers.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from yoked.networks.lessons import Lessons, Stage, Weights, draw_start, scale_start
from yoked.networks.linear import reduce_width, train_lanes
from yoked.tasks.plants.course import SUMMERS, WINTERS, Course
from yoked.tasks.plants.fit import grid
from yoked.tasks.plants.settings import PICTURES
from yoked.tasks.plants.twins import OUTPUTS

STARTS = 20
"""For each pair of settings."""

Directions = NDArray[np.float32]
"""Angles, shaped (settings, starts, showings of a plant). NaN once a network has diverged."""

_SCALES, _RATES = (
    np.repeat(setting.ravel(), STARTS)
    for setting in np.meshgrid(grid.INIT_SCALES, grid.LEARNING_RATES, indexing="ij")
)


@dataclass(frozen=True, kw_only=True)
class Run:
    """What the networks answered over some trials, and where that left them."""

    outputs: NDArray[np.float32]
    weights: Weights

    @classmethod
    def through(cls, lessons: Lessons, weights: Weights) -> Self:
        [trace] = train_lanes(weights, _RATES, [Stage(lessons, np.ones((1, len(lessons)), bool))])
        outputs = trace.outputs.reshape(-1, STARTS, len(lessons), OUTPUTS)
        return cls(outputs=outputs, weights=trace.weights)

    def summers(self) -> Directions:
        return self._directions(SUMMERS, 0)

    def winters_and_rules(self) -> tuple[Directions, Directions]:
        """A rule is the turn from the summer output to the winter output, when winter is asked."""
        winters = self._directions(WINTERS, 2)
        return winters, winters - self._directions(WINTERS, 0)

    def _directions(self, trials: slice, cosine: int) -> Directions:
        outputs = self.outputs[:, :, trials]
        return np.arctan2(outputs[..., cosine + 1], outputs[..., cosine])


def run_a_and_b(course: Course) -> Run:
    return Run.through(course.lessons()[: course.b.stop], _first_weights())


def run_retest(course: Course, learned: Run) -> Run:
    return Run.through(course.lessons()[course.retest], learned.weights)


def run_imagined_retest(course: Course, learned: Run) -> Run:
    """A's trials again without winter feedback: the real retest is not logged when B ends."""
    length = course.retest.stop - course.retest.start
    lessons = course.lessons()[np.arange(length) % course.a.stop]
    targets = lessons.targets.copy()
    targets[WINTERS] = np.nan
    return Run.through(replace(lessons, targets=targets), learned.weights)


@cache
def _first_weights() -> Weights:
    """The same for everyone, so that a fit depends on nothing but the trials."""
    random = np.random.default_rng(0)
    starts = [
        draw_start(random, inputs=PICTURES, outputs=OUTPUTS, width=grid.NETWORK.hidden_units)
        for _ in _SCALES
    ]
    return scale_start(
        reduce_width(np.stack(starts)),
        inputs=PICTURES,
        input_scale=_SCALES,
        output_scale=grid.NETWORK.output_init_scale,
    )
