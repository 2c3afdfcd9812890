"""These models give the validation, the settings form, the export's columns and its codebook."""

from typing import Literal

from pydantic import Field

from yoked.tasks.columns import Model, Response, Step, Trial, TwinTrial

Door = Literal["left", "right"]


class DoorsSettings(Model):
    phase_trials: int = Field(default=30, ge=1, le=500, description="Trials in each half.")
    reliability: float = Field(
        default=0.8, ge=0.5, le=1, description="How often the better door hides the coin."
    )
    feedback_ms: int = Field(default=700, ge=50, le=10_000, description="How long a coin shows.")
    learning_rate: float = Field(default=0.8, gt=0, le=10, description="The twin's step size.")


class DoorsStep(Step):
    better: Door = Field(description="The door that more often hides the coin.")
    coin: Door = Field(description="The door that hides it on this trial.")


class DoorsResponse(Response):
    choice: Door = Field(description="The door opened.")


class DoorsTrial(Trial, DoorsResponse, DoorsStep):
    pass


class DoorsTwinTrial(TwinTrial):
    p_right: float | None = Field(default=None, description="The twin's output before learning.")


class DoorsMeasures(Model):
    early_accuracy: float | None = Field(
        default=None, description="Share of the first half's choices that took the better door."
    )
    late_accuracy: float | None = Field(default=None, description="The same in the second half.")
