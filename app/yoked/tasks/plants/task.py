"""The plant task, as the rest of Yoked sees it."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from yoked.resources import STATIC_DIR
from yoked.tasks.formats import FileFormat
from yoked.tasks.panels import Panel
from yoked.tasks.plants import (
    measures,
    quality,
    questions,
    schedule,
    scoring,
    simulated,
    twin_specs,
)
from yoked.tasks.plants.columns import (
    PlantMeasures,
    PlantResponse,
    PlantStep,
    PlantTrial,
    PlantTwinMeasures,
    PlantTwinTrial,
)
from yoked.tasks.plants.fit.columns import PlantFit
from yoked.tasks.plants.fit.results_panels import fit_panels
from yoked.tasks.plants.fit.session_panel import fit_panel
from yoked.tasks.plants.holton import HoltonFormat
from yoked.tasks.plants.methods import methods
from yoked.tasks.plants.planning import PlantPlanner
from yoked.tasks.plants.replication import replicate
from yoked.tasks.plants.results import study_panels
from yoked.tasks.plants.session_charts import session_panels
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.plants.sweep import PlantSweeper
from yoked.tasks.protocol import Performance, Replication, Task
from yoked.tasks.records import (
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

if TYPE_CHECKING:
    import torch

_USUAL_RESPONSE_SECONDS = 2.4
"""The mean of the median participant in Holton et al.'s first sample."""


class PlantsTask(Task[PlantSettings, PlantStep, PlantResponse]):
    name = "plants"
    title = "Plants and seasons"
    citation = "Holton et al. (2025), Nature Human Behaviour, doi:10.1038/s41562-025-02318-y"
    static_dir = STATIC_DIR / "tasks" / "plants"
    texts_file = Path(__file__).with_name("texts.toml")

    settings_model = PlantSettings
    step_model = PlantStep
    response_model = PlantResponse
    trial_model = PlantTrial
    measures_model = PlantMeasures
    twin_measures_model = PlantTwinMeasures
    twin_trial_model = PlantTwinTrial
    fit_model = PlantFit

    checks = questions.CHECKS
    questions = (questions.AIDS,)
    exclusion_reasons: ClassVar[Mapping[str, str]] = {
        "took_notes": "Reported using pen and paper.",
        "at_chance": "Was no better than guessing at the end of task A.",
    }

    def conditions(self) -> Sequence[str]:
        return self.settings.conditions

    def phases(self) -> Sequence[Phase]:
        return schedule.phases(self.settings)

    def draw_schedule(self, condition: str, seed: int) -> Sequence[PlantStep]:
        return schedule.draw_schedule(self.settings, condition, seed)

    def shortened(self) -> Self:
        limits = {
            "plants_per_task": 3,
            "blocks_a": 2,
            "blocks_b": 2,
            "blocks_retest": 1,
            "onset_repeats": 1,
        }
        cut = {name: min(limit, getattr(self.settings, name)) for name, limit in limits.items()}
        return type(self)(self.settings.model_copy(update=cut))

    def briefing(self) -> Json:
        return scoring.briefing(self.settings) | {"rests": schedule.rests(self.settings)}

    def seconds_per_trial(self, phase: str) -> float:
        return _USUAL_RESPONSE_SECONDS + self.settings.feedback_ms / 1000

    def problems(self, texts: Mapping[str, str]) -> Mapping[str, str]:
        if self.settings.rests_per_phase and not schedule.rests(self.settings):
            return {"settings.rests_per_phase": "A rest needs a phase of at least four blocks."}
        return {}

    def reveal(self, step: PlantStep) -> Json:
        return scoring.reveal(step)

    def score(self, step: PlantStep, response: PlantResponse) -> PlantTrial:
        return scoring.score(self.settings, step, response)

    def simulate(self, shown: Sequence[Json], random: np.random.Generator) -> Performance:
        return simulated.simulate(shown, random)

    def summarise(self, session: SessionData) -> Summary:
        return measures.summarise(self.settings, session)

    def exclusion(self, session: SessionData) -> str | None:
        return measures.exclusion(self.settings, session)

    def quality_flags(self, session: SessionData) -> Sequence[Flag]:
        return quality.quality_flags(self.settings, session)

    def twins(self) -> Sequence[TwinSpec]:
        return twin_specs.TWINS

    def train(self, twin: TwinSpec, sessions: Sequence[SessionData]) -> Sequence[TrainedTwin]:
        from yoked.tasks.plants import twins
        from yoked.tasks.plants.fit import twin as fitted

        if twin.fitted:
            return [fitted.train(self.settings, session) for session in sessions]
        return twins.train(self.settings, twin, sessions)

    def twin_module(self, twin: TwinSpec, session: SessionData) -> "torch.nn.Module":
        from yoked.tasks.plants import twins
        from yoked.tasks.plants.fit import twin as fitted

        if twin.fitted:
            return fitted.as_module(self.settings, session)
        return twins.as_module(self.settings, twin, session)

    def sweeper(self) -> PlantSweeper:
        return PlantSweeper(self.settings)

    def planner(self) -> PlantPlanner:
        return PlantPlanner(self.settings)

    @classmethod
    def formats(cls) -> Sequence[FileFormat]:
        return (HoltonFormat(),)

    def session_panels(
        self, session: SessionData, twins: Mapping[str, TwinRecord]
    ) -> Sequence[Panel]:
        return [
            *session_panels(self.settings, session, twins),
            fit_panel(self.settings, session, twins),
        ]

    def study_panels(self, learners: Sequence[Learner]) -> Sequence[Panel]:
        return [*study_panels(self.settings, learners), *fit_panels(self.settings, learners)]

    def methods(self) -> str:
        return methods(self.settings)

    @classmethod
    def replications(cls) -> Sequence[Replication]:
        description = "The network results of Holton et al. (2025), Figs. 2–4"
        return (
            Replication(
                name="holton", description=description, run=partial(replicate, cls(PlantSettings()))
            ),
        )
