"""What a task must provide. `docs/adding-a-task.md` walks through a small one."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

import numpy as np
import polars as pl

from yoked.errors import YokedError
from yoked.tasks.columns import Model, Response, Step, Trial, TwinTrial
from yoked.tasks.panels import Panel
from yoked.tasks.records import (
    Choice,
    Flag,
    Json,
    Learner,
    Phase,
    Scalar,
    SessionData,
    Summary,
    TrainedTwin,
    TwinRecord,
    TwinSpec,
)

if TYPE_CHECKING:
    import torch

    from yoked.tasks.formats import FileFormat
    from yoked.tasks.planning import Planner
    from yoked.tasks.sweeping import AnySweeper

SettingsT = TypeVar("SettingsT", bound=Model)
StepT = TypeVar("StepT", bound=Step)
ResponseT = TypeVar("ResponseT", bound=Response)


@dataclass(frozen=True, kw_only=True)
class Performance:
    """How a simulated participant gets through a schedule."""

    responses: Sequence[Response]
    """Fewer than the schedule has steps for one who drops out."""
    answers: Mapping[str, Scalar]
    """To the task's own questions."""


@dataclass(frozen=True, kw_only=True)
class Replication:
    """A published simulation that needs no participants."""

    name: str
    description: str
    run: Callable[[int, Callable[[float], None]], Sequence[Panel]]
    """Takes a random seed, and a function to tell the share done."""


class Task(ABC, Generic[SettingsT, StepT, ResponseT]):
    """A kind of experiment, bound to one study's settings. It never touches a database or a page.

    The web process imports this, so network engines are imported inside the methods that train.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    citation: ClassVar[str] = ""
    static_dir: ClassVar[Path]
    """Holds `task.js`, and is served at `/static/tasks/NAME/`."""
    texts_file: ClassVar[Path]
    """TOML with every word that a participant sees. Keys ending in `_page` hold Markdown."""
    engine_version: ClassVar[int] = 1
    """Raise it when measures or twins would come out differently: stored ones are then rebuilt."""
    counterbalanced_cells: ClassVar[int] = 1
    """The server evens out `seed % counterbalanced_cells` within each condition."""

    settings_model: type[SettingsT]
    step_model: type[StepT]
    response_model: type[ResponseT]
    trial_model: ClassVar[type[Trial]]
    measures_model: ClassVar[type[Model]]
    twin_measures_model: ClassVar[type[Model]]
    twin_trial_model: ClassVar[type[TwinTrial]] = TwinTrial
    fit_model: ClassVar[type[Model]] = Model

    checks: ClassVar[Sequence[Choice]] = ()
    """The comprehension check."""
    questions: ClassVar[Sequence[Choice]] = ()
    """Closing questions that the analysis relies on, so a study cannot remove them."""
    exclusion_reasons: ClassVar[Mapping[str, str]] = {}
    """Each reason that `exclusion` gives, with its meaning."""

    def __init__(self, settings: SettingsT) -> None:
        self.settings = settings

    # The design

    @abstractmethod
    def conditions(self) -> Sequence[str]: ...

    @abstractmethod
    def phases(self) -> Sequence[Phase]:
        """In order. Every schedule has exactly these trials."""

    @abstractmethod
    def draw_schedule(self, condition: str, seed: int) -> Sequence[StepT]: ...

    def shortened(self) -> Self:
        """The same task with every phase cut to a few trials, for previews."""
        return self

    def phase_ends(self) -> list[int]:
        return list(self._phase_ends)

    @cached_property
    def _phase_ends(self) -> tuple[int, ...]:
        return tuple(accumulate(phase.trials for phase in self.phases()))

    def whole_phase_trials(self, trials: int) -> int:
        """How many of the first `trials` trials lie in phases that have ended."""
        return max((end for end in self._phase_ends if end <= trials), default=0)

    # The participant

    def briefing(self) -> Json:
        """The settings that the browser needs. Anyone with the study's link can read them."""
        return {}

    def seconds_per_trial(self, phase: str) -> float:
        """What a typical person takes, feedback included."""
        return 3

    def minutes(self) -> int:
        """About how long the trials take, as the instructions say."""
        seconds = sum(phase.trials * self.seconds_per_trial(phase.name) for phase in self.phases())
        return math.ceil(seconds / 60)

    def problems(self, texts: Mapping[str, str]) -> Mapping[str, str]:
        """Why a study cannot be saved with these settings and texts, by each field's path.

        Unlike a validator of the settings, this never keeps a stored study from opening.
        """
        return {}

    @abstractmethod
    def reveal(self, step: StepT) -> Json:
        """What the browser may know of a step: never the answer to a trial without feedback."""

    @abstractmethod
    def score(self, step: StepT, response: ResponseT) -> Trial:
        """Raises ValueError for a response that does not fit its step."""

    @abstractmethod
    def simulate(self, shown: Sequence[Json], random: np.random.Generator) -> Performance:
        """Play like a person, from the revealed steps alone."""

    # Measures

    @abstractmethod
    def summarise(self, session: SessionData) -> Summary:
        """The person's measures. It is given whole phases, perhaps none."""

    def exclusion(self, session: SessionData) -> str | None:
        """Why the design leaves out a complete session, if it does."""
        return None

    def quality_flags(self, session: SessionData) -> Sequence[Flag]:
        return ()

    # Twins

    @abstractmethod
    def twins(self) -> Sequence[TwinSpec]:
        """The first follows every trial, and is the one that participants meet."""

    @abstractmethod
    def train(self, twin: TwinSpec, sessions: Sequence[SessionData]) -> Sequence[TrainedTwin]:
        """Train from the start. A result must not depend on the other sessions given with it."""

    def twin_module(self, twin: TwinSpec, session: SessionData) -> "torch.nn.Module":
        """The trained twin as a PyTorch model."""
        raise YokedError(f"The {self.name} task does not offer its twins as PyTorch models.")

    def sweeper(self) -> "AnySweeper | None":
        """For sweeps of the twins' settings, if the task offers them."""
        return None

    def planner(self) -> "Planner | None":
        """For predictions and sample sizes, if the task offers them."""
        return None

    # The researcher

    @abstractmethod
    def session_panels(
        self, session: SessionData, twins: Mapping[str, TwinRecord]
    ) -> Sequence[Panel]:
        """One person beside their twins (by key), at any point of the session."""

    @abstractmethod
    def study_panels(self, learners: Sequence[Learner]) -> Sequence[Panel]:
        """The results for a sample of complete sessions, however small."""

    def methods(self) -> str:
        """A paragraph for a paper, written from the settings."""
        return ""

    def extra_tables(self, learners: Sequence[Learner]) -> Mapping[str, "ExtraTable"]:
        """Tables of the task's own for exports, by name."""
        return {}

    @classmethod
    def formats(cls) -> Sequence["FileFormat"]:
        """Outside file layouts that the task can read and write."""
        return ()

    @classmethod
    def replications(cls) -> Sequence[Replication]:
        return ()


@dataclass(frozen=True)
class ExtraTable:
    model: type[Model]
    """Describes the columns for the codebook."""
    rows: pl.DataFrame


AnyTask = Task[Any, Any, Any]
