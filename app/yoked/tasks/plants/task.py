"""The plant task, as the rest of Yoked sees it."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import takewhile
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from yoked.fitting.anchored import AnchoredReadout
from yoked.lessons import Lessons, Probes, Run, Stage
from yoked.printing import capitalised
from yoked.resources import STATIC_DIR
from yoked.stats.forecasts import Estimate
from yoked.tasks import Contrast, Flag, Json, Performance, Phase, SessionData, Summary, Task, Twin
from yoked.tasks.charts import Guide
from yoked.tasks.columns import Schema
from yoked.tasks.outlook import Axis, Outlook
from yoked.tasks.panels import Term
from yoked.tasks.plants import (
    comparisons,
    measure_columns,
    measures,
    quality,
    questions,
    schedule,
    scoring,
    simulated,
    terms,
    twin_measures,
    twins,
)
from yoked.tasks.plants.columns import PlantResponse, PlantStep, PlantTrial
from yoked.tasks.plants.course import read_course
from yoked.tasks.plants.remix import PlantRemix
from yoked.tasks.plants.settings import PAPERS_BLOCKS, PlantSettings
from yoked.tasks.records import Measured, Scalar

_USUAL_RESPONSE_SECONDS = 2.4
"""The mean of the median participant in Holton et al.'s first sample."""
_SCALES = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 2.0)


class PlantsTask(Task[PlantSettings, PlantStep, PlantResponse]):
    name = "plants"
    title = "Plants and seasons"
    citation = "Holton et al. (2025), Nature Human Behaviour, doi:10.1038/s41562-025-02318-y"
    engine_version = 2
    static_dir = STATIC_DIR / "tasks" / "plants"

    settings_model = PlantSettings
    step_model = PlantStep
    response_model = PlantResponse
    trial_model = PlantTrial
    answer_column = "response_rad"
    remixed_by = PlantRemix
    picture_setting, picture_column = "own_pictures", "plant"

    default_twins: ClassVar[Sequence[Twin]] = twins.TWINS
    protocols = tuple(twins.PROTOCOLS)
    moved_settings = twins.MOVED_SETTINGS
    looks_back = 1
    readout, question_names = AnchoredReadout, ("summer", "winter")
    subgroups = dict.fromkeys(("lumper", "splitter"), ("near", "profile"))
    suggested_sweep = "rich", {"learning_rate": (0.001, 0.003, 0.01), "init_scale": _SCALES}
    common_settings = ("conditions", "near_shift_deg", "far_shift_deg", "phases", "sets")
    shorthands: ClassVar[Mapping[str, Sequence[str]]] = {"phases": PAPERS_BLOCKS}

    checks = questions.CHECKS
    questions = (questions.AIDS,)
    exclusion_reasons: ClassVar[Mapping[str, str]] = {
        "took_notes": "Reported using pen and paper.",
        "at_chance": "Was no better than guessing at the end of the first phase.",
    }

    def conditions(self) -> Sequence[str]:
        return list(self.settings.shifts_deg)

    def phases(self) -> Sequence[Phase]:
        return schedule.phases(self.settings)

    def draw_schedule(self, condition: str, seed: int) -> Sequence[PlantStep]:
        return schedule.draw_schedule(self.settings, condition, seed)

    def shortened(self) -> Self:
        settings = self.settings
        limits = {"plants_per_task": 3, "onset_repeats": 1}
        if not settings.phases:
            limits |= {"blocks_a": 2, "blocks_b": 2, "blocks_retest": 1}
        cut = {name: min(limit, getattr(settings, name)) for name, limit in limits.items()}
        phases = [
            vars(each) | {"blocks": min(each.blocks, 2 if each.feedback == "both" else 1)}
            for each in settings.phases
        ]
        return type(self)(settings.changed(phases=phases, **cut))

    def briefing(self) -> Json:
        return scoring.briefing(self.settings) | {
            "rests": schedule.rests(self.settings),
            "cues": schedule.cues(self.settings),
        }

    def seconds_per_trial(self, phase: str) -> float:
        return _USUAL_RESPONSE_SECONDS + self.settings.feedback_ms / 1000

    def problems(self, texts: Mapping[str, str]) -> Mapping[str, str]:
        if self.settings.rests_per_phase and not schedule.rests(self.settings):
            return {"settings.rests_per_phase": "A rest needs a phase of at least four blocks."}
        return {}

    def objections(self) -> Mapping[str, str]:
        return comparisons.misleading_names(self.settings)

    def reveal(self, step: PlantStep) -> Json:
        return scoring.reveal(step)

    def score(self, step: PlantStep, response: PlantResponse) -> PlantTrial:
        return scoring.score(self.settings, step, response)

    def simulate(self, shown: Sequence[Json], random: np.random.Generator) -> Performance:
        return simulated.simulate(self.settings, shown, random)

    @cached_property
    def measures_model(self) -> type[Schema]:
        return measure_columns.measures_model(self.settings, "people")

    @cached_property
    def twin_measures_model(self) -> type[Schema]:
        return measure_columns.measures_model(self.settings, "twins")

    def absent_measures(self) -> Mapping[str, str]:
        return measure_columns.absent_measures(self.settings)

    def summarise(self, session: SessionData) -> Summary:
        return measures.summarise(self.settings, session)

    def intervals(self, session: SessionData) -> Mapping[str, Estimate]:
        return measures.intervals(self.settings, session)

    def exclusion(self, session: SessionData) -> str | None:
        return measures.exclusion(self.settings, session)

    def quality_flags(self, session: SessionData) -> Sequence[Flag]:
        return quality.quality_flags(self.settings, session)

    def counted(self, found: Mapping[str, Scalar]) -> Mapping[str, Scalar]:
        return measures.counted(found)

    def held_out(self) -> Sequence[str]:
        """Those at the end that give no winter feedback or, without any, the last."""
        phases = self.settings.design.phases
        tests = list(takewhile(lambda phase: phase.feedback != "both", reversed(phases)))
        return [phase.name for phase in tests[::-1] or phases[1:][-1:]]

    def lessons(self, trials: pl.DataFrame) -> Lessons:
        return twins.lessons(self.settings, trials, "as_seen")

    def lessons_for(self, trials: pl.DataFrame, protocol: str, encoding: Any) -> Lessons:
        return twins.lessons(self.settings, trials, protocol)

    def watch(
        self, session: SessionData, lessons: Lessons, passes: int, encoding: Any, *, detailed: bool
    ) -> tuple[Sequence[Stage], Probes]:
        return twin_measures.watch(
            self.settings, read_course(self.settings, session.trials), passes
        )

    def measure_twins(self, session: SessionData, run: Run, detail: Json | None) -> Measured:
        course = read_course(self.settings, session.trials)
        return twin_measures.measure_twins(self.settings, course, session.condition, run, detail)

    def spelt_out(self) -> Json:
        return {"phases": [phase.model_dump(mode="json") for phase in self.settings.design.phases]}

    def strands(self, phase: str) -> Sequence[Sequence[str]]:
        return [each.sets for each in self.settings.design.stretches if each.phase.name == phase]

    def terms(self) -> Sequence[Term]:
        return terms.TERMS

    def headlines(self) -> Mapping[str, str]:
        return comparisons.headlines(self.settings)

    def contrasts(self) -> Sequence[Contrast]:
        return list(comparisons.contrasts(self.settings))

    def outlook(self) -> Outlook:
        def shifted(shift_deg: float) -> PlantsTask:
            return type(self)(self.settings.changed(conditions=["far"], far_shift_deg=shift_deg))

        # The axis means something only if some rule is shifted by just the condition's shift.
        shifts, rules = self.settings.shifts_deg, self.settings.design.rules.values()
        return Outlook(
            people=1_000,
            measures=comparisons.main_measures(self.settings),
            axis=Axis(
                title="Rule shift (degrees)",
                levels=(0, 10, 20, 30, 45, 60, 90, 120, 150, 180),
                design=shifted,
                guides=[Guide(at, capitalised(name)) for name, at in shifts.items() if at],
            )
            if any((rule.from_a_deg(10), rule.from_a_deg(20)) == (10, 20) for rule in rules)
            else None,
            about_people="They are calibrated on the 202 people of Holton et al.'s first sample, "
            "at shifts of 0°, 30° and 180°. For any other design they are an extrapolation. Those "
            "who do not learn rule B are left out of the tests of interference and of profiles.",
        )

    def finisher(self, condition: str, seed: int) -> SessionData:
        return simulated.finisher(self.settings, condition, seed)
