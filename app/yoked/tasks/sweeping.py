"""What a task provides, if it wishes, for its twins to be swept over a grid of settings."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from yoked.tasks.columns import Model
from yoked.tasks.records import Scalar, SessionData, TwinSpec

PointT = TypeVar("PointT", bound=Model)
Level = int | float | str
"""One value of one setting."""


@dataclass(frozen=True, kw_only=True)
class Effort:
    """Roughly how long one point takes on one core. It sizes jobs and limits sweeps."""

    seconds_each: float
    """For each session."""
    seconds_per_batch: float = 0.0
    batch: Hashable = None
    """Points are trained together only if this is equal."""


@dataclass(frozen=True)
class Swept:
    """One session's twins, a row for each point."""

    measures: NDArray[np.floating]
    """A column for each measure; NaN where one does not apply, or the twin diverged."""
    diverged: NDArray[np.bool_]


class Sweeper(ABC, Generic[PointT]):
    """The web process uses this too, so engines are imported inside `train`."""

    point_model: type[PointT]
    """A titled field for each setting that can be swept. Those that decide a batch come first."""
    measures_model: ClassVar[type[Model]]
    """A titled field for each measure."""
    suggested: ClassVar[Mapping[str, Sequence[Level]]]
    """The grid for someone who names none."""

    @abstractmethod
    def twins(self) -> Sequence[TwinSpec]:
        """Those that a sweep can start from, the usual one first."""

    @abstractmethod
    def point_of(self, twin: TwinSpec) -> PointT:
        """The twin's own settings, which hold wherever the grid names no others."""

    @abstractmethod
    def effort(self, point: PointT) -> Effort: ...

    @abstractmethod
    def train(
        self, twin: TwinSpec, sessions: Sequence[SessionData], points: Sequence[PointT]
    ) -> Sequence[Swept]:
        """On complete sessions, for points of one batch. At a twin's own point, it is that twin."""

    def of_person(self, measures: Mapping[str, Scalar]) -> Mapping[str, Scalar]:
        """A person's measures as the results count them, under the names in `measures_model`."""
        return measures


AnySweeper = Sweeper[Any]
