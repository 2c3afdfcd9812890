"""What the browser is told, and what the server makes of its answer."""

import math

from yoked.stats.circular import accuracy, signed, wrap
from yoked.tasks.plants.columns import (
    OnsetChoice,
    PlantResponse,
    PlantStep,
    PlantTrial,
)
from yoked.tasks.plants.design import PlantSet
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.records import Json

RIGHT_ONSET: dict[PlantSet, OnsetChoice] = {"a": "start", "b": "halfway"}


def briefing(settings: PlantSettings) -> Json:
    """Enough to show feedback and count its points offline."""
    return settings.model_dump(
        include={"feedback_ms", "points_window_deg", "points_scale", "max_points"}
    )


def reveal(step: PlantStep) -> Json:
    if step.season is None:
        return {"kind": "onset", "plant": step.plant}
    return {
        "kind": "dial",
        "plant": step.plant,
        "season": step.season,
        "feedback_rad": step.feedback_rad,
    }


def dial_points(settings: PlantSettings, distance_rad: float) -> int:
    if distance_rad > math.radians(settings.points_window_deg):
        return 0
    if distance_rad == 0:
        return settings.max_points
    points = round(-settings.points_scale * math.log(distance_rad))
    return min(max(points, 0), settings.max_points)


def score(settings: PlantSettings, step: PlantStep, response: PlantResponse) -> PlantTrial:
    if step.location_rad is None:
        if response.onset_choice is None or response.response_rad is not None:
            raise ValueError("An onset question takes an onset_choice and no response_rad.")
        right = response.onset_choice == RIGHT_ONSET.get(step.plant_set)
        return PlantTrial(
            **vars(step), **vars(response), accuracy=right, points=right * settings.onset_points
        )
    if response.response_rad is None or response.onset_choice is not None:
        raise ValueError("A dial trial takes a response_rad and no onset_choice.")
    error = signed(response.response_rad - step.location_rad)
    target = step.location_rad if step.feedback_rad is None else step.feedback_rad
    return PlantTrial(
        **vars(step),
        **vars(response) | {"response_rad": wrap(response.response_rad)},
        error_rad=error,
        accuracy=accuracy(error),
        points=dial_points(settings, abs(signed(response.response_rad - target))),
    )
