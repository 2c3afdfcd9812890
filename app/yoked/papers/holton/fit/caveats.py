"""When a forecast has no meaning, or less than usual."""

from collections.abc import Mapping

from yoked.papers.holton.fit.columns import ForecastCaveat
from yoked.tasks.plants.measure_columns import absent_measures
from yoked.tasks.plants.settings import PlantSettings

_DESIGN = {
    "plants_per_task",
    "blocks_a",
    "blocks_b",
    "blocks_retest",
    "held_out_plants",
    "summer_jitter_deg",
    "rule_min_deg",
    "rule_max_deg",
    "feedback_noise_deg",
}

WORDS: Mapping[str, str] = {
    "no_profile": "There is no forecast. People are classed as lumpers or splitters only in Near, "
    "with two different rules and at least two blocks of B.",
    "did_not_learn_b": "This person did not learn rule B, so they are classed as neither lumper "
    "nor splitter, and the forecast will not be judged.",
    "untested_design": "Forecasts were checked on the paper's design only. This study's differs, "
    "so they may be too sure or too unsure.",
}


def is_untested(settings: PlantSettings) -> bool:
    def design(own: PlantSettings) -> tuple[object, ...]:
        near = "near" in own.shifts_deg and own.rule_shift_deg("near")
        return own.model_dump(include=_DESIGN), own.design.phases, near

    return design(settings) != design(PlantSettings())


def caveat(settings: PlantSettings, condition: str, *, learned_b: bool) -> ForecastCaveat | None:
    if condition != "near" or "profile" in absent_measures(settings):
        return "no_profile"
    if not learned_b:
        return "did_not_learn_b"
    return "untested_design" if is_untested(settings) else None
