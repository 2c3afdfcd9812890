"""What a task must provide, and what it may. `docs/adding-a-task.md` walks through a small one."""

import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np
import polars as pl
from pydantic import create_model

from yoked.errors import ConflictError
from yoked.lessons import Layout, Lessons, Probes, Run, Stage
from yoked.stats.forecasts import Estimate
from yoked.tasks import defaults
from yoked.tasks.adaptive import FIXED, Adaptive, AdaptiveSettings
from yoked.tasks.cohorts import Cohorts, Contrast, Published
from yoked.tasks.columns import Response, Schema, Step, Trial, table_schema
from yoked.tasks.geometry import Geometry
from yoked.tasks.outlook import Outlook
from yoked.tasks.panels import Panel, Term
from yoked.tasks.records import (
    Choice,
    Flag,
    Json,
    Measured,
    Person,
    Phase,
    Scalar,
    SessionData,
    Summary,
)
from yoked.tasks.remix import Remix
from yoked.tasks.twins import AS_SEEN, NamedTwins, Twin, study_twins

if TYPE_CHECKING:
    from yoked.fitting.readouts import Readout
    from yoked.tasks.formats import FileFormat

SettingsT = TypeVar("SettingsT", bound=Schema)
StepT = TypeVar("StepT", bound=Step)
ResponseT = TypeVar("ResponseT", bound=Response)

NOT_PLAYABLE = (
    "This study was read from a table, so it has no schedule that a person or a program could "
    "play. It cannot be opened, previewed or simulated, and no sample size can be planned on it."
)

NO_SCHEDULE = (
    "This study's experiment chooses its own trials in the browser, and this needs a schedule "
    "that Yoked knows. It cannot be simulated, planned or run with markers. Preview it instead."
)
NO_MAP = "This study has no twins or models yet. Under Experiment, say what its columns mean."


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


class ExtraTable(NamedTuple):
    model: type[Schema]
    """Describes the columns for the codebook."""
    rows: pl.DataFrame


class Task(ABC, Generic[SettingsT, StepT, ResponseT]):
    """A kind of experiment, bound to one study's settings. It never touches a database or a page.

    It must give its design, its scoring and its lessons. All the rest has a default.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    settings_model: type[SettingsT]
    step_model: type[StepT]
    response_model: type[ResponseT]
    answer_column: ClassVar[str]
    """The field of the response that its lessons are about."""

    trial_model: type[Trial]
    """By default, the columns of the step, the response and the score."""
    static_dir: ClassVar[Path]
    """Holds `task.js` and `task.css`. By default it is `static`, beside the class's file."""
    texts_file: ClassVar[Path]
    """Every word that a participant sees. By default it is `texts.toml`, beside that file too."""
    playable: ClassVar[bool] = True
    """False for a task whose sessions can only be imported."""
    yokable: ClassVar[bool] = True
    """False for a task whose browser decides what is shown, so that no schedule can repeat it."""
    open_ended: ClassVar[bool] = False
    """True for a task without a schedule, whose browser makes the trials and says when they end."""
    reading: str = ""
    """For such a task, what the study's map has found in its trials, as JSON."""
    excludes_early_ends: bool = False
    """For such a task, what the study's latest version says of people whom it stops early."""
    citation: ClassVar[str] = ""
    engine_version: ClassVar[int] = 1
    """Raise it when measures or lessons would come out differently: all is then rebuilt."""
    counterbalanced_cells: ClassVar[int] = 1
    """The server evens out `seed % counterbalanced_cells` within each condition."""
    checks: ClassVar[Sequence[Choice]] = ()
    """The comprehension check."""
    questions: ClassVar[Sequence[Choice]] = ()
    """Closing questions that the analysis relies on, so a study cannot remove them."""
    exclusion_reasons: ClassVar[Mapping[str, str]] = {}
    """Each reason that `exclusion` gives, with its meaning."""
    picture_setting: ClassVar[str] = ""
    """The setting that lists a lab's own pictures for the trials, if the task can show any."""
    picture_column: ClassVar[str] = "picture"
    """The field of a step that gives a place in that list. It is also the word for one."""
    remixed_by: ClassVar[type[Remix]] = Remix
    """Makes the alternatives for adaptive blocks, if the settings extend `AdaptiveSettings`."""
    moved_settings: ClassVar[Mapping[str, Sequence[str]]] = {}
    """For each former setting of the twins, by its path, the `TWIN.SETTING`s that it became."""

    def __repr__(self) -> str:
        return f"<Task {self.name!r}: {self.title}; conditions {', '.join(self.conditions())}>"

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "step_model" in vars(cls) or "response_model" in vars(cls):
            for name, place in (("static_dir", "static"), ("texts_file", "texts.toml")):
                if not hasattr(cls, name):
                    setattr(cls, name, Path(inspect.getfile(cls)).with_name(place))
            if "trial_model" not in vars(cls):
                bases: Any = (Trial, cls.response_model, cls.step_model)
                cls.trial_model = create_model(f"{cls.__name__}Trial", __base__=bases)

    def __init__(self, settings: SettingsT) -> None:
        self.settings = settings

    def __reduce__(self) -> tuple[type[Self], tuple[SettingsT], Json]:
        state = {"reading": self.reading, "excludes_early_ends": self.excludes_early_ends}
        return type(self), (self.settings,), state

    def with_reading(self, reading: str, *, excludes_early_ends: bool = False) -> Self:
        """For a task that has just been made."""
        self.reading, self.excludes_early_ends = reading, excludes_early_ends
        return self

    # The design

    @abstractmethod
    def conditions(self) -> Sequence[str]: ...

    @abstractmethod
    def phases(self) -> Sequence[Phase]:
        """In order. Every schedule has exactly these trials.

        Sessions of a task that is not playable may have fewer of each, in any order. So go by each
        trial's `phase`, and by `fewest_trials`.
        """

    @abstractmethod
    def draw_schedule(self, condition: str, seed: int) -> Sequence[StepT]: ...

    def yoked_step(self, trial: Json) -> StepT:
        """What a yoked partner is given in place of one of their donor's trials.

        By default it is the donor's step. Where the outcome depends on the answer, a task can
        return one that gives the donor's outcome for every answer.
        """
        return self.step_model(**{name: trial[name] for name in self.step_model.model_fields})

    def held_out(self) -> Sequence[str]:
        """The phases that fitted models forecast. By default the last, if there are several."""
        return [phase.name for phase in self.phases()[1:][-1:]]

    def shortened(self) -> Self:
        """The same task with every phase cut to a few trials, for previews."""
        return self

    @property
    def adaptive(self) -> Adaptive:
        return self.settings.adaptive if isinstance(self.settings, AdaptiveSettings) else FIXED

    @cached_property
    def remix(self) -> Remix:
        return self.remixed_by(self)

    def phase_ends(self) -> list[int]:
        return list(self._phase_ends)

    @cached_property
    def _phase_ends(self) -> tuple[int, ...]:
        return tuple(accumulate(phase.trials for phase in self.phases()))

    def fewest_trials(self) -> int:
        """A finished session with fewer is incomplete."""
        return self._phase_ends[-1]

    def whole_phase_trials(self, trials: int) -> int:
        """How many of the first `trials` trials lie in phases that have ended."""
        return max((end for end in self._phase_ends if end <= trials), default=0)

    # The participant

    def require_playable(self) -> None:
        if not self.playable:
            raise ConflictError(NOT_PLAYABLE)

    @property
    def scheduled(self) -> bool:
        """Whether every session has exactly the trials of `phases`."""
        return self.playable and not self.open_ended

    def require_schedule(self) -> None:
        if not self.scheduled:
            raise ConflictError(NO_SCHEDULE if self.open_ended else NOT_PLAYABLE)

    def briefing(self) -> Json:
        """The settings that the browser needs. Anyone with the study's link can read them."""
        return {}

    def pictures(self) -> Sequence[str]:
        """The study's files that trials show. They are part of the design, and `task.js` gets
        them loaded, in this order."""
        return getattr(self.settings, self.picture_setting) if self.picture_setting else ()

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

    def objections(self) -> Mapping[str, str]:
        """Why a new design is refused, by each setting's path. One that has been run is spared."""
        return {}

    @abstractmethod
    def reveal(self, step: StepT) -> Json:
        """What the browser may know of a step: never the answer to a trial without feedback."""

    @abstractmethod
    def score(self, step: StepT, response: ResponseT) -> Trial:
        """Raises ValueError for a response that does not fit its step."""

    def scored(self, step: StepT, response: ResponseT, **score: Any) -> Trial:
        """The trial, with its `accuracy`, its `points` and any other columns of the score."""
        return self.trial_model(**vars(step) | vars(response) | score)

    def simulate(self, shown: Sequence[Json], random: np.random.Generator) -> Performance | None:
        """Play like a person, from the revealed steps alone. By default a model plays."""
        return None

    # Measures

    @cached_property
    def measures_model(self) -> type[Schema]:
        """The columns of what `summarise` gives."""
        return defaults.accuracy_columns(tuple(phase.name for phase in self.phases()))

    def summarise(self, session: SessionData) -> Summary:
        """The person's measures. It is given whole phases, perhaps none."""
        accuracy = session.trials["accuracy"].to_numpy()[None]
        return Summary(defaults.of_member(defaults.phase_accuracies(self, accuracy)))

    def intervals(self, session: SessionData) -> Mapping[str, Estimate]:
        """For the session page: those of `summarise`'s measures that are rates."""
        return defaults.phase_intervals(self, session.trials["accuracy"].to_numpy().astype(float))

    def absent_measures(self) -> Mapping[str, str]:
        """Those that have no meaning under these settings, and stay empty, each with the reason."""
        return {}

    def exclusion(self, session: SessionData) -> str | None:
        """Why the design leaves out a complete session, if it does."""
        return None

    def quality_flags(self, session: SessionData) -> Sequence[Flag]:
        return ()

    def counted(self, found: Mapping[str, Scalar]) -> Mapping[str, Scalar]:
        """A person's measures as results, sweeps and plans count them."""
        return found

    # Lessons and twins

    default_twins: ClassVar[Sequence[Twin]] = (defaults.LIVE_TWIN,)
    """The first follows every trial, and is the one that participants meet."""
    protocols: ClassVar[Sequence[str]] = (AS_SEEN,)
    """The ways in which a twin can be taught."""
    encoding_model: ClassVar[type[Schema]] = Schema
    """Settings that every twin of this task has, for how trials become its inputs."""
    fit_model: ClassVar[type[Schema]] = Schema
    looks_back: ClassVar[int | None] = None
    """How many earlier trials a lesson depends on. Given that, a live twin reads no others."""

    readout: ClassVar["type[Readout] | None"] = None
    """Turns every fitted model's outputs into chances. By default it suits the kind of response."""
    question_names: ClassVar[Sequence[str]] = ()
    """For a task whose lessons ask several questions."""

    @property
    def has_lessons(self) -> bool:
        return bool(self.reading) or not self.open_ended

    def require_lessons(self) -> None:
        if not self.has_lessons:
            raise ConflictError(NO_MAP)

    def analysed(self, trials: pl.DataFrame) -> pl.DataFrame:
        """Those that `phases` counts, each with its `trial_index`, `phase` and `accuracy`."""
        return trials

    @abstractmethod
    def lessons(self, trials: pl.DataFrame) -> Lessons:
        """The trials as a model meets them, with nothing that the person was not shown."""

    def lessons_for(self, trials: pl.DataFrame, protocol: str, encoding: Any) -> Lessons:
        """For a task that has protocols or an encoding."""
        return self.lessons(trials)

    @cached_property
    def layout(self) -> Layout:
        return self.lessons(table_schema(self.trial_model).to_frame()).layout

    def twins(self, named: NamedTwins) -> tuple[Twin, ...]:
        return study_twins(self.default_twins, named, self.encoding_model)

    @cached_property
    def twin_measures_model(self) -> type[Schema]:
        return self.measures_model

    def watch(
        self, session: SessionData, lessons: Lessons, passes: int, encoding: Any, *, detailed: bool
    ) -> tuple[Sequence[Stage], Probes | None]:
        """Which answers and hidden activity `measure_twins` needs, from some whole phases."""
        return defaults.session_stages(session, lessons, passes), None

    def measure_twins(self, session: SessionData, run: Run, detail: Json | None) -> Measured:
        """The measures of all the run's members. For a single twin, it also fills in `detail`.

        By default a twin's answers are scored and summarised as the person's are.
        """
        if type(self).summarise is Task.summarise:
            return defaults.phase_accuracies(self, defaults.trial_accuracies(session, run))
        return defaults.measured_as_people(self, session, run, detail)

    def fit(self, session: SessionData) -> tuple[Summary, Mapping[str, float] | None]:
        """For a fitted twin: the fit, and its model's settings once there are any."""
        raise NotImplementedError

    # The researcher

    published: ClassVar[Published] = Published()
    subgroups: ClassVar[Mapping[str, tuple[str, str]]] = {}
    """By name, a condition and a measure. Those whose measure has that name belong to it."""
    suggested_sweep: ClassVar[tuple[str, Mapping[str, Sequence[Any]]]] = ("", {})
    """A twin and a grid, for someone who names none."""
    common_settings: ClassVar[Sequence[str]] = ()
    """Those that the settings form shows first. It folds the rest. By default it folds none."""
    shorthands: ClassVar[Mapping[str, Sequence[str]]] = {}
    """For a setting that is a list, the settings that stand for it while it is empty."""

    def spelt_out(self) -> Json:
        """For each list in `shorthands`, the items that these settings amount to."""
        return {}

    def strands(self, phase: str) -> Sequence[Sequence[str]]:
        """For diagrams of the design: the phase's equal parts, each with what is mixed in it."""
        return ()

    def departures(self) -> Sequence[str]:
        """How this design differs from the published one. Published values are then left out."""
        return ()

    def headlines(self) -> Mapping[str, str]:
        """The twins' measures that default results, sweeps and plans show, with their titles."""
        return defaults.numeric_measures(self.twin_measures_model)

    def contrasts(self) -> Sequence[Contrast]:
        """The main tests. By default, each headline is compared between the conditions."""
        return list(defaults.between_conditions(self.headlines(), self.conditions()))

    def tests_to_plan(self) -> Sequence[Contrast]:
        """Those that can be frozen. Give them if your results' main tests are not `contrasts`."""
        return self.contrasts()

    def outlook(self) -> Outlook:
        return Outlook()

    def finisher(self, condition: str, seed: int) -> SessionData | None:
        """A simulated session for plans, if the task can make one faster than by playing it."""
        return None

    def session_panels(
        self, session: SessionData, person: Person, twins: Sequence[Twin]
    ) -> Sequence[Panel]:
        """At any point of the session. Twins that these leave out get default figures."""
        return ()

    def study_panels(self, sample: Cohorts) -> Sequence[Panel]:
        """For a sample however small. Twins that these leave out get default figures and tests."""
        return ()

    def terms(self) -> Sequence[Term]:
        """The task's own words. The results and the session page explain those that they use."""
        return ()

    def methods(self) -> str:
        """A paragraph for a paper, written from the settings. Yoked describes the twins."""
        return ""

    def tests_in_words(self, conditions: Collection[str]) -> str:
        """What follows `methods` if these conditions are run. With factors, Yoked writes it."""
        return ""

    def extra_tables(self, people: Sequence[Person]) -> Mapping[str, ExtraTable]:
        """Tables of the task's own for exports, by name."""
        return {}

    def geometries(self, condition: str) -> Mapping[str, Geometry]:
        """For `yoked brain`: the model matrices, by the name of each part of a session."""
        return {}

    @classmethod
    def formats(cls) -> Sequence["FileFormat"]:
        """Outside file layouts that the task can read and write."""
        return ()

    @classmethod
    def replications(cls) -> Sequence[Replication]:
        return ()


AnyTask = Task[Any, Any, Any]
