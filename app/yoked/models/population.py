"""The one interface through which any model is trained: many members of it, on the same lessons."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from yoked.lessons import Floats, Lessons, Mask, Probes

if TYPE_CHECKING:
    import torch

Sharing = Literal["none", "points", "lanes"]
"""Whether the members of one session share most of a step's cost, or any in one batch do."""
Taught = tuple[Floats, Floats]
"""Outputs shaped (members, recorded steps, size), and losses shaped (members, passes)."""


@dataclass(frozen=True)
class Starts:
    """The random seed of each member. Members with equal random seeds start alike."""

    entropy: Sequence[tuple[int, ...]]

    def __len__(self) -> int:
        return len(self.entropy)

    def __deepcopy__(self, _memo: object) -> Self:
        return self

    def draw(self, make: Callable[[np.random.Generator], NDArray[Any]]) -> NDArray[Any]:
        """What `make` gives for each member, stacked. It is called once for each distinct seed."""
        places = {seed: place for place, seed in enumerate(dict.fromkeys(self.entropy))}
        drawn = np.array([make(np.random.default_rng(seed)) for seed in places])
        return drawn if len(drawn) == len(self) else drawn[[places[seed] for seed in self.entropy]]


class Population(ABC):
    """Members that differ only in their decimal parameters and their random starts.

    It keeps what it has learnt, and learns the same however its lessons are cut into calls.
    """

    shared_by: Sharing = "none"
    anchored = False
    """Whether it is taught, and answers, relative to each lesson's anchor."""

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Quicker than the usual way, for a policy makes hundreds of copies for one choice."""
        copied = memo[id(self)] = object.__new__(type(self))
        for name, value in vars(self).items():
            plain = isinstance(value, int | str)
            vars(copied)[name] = value if plain else deepcopy(value, memo)
        return copied

    @abstractmethod
    def teach(self, lessons: Lessons, recorded: Mask) -> Taught:
        """Go through the lessons once for each row of `recorded`."""

    @classmethod
    def teach_together(
        cls, populations: Sequence[Self], courses: Sequence[tuple[Lessons, Mask]]
    ) -> list[Taught]:
        return [each.teach(*course) for each, course in zip(populations, courses, strict=True)]

    def hidden(self, probes: Probes) -> Floats | None:
        """Shaped (members, probes, units), if there is a hidden layer."""
        return None

    @abstractmethod
    def as_module(self) -> "torch.nn.Module":
        """The first member. It maps rows of inputs to the outputs for every question."""

    def diverged(self) -> Mask | bool:
        """Which members' weights have run away, though their outputs may still be finite."""
        return False

    def stored_bytes(self) -> int:
        """Roughly, where that is known."""
        return 0


def keep_recorded(outputs: Floats, lessons: Lessons, recorded: Mask) -> Taught:
    """From outputs at every step, shaped (members, passes, lessons, size)."""
    (members, passes, trials, size), unseen = outputs.shape, np.isnan(lessons.targets)
    # Flat, since NumPy is slow along a last axis of two or three.
    errors = outputs.reshape(members, passes, trials * size) - lessons.targets.ravel()
    errors[..., np.flatnonzero(unseen)] = 0
    taught = int(np.ascontiguousarray(~unseen.T).any(axis=0).sum())
    loss = np.einsum("mpe,mpe->mp", errors, errors) / (2 * max(taught, 1))
    return outputs.reshape(members, passes * trials, size).compress(recorded.ravel(), axis=1), loss
