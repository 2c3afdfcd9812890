"""Takes every network of the grid, from many random starts, once through a person's trials.

The networks are taught the feedback, and never see the person's answers.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from yoked.lessons import Layout, Lessons
from yoked.models.library.linear import Linear
from yoked.models.population import Population, Starts
from yoked.models.running import start
from yoked.papers.holton.fit import grid
from yoked.tasks.plants.course import WINTERS, Course
from yoked.tasks.plants.twins import NETWORK

STARTS = 20
"""For each pair of settings."""

Directions = NDArray[np.float32]
"""Angles, shaped (settings, starts, showings of a plant). NaN once a network has diverged."""


@dataclass(frozen=True, kw_only=True)
class Run:
    """What the networks answered over some trials, and where that left them."""

    lessons: Lessons
    summers: Directions
    winters: Directions
    rules: Directions
    """The turn from the summer output to the winter output, when winter is asked."""
    networks: Population

    @classmethod
    def through(cls, lessons: Lessons, rows: Any, networks: Population) -> Self:
        # Each summer is asked again, without feedback, just before its winter.
        asked = lessons[rows][(np.arange(0, len(lessons[rows]), 2)[:, None] + [0, 0, 1]).ravel()]
        asked.targets[1::3] = np.nan
        networks = copy(networks)
        outputs, _ = networks.teach(asked, np.ones((1, len(asked)), np.bool_))
        angles = np.arctan2(outputs[..., 1], outputs[..., 0]).reshape(
            -1, STARTS, len(asked) // 3, 3
        )
        summers, again, winters = np.ascontiguousarray(np.moveaxis(angles, -1, 0))
        return cls(
            lessons=lessons,
            summers=summers,
            winters=winters,
            rules=winters - again,
            networks=networks,
        )


def run_a_and_b(course: Course, lessons: Lessons) -> Run:
    return Run.through(lessons, slice(course.b.stop), _untrained(lessons.layout))


def run_retest(course: Course, learned: Run) -> Run:
    return Run.through(learned.lessons, course.retest, learned.networks)


def run_imagined_retest(course: Course, learned: Run) -> Run:
    """A's trials again without winter feedback: the real retest is not logged when B ends."""
    lessons = learned.lessons[np.arange(course.retest.stop - course.retest.start) % course.a.stop]
    lessons.targets[WINTERS] = np.nan
    return Run.through(lessons, slice(None), learned.networks)


class _FromOneGenerator(Starts):
    def draw(self, make: Callable[[np.random.Generator], NDArray[Any]]) -> NDArray[Any]:
        random = np.random.default_rng(0)
        return np.array([make(random) for _ in self.seeds])


@cache
def _untrained(layout: Layout) -> Population:
    """The same for everyone, so that a fit depends on nothing but the trials."""
    points: list[Any] = [
        NETWORK | {"init_scale": scale, "learning_rate": rate}
        for scale, rate, _ in product(grid.INIT_SCALES, grid.LEARNING_RATES, range(STARTS))
    ]
    return start(Linear, layout, points, _FromOneGenerator([()] * len(points)))
