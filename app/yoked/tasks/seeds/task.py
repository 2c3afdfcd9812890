"""The seed grow/die task, as the rest of Yoked sees it."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import polars as pl

from yoked.lessons import Lessons, Probes, Run, Stage
from yoked.resources import STATIC_DIR
from yoked.stats.forecasts import Estimate
from yoked.tasks import Choice, Flag, Json, Performance, Phase, SessionData, Summary, Task
from yoked.tasks.defaults import session_stages
from yoked.tasks.geometry import Geometry
from yoked.tasks.outlook import Axis, Outlook
from yoked.tasks.panels import Term
from yoked.tasks.protocol import ExtraTable
from yoked.tasks.records import Measured, Person
from yoked.tasks.seeds import (
    columns,
    exclusion,
    measures,
    quality,
    schedule,
    scoring,
    similarity,
    simulated,
    terms,
    twin_measures,
    twins,
)
from yoked.tasks.seeds.columns import SeedResponse, SeedStep, SeedTrial
from yoked.tasks.seeds.encoding import Encoding
from yoked.tasks.seeds.problems import find_problems
from yoked.tasks.seeds.remix import SeedRemix
from yoked.tasks.seeds.settings import SeedsSettings
from yoked.tasks.seeds.stimuli import CONDITIONS, DOMAINS

_SIMILARITIES = (0.0, 0.2, 0.4, 0.6, 0.7, 0.8, 0.9)
_HEADLINES = {
    "training_accuracy": "Training accuracy",
    "test_old_accuracy": "Test accuracy, old items",
    "test_new_accuracy": "Test accuracy, new items",
    "rsa_stimulus_across": "Stimulus-bound similarity",
    "rsa_relevant_across": "Task-relevant similarity",
}
_PREVIEW_TRIALS = 4


class SeedsTask(Task[SeedsSettings, SeedStep, SeedResponse]):
    name = "seeds"
    title = "Seeds that grow or die"
    citation = (
        "Menghi et al. (2025). The effects of task similarity during representation learning in "
        "brains and neural networks."
    )
    engine_version = 2
    counterbalanced_cells = 4  # Two key sides by two orders of blocks.
    static_dir = STATIC_DIR / "tasks" / "seeds"

    settings_model = SeedsSettings
    common_settings = ("preset", "regime", "training_repetitions")
    step_model = SeedStep
    response_model = SeedResponse
    trial_model = SeedTrial
    measures_model = columns.SeedMeasures
    twin_measures_model = columns.SeedTwinMeasures
    answer_column = "choice"
    remixed_by = SeedRemix

    default_twins = twins.TWINS
    encoding_model = Encoding
    moved_settings = twins.MOVED_SETTINGS
    looks_back = 0
    suggested_sweep = "replay", {"passes": (3, 10), "similarity": _SIMILARITIES}

    checks = (
        Choice("check_brown", ("position", "weather", "both"), correct="weather"),
        Choice("check_grey", ("position", "weather", "both"), correct="position"),
        Choice("check_slow", ("repeated", "ignored", "wrong"), correct="wrong"),
    )
    exclusion_reasons = exclusion.REASONS

    def conditions(self) -> Sequence[str]:
        return CONDITIONS

    def phases(self) -> Sequence[Phase]:
        return schedule.phases(self.settings)

    def strands(self, phase: str) -> Sequence[Sequence[str]]:
        blocked = phase == "training" and self.settings.regime == "blocked"
        return [[domain] for domain in DOMAINS] if blocked else [DOMAINS]

    def draw_schedule(self, condition: str, seed: int) -> Sequence[SeedStep]:
        return schedule.draw_schedule(self.settings, condition, seed)

    def shortened(self) -> Self:
        limit = min(self.settings.phase_trials_limit or _PREVIEW_TRIALS, _PREVIEW_TRIALS)
        return type(self)(self.settings.model_copy(update={"phase_trials_limit": limit}))

    def briefing(self) -> Json:
        return scoring.briefing(self.settings)

    def seconds_per_trial(self, phase: str) -> float:
        return schedule.seconds_per_trial(self.settings, phase)

    def problems(self, texts: Mapping[str, str]) -> Mapping[str, str]:
        return dict(find_problems(self.settings, texts))

    def reveal(self, step: SeedStep) -> Json:
        return scoring.reveal(step)

    def score(self, step: SeedStep, response: SeedResponse) -> SeedTrial:
        return scoring.score(self.settings, step, response)

    def simulate(self, shown: Sequence[Json], random: np.random.Generator) -> Performance:
        return simulated.simulate(self.settings, shown, random)

    def summarise(self, session: SessionData) -> Summary:
        return measures.summarise_person(self.settings, session.trials)

    def intervals(self, session: SessionData) -> Mapping[str, Estimate]:
        return measures.intervals(self.settings, session.trials)

    def absent_measures(self) -> Mapping[str, str]:
        return measures.absent_measures(self.settings)

    def exclusion(self, session: SessionData) -> str | None:
        return exclusion.exclusion(self.settings, session.trials)

    def quality_flags(self, session: SessionData) -> Sequence[Flag]:
        return quality.quality_flags(self.settings, session.trials)

    def held_out(self) -> Sequence[str]:
        return ("test_1", "test_2") if self.settings.tested else ()

    def lessons(self, trials: pl.DataFrame) -> Lessons:
        return twins.lessons(trials, Encoding())

    def lessons_for(self, trials: pl.DataFrame, protocol: str, encoding: Any) -> Lessons:
        return twins.lessons(trials, encoding)

    def watch(
        self, session: SessionData, lessons: Lessons, passes: int, encoding: Any, *, detailed: bool
    ) -> tuple[Sequence[Stage], Probes]:
        stages = session_stages(session, lessons, passes)
        return twin_measures.watch(self.settings.stimuli, stages, encoding, detailed=detailed)

    def measure_twins(self, session: SessionData, run: Run, detail: Json | None) -> Measured:
        return twin_measures.measure_twins(self.settings, session, run, detail)

    def terms(self) -> Sequence[Term]:
        return terms.TERMS

    def headlines(self) -> Mapping[str, str]:
        return _HEADLINES

    def outlook(self) -> Outlook:
        axis = Axis(title="Similarity c", levels=_SIMILARITIES, setting="similarity")
        predicted = ["training_accuracy", *["test_new_accuracy"] * self.settings.tested]
        return Outlook(people=100, schedules=100, axis=axis, measures=predicted)

    def extra_tables(self, people: Sequence[Person]) -> Mapping[str, ExtraTable]:
        return similarity.matrix_tables(self.settings, people)

    def geometries(self, condition: str) -> Mapping[str, Geometry]:
        return similarity.geometries(self.settings, condition)
