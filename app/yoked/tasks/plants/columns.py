"""The plant task's tables.

Places on the dial are radians in [0, 2π), clockwise from the top. Differences between places are
radians in [−π, π), positive clockwise.
"""

import math
from typing import Annotated, Literal

from pydantic import Field

from yoked.tasks.columns import Milliseconds, Response, Step, Trial, optional
from yoked.tasks.plants.design import PHASE_NAME, PlantSet
from yoked.tasks.plants.settings import PICTURES

Season = Literal["summer", "winter"]
OnsetChoice = Literal["start", "halfway"]
Place = Annotated[float, Field(ge=0, le=math.tau)]


class PlantStep(Step):
    phase: str = Field(
        pattern=PHASE_NAME,
        description="As the design names it. The paper's are `a`, `b`, `retest` and `onset`.",
    )
    block: int = Field(ge=0, description="Block within the phase, from 0.")
    plant: int = Field(ge=0, lt=PICTURES, description="The picture shown, from 0.")
    plant_set: PlantSet = Field(description="The set that the plant belongs to.")
    season: Season | None = optional("The season asked about; empty for an onset question.")
    location_rad: Place | None = optional(
        "Where the plant truly grows, clockwise from the dial's top."
    )
    feedback_rad: Place | None = optional(
        "The location shown as feedback; empty if none was shown."
    )


class PlantResponse(Response):
    response_rad: Place | None = optional(
        "Where the plant was placed, clockwise from the dial's top."
    )
    keyboard_start_rad: Place | None = optional(
        "The random place where the marker appeared, if a key moved it."
    )
    dial_px: float | None = Field(
        default=None, ge=0, le=100_000, description="The dial's diameter, in CSS pixels."
    )
    first_input_ms: Milliseconds | None = optional(
        "Time from the display to the first input on the dial."
    )
    onset_choice: OnsetChoice | None = optional(
        "When they said that they had first seen the plant."
    )


class PlantTrial(PlantResponse, PlantStep, Trial):
    error_rad: float | None = optional("Response minus true location, from −π to π.")
