"""The data that pass between a task and the rest of Yoked."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

Scalar = bool | int | float | str | None
Json = dict[str, Any]


@dataclass(frozen=True)
class Phase:
    name: str
    trials: int


@dataclass(frozen=True, kw_only=True)
class SessionData:
    """All that measures and twins may depend on, whether it comes from Postgres or a file."""

    participant: str
    condition: str
    seed: int
    trials: pl.DataFrame
    """The task's trial columns, in order, for trials 0, 1, 2, … without a gap."""
    answers: Mapping[str, Scalar] = field(default_factory=dict)
    """The questionnaire, once it is stored."""


@dataclass(frozen=True)
class Summary:
    """What one learner, human or twin, contributes to a study's results."""

    measures: Mapping[str, Scalar]
    """Never NaN: a measure that cannot be computed yet is None."""
    detail: Json = field(default_factory=dict)
    """Small, rounded arrays for figures, so that results never have to read trials."""


@dataclass(frozen=True)
class Flag:
    """A doubt about a session's data. It is shown with its evidence and excludes nobody."""

    name: str
    evidence: str


@dataclass(frozen=True, kw_only=True)
class TwinSpec:
    """One of the twins that each session gets."""

    name: str
    protocol: str = "as_seen"
    pace: Literal["trial", "phase"]
    """Whether it follows every trial, or is given whole phases only."""
    from_paper: bool = False
    fitted: bool = False
    """Fitted to the person's answers: slow to train, and reported in the `fits` table."""
    description: str

    @property
    def key(self) -> str:
        return f"{self.name}/{self.protocol}"


@dataclass(frozen=True)
class TrainedTwin:
    answers: Mapping[str, NDArray[np.float64]]
    """For each of the task's twin-trial columns, a value for every trial given; NaN for none."""
    summarise: Callable[[], Summary]
    """Deferred, because a twin that follows every trial is summarised only as phases end."""
    diverged: bool = False


@dataclass(frozen=True, kw_only=True)
class TwinRecord:
    """A twin as it is stored."""

    spec: TwinSpec
    trials_seen: int
    answers: Mapping[str, NDArray[np.float64]]
    summary: Summary
    diverged: bool = False


@dataclass(frozen=True, kw_only=True)
class Learner:
    """One person of a sample, with their twins."""

    participant: str
    condition: str
    summary: Summary
    twins: Mapping[str, Summary]
    """By `TwinSpec.key`. Twins that diverged, failed or are behind are left out."""


@dataclass(frozen=True)
class Choice:
    """A multiple-choice question. Its words are the texts `KEY` and `KEY_OPTION`."""

    key: str
    options: Sequence[str]
    correct: str | None = None
