"""The data that pass between a task and the rest of Yoked."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import orjson
import polars as pl
from numpy.typing import NDArray

from yoked.printing import brief_fields

Scalar = bool | int | float | str | None
Json = dict[str, Any]
Measured = dict[str, NDArray[Any]]
"""The measures that apply, each with a value for every member of a run."""


def cell_name(*parts: str | None) -> str:
    """Such as `near/blocked`: a condition, and then a level of each of the study's factors."""
    return "/".join(filter(None, parts))


@dataclass(frozen=True)
class Phase:
    name: str
    trials: int
    wait_hours: tuple[float, float] | None = None
    """The least and the most time since the phase before. This one then begins a new visit."""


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
    arm: str = ""
    """Its levels of the study's factors."""

    __repr__ = brief_fields

    @property
    def cell(self) -> str:
        return cell_name(self.condition, self.arm)

    def first(self, trials: int) -> Self:
        return (
            self if trials == len(self.trials) else replace(self, trials=self.trials.head(trials))
        )


class PackedDetail(Mapping[str, Any]):
    """A summary's detail, kept as JSON until it is first read.

    That takes a tenth of the memory, and figures never read the detail of some twins.
    """

    def __init__(self, packed: str) -> None:
        self._packed = packed

    @classmethod
    def of(cls, detail: Mapping[str, Any]) -> Self:
        options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
        return cls(orjson.dumps(dict(detail), option=options).decode())

    @cached_property
    def _detail(self) -> Json:
        detail: Json = orjson.loads(self._packed)
        return detail

    def __getitem__(self, name: str) -> Any:
        return self._detail[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._detail)

    def __len__(self) -> int:
        return len(self._detail)

    def __repr__(self) -> str:
        return f"<PackedDetail: {', '.join(self)}>"


@dataclass(frozen=True)
class Summary:
    """What one learner, human or twin, contributes to a study's results."""

    measures: Mapping[str, Scalar]
    """Never NaN: a measure that cannot be computed yet is None."""
    detail: Mapping[str, Any] = field(default_factory=dict)
    """Small, rounded arrays for figures, so that results never have to read trials."""

    __repr__ = brief_fields


NO_SUMMARY = Summary({})


@dataclass(frozen=True)
class Flag:
    """A doubt about a session's data. It is shown with its evidence and excludes nobody."""

    name: str
    evidence: str


@dataclass(frozen=True, kw_only=True, slots=True)
class TwinRecord:
    """What one twin did on one session."""

    trials_seen: int
    answers: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)
    """For each twin-trial column, a value for every trial seen; NaN for none. Read on request."""
    summary: Summary = NO_SUMMARY
    """From the phases that have ended."""
    diverged: bool = False
    error: str | None = None
    seconds_per_trial: float | None = None
    """What it took to follow one more trial."""

    __repr__ = brief_fields

    @property
    def is_sound(self) -> bool:
        return not (self.diverged or self.error)


@dataclass(frozen=True, kw_only=True)
class Person:
    """One session with all that is derived from it, whether it comes from Postgres or a file."""

    participant: str
    condition: str | None
    """In a study with factors, their cell."""
    summary: Summary = NO_SUMMARY
    flags: Sequence[Flag] = ()
    error: str | None = None
    """Why they could not be measured."""
    obstacle: str | None = None
    """Why they cannot be in the results, such as that they are still taking part."""
    exclusion: str | None = None
    """Why they do not count, by the design or by a researcher's decision."""
    twins: Mapping[str, TwinRecord] = field(default_factory=dict)
    """By `Twin.key`. One that is not trained yet is absent."""

    __repr__ = brief_fields


@dataclass(frozen=True)
class Choice:
    """A multiple-choice question. Its words are the texts `KEY` and `KEY_OPTION`."""

    key: str
    options: Sequence[str]
    correct: str | None = None
