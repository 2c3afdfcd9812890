"""What the browser is told, and what its responses are worth."""

from yoked.tasks.records import Json
from yoked.tasks.seeds.columns import MAX_PATH_POINTS, SeedResponse, SeedStep, SeedTrial
from yoked.tasks.seeds.settings import SeedsSettings
from yoked.tasks.seeds.stimuli import HIGHEST, outcome_of

_BRIEFED = {
    "fixation_ms",
    "seed_ms",
    "response_limit_ms",
    "feedback_ms",
    "opacity_floor",
    "practice_trials",
    "opacity_check_pairs",
    "opacity_check_mistakes",
    "points_per_correct",
}
_VISIBLE = ("phase", "block", "domain", "water", "sun", "x", "y", "grow_side")


def briefing(settings: SeedsSettings) -> Json:
    lowest = min(min(point) for point in settings.stimuli.conceptual_training)
    gap = settings.opacity_check_gap
    lower_values = range(min(lowest, HIGHEST - gap), HIGHEST - gap + 1, gap)
    return settings.model_dump(include=_BRIEFED) | {
        "opacity_neighbours": [[value, value + gap] for value in lower_values],
        "max_path_points": MAX_PATH_POINTS,
    }


def reveal(step: SeedStep) -> Json:
    shown = {name: getattr(step, name) for name in _VISIBLE}
    if step.phase == "training":
        shown["answer"] = step.outcome
    elif step.phase == "navigation":
        shown["goal"] = step.outcome
    return shown


def score(settings: SeedsSettings, step: SeedStep, response: SeedResponse) -> SeedTrial:
    navigating = step.phase == "navigation"
    if navigating:
        if response.choice is not None or response.end_f1 is None or response.end_f2 is None:
            raise ValueError("A navigation trial takes end_f1 and end_f2, and no choice.")
        planted = (response.end_f1, response.end_f2)
        right = outcome_of(planted, step.band, settings.band_half_width) == step.outcome
    else:
        if (response.end_f1, response.end_f2, response.path) != (None, None, None):
            raise ValueError("Only a navigation trial takes end_f1, end_f2 or a path.")
        right = response.choice == step.outcome
    return SeedTrial(
        **vars(step),
        **vars(response),
        missed=not navigating and response.choice is None,
        accuracy=float(right),
        points=settings.points_per_correct * right,
    )
