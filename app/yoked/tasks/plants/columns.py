"""The plant task's tables.

Places on the dial are radians in [0, 2π), clockwise from the top. Differences between places are
radians in [−π, π), positive clockwise.
"""

import math
from typing import Annotated, Literal

from pydantic import Field

from yoked.tasks.columns import Milliseconds, Response, Schema, Step, Trial, optional
from yoked.tasks.plants.settings import PICTURES

PhaseName = Literal["a", "b", "retest", "onset"]
PlantSet = Literal["a", "b"]
Season = Literal["summer", "winter"]
OnsetChoice = Literal["start", "halfway"]
Place = Annotated[float, Field(ge=0, le=math.tau)]


class PlantStep(Step):
    phase: PhaseName = Field(description="Task A, task B, the retest of A, or the onset test.")
    block: int = Field(ge=0, description="Block within the phase, from 0.")
    plant: int = Field(ge=0, lt=PICTURES, description="The picture shown, from 0 to 11.")
    plant_set: PlantSet = Field(description="The task that the plant belongs to.")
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


class LearnerMeasures(Schema):
    """Those that people and twins share. Each is empty until its phases have ended."""

    transfer: float | None = optional(
        "Winter accuracy in the first block of B, minus that in the last block of A.",
    )
    interference: float | None = optional(
        "Weight on rule B in a von Mises mixture of the rules applied in the retest. "
        "Empty where the two rules are the same.",
    )
    interference_kappa: float | None = optional("Concentration that the mixture's two parts share.")
    interference_flat: bool | None = optional(
        "The concentration is under 0.1: the retest looks like guessing, and "
        "interference says little.",
    )
    learned_b: bool | None = optional(
        "After B's first block, the applied rules were closer to rule B than to A.",
    )
    profile: Literal["lumper", "splitter"] | None = optional(
        "In Near, having learned B: a lumper kept to rule B in the retest, and a "
        "splitter went back to rule A.",
    )
    generalisation: float | None = optional("Winter accuracy for A's held-out plant, late in A.")
    summer_accuracy: float | None = optional("Mean summer accuracy in A.")


class PlantMeasures(LearnerMeasures):
    onset_recall: float | None = optional("Share of onset questions answered rightly.")


class PlantTwinMeasures(LearnerMeasures):
    dimensions_after_a: int | None = optional(
        "Principal components that hold 99% of the variance in hidden activity after A.",
    )
    dimensions_after_b: int | None = optional("The same, after B.")
    principal_angle_deg: float | None = optional(
        "After B, the smallest angle between the planes of A's and B's plants in the hidden layer.",
    )
