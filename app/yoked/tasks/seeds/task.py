"""The seed grow/die task, as the rest of Yoked sees it."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from yoked.resources import STATIC_DIR
from yoked.tasks.panels import Panel
from yoked.tasks.protocol import ExtraTable, Performance, Replication, Task
from yoked.tasks.records import (
    Choice,
    Flag,
    Json,
    Learner,
    Phase,
    SessionData,
    Summary,
    TrainedTwin,
    TwinRecord,
    TwinSpec,
)
from yoked.tasks.seeds import measures, quality, schedule, scoring, similarity, simulated
from yoked.tasks.seeds.columns import (
    SeedMeasures,
    SeedResponse,
    SeedStep,
    SeedTrial,
    SeedTwinMeasures,
    SeedTwinTrial,
)
from yoked.tasks.seeds.methods import methods
from yoked.tasks.seeds.planning import SeedPlanner
from yoked.tasks.seeds.problems import find_problems
from yoked.tasks.seeds.settings import SeedsSettings
from yoked.tasks.seeds.stimuli import CONDITIONS
from yoked.tasks.seeds.sweep import SeedSweeper
from yoked.tasks.seeds.twin_settings import twin_specs

if TYPE_CHECKING:
    import torch

_PREVIEW_TRIALS = 4


class SeedsTask(Task[SeedsSettings, SeedStep, SeedResponse]):
    name = "seeds"
    title = "Seeds that grow or die"
    citation = (
        "Menghi et al. (2025). The effects of task similarity during representation learning in "
        "brains and neural networks."
    )
    counterbalanced_cells = 4  # Two key sides by two orders of blocks.
    static_dir = STATIC_DIR / "tasks" / "seeds"
    texts_file = Path(__file__).with_name("texts.toml")

    settings_model = SeedsSettings
    step_model = SeedStep
    response_model = SeedResponse
    trial_model = SeedTrial
    measures_model = SeedMeasures
    twin_measures_model = SeedTwinMeasures
    twin_trial_model = SeedTwinTrial

    checks = (
        Choice("check_brown", ("position", "weather", "both"), correct="weather"),
        Choice("check_grey", ("position", "weather", "both"), correct="position"),
        Choice("check_slow", ("repeated", "ignored", "wrong"), correct="wrong"),
    )
    exclusion_reasons = measures.EXCLUSION_REASONS

    def conditions(self) -> Sequence[str]:
        return CONDITIONS

    def phases(self) -> Sequence[Phase]:
        return schedule.phases(self.settings)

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

    def exclusion(self, session: SessionData) -> str | None:
        return measures.exclusion(self.settings, session.trials)

    def quality_flags(self, session: SessionData) -> Sequence[Flag]:
        return quality.quality_flags(self.settings, session.trials)

    def twins(self) -> Sequence[TwinSpec]:
        return twin_specs(self.settings.twins)

    def train(self, twin: TwinSpec, sessions: Sequence[SessionData]) -> Sequence[TrainedTwin]:
        from yoked.tasks.seeds.twins import Trainer

        return Trainer(self.settings, twin).train(sessions)

    def twin_module(self, twin: TwinSpec, session: SessionData) -> "torch.nn.Module":
        from yoked.tasks.seeds.twins import Trainer

        return Trainer(self.settings, twin).module(session)

    def sweeper(self) -> SeedSweeper:
        return SeedSweeper(self.settings)

    def planner(self) -> SeedPlanner:
        return SeedPlanner(self)

    def extra_tables(self, learners: Sequence[Learner]) -> Mapping[str, ExtraTable]:
        return similarity.matrix_tables(self.settings.stimuli, learners)

    def session_panels(
        self, session: SessionData, twins: Mapping[str, TwinRecord]
    ) -> Sequence[Panel]:
        from yoked.tasks.seeds.session_charts import session_panels

        return session_panels(self.settings, session, twins)

    def study_panels(self, learners: Sequence[Learner]) -> Sequence[Panel]:
        from yoked.tasks.seeds.results import study_panels

        return study_panels(self.settings, learners)

    def methods(self) -> str:
        return methods(self.settings)

    @classmethod
    def replications(cls) -> Sequence[Replication]:
        description = (
            "Menghi et al.'s Fig. 6: how feature similarity slows learning of a shared rule."
        )
        return [Replication(name="menghi", description=description, run=_replicate)]


def _replicate(seed: int, progress: Callable[[float], None]) -> Sequence[Panel]:
    from yoked.tasks.seeds.replication import replicate

    return replicate(seed, progress)
