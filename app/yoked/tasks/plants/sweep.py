"""The settings of a plant twin that can be swept, and the measures that a sweep keeps."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal

from pydantic import Field

from yoked.tasks.columns import Model
from yoked.tasks.plants.measures import failed_b
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.plants.twin_specs import TWINS
from yoked.tasks.records import Scalar, SessionData, TwinSpec
from yoked.tasks.sweeping import Effort, Level, Sweeper, Swept

LUMPS = {"lumper": 1.0, "splitter": 0.0, None: None}

_LINEAR_STEP_SECONDS = 4e-9
_LINEAR_MEASURES_SECONDS = 4e-5
_RELU_STEP_SECONDS = 6e-5
_RELU_UNIT_SECONDS = 8e-9


class PlantPoint(Model):
    architecture: Literal["linear", "relu"] = Field(
        title="Architecture", description="What the hidden units do with their input."
    )
    passes: int = Field(
        ge=1, le=1000, title="Passes", description="Times through each phase before the next."
    )
    width: int = Field(ge=2, le=1000, title="Width", description="The number of hidden units.")
    learning_rate: float = Field(gt=0, le=1, title="Learning rate", description="The step size.")
    init_scale: float = Field(
        gt=0,
        le=10,
        title="Initial scale",
        description="Standard deviation of the first input weights.",
    )


class PlantSweepMeasures(Model):
    transfer: float | None = Field(
        title="Transfer",
        description="Winter accuracy in the first block of B, minus that in the last block of A.",
    )
    interference: float | None = Field(
        title="Interference",
        description="The weight on rule B in the retest. People who did not learn B are left out.",
    )
    lumper: float | None = Field(
        title="Share of lumpers",
        description="In Near, having learned B: 1 for a lumper and 0 for a splitter.",
    )
    generalisation: float | None = Field(
        title="Generalisation", description="Winter accuracy for A's held-out plant."
    )
    summer_accuracy: float | None = Field(
        title="Summer accuracy", description="Mean summer accuracy the first time through A."
    )
    dimensions_after_a: float | None = Field(
        title="Dimensions after A",
        description="Principal components that hold 99% of the variance in hidden activity.",
    )
    dimensions_after_b: float | None = Field(
        title="Dimensions after B",
        description="Principal components that hold 99% of the variance in hidden activity.",
    )
    principal_angle_deg: float | None = Field(
        title="Principal angle (degrees)",
        description="After B, the smallest angle between the planes of A's and B's plants.",
    )


class PlantSweeper(Sweeper[PlantPoint]):
    point_model = PlantPoint
    measures_model = PlantSweepMeasures
    suggested: ClassVar[Mapping[str, Sequence[Level]]] = {
        "learning_rate": (0.001, 0.003, 0.01),
        "init_scale": (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 2.0),
    }

    def __init__(self, settings: PlantSettings) -> None:
        self.settings = settings

    def twins(self) -> Sequence[TwinSpec]:
        trained = (twin for twin in TWINS if not twin.fitted)
        return sorted(trained, key=lambda twin: not twin.from_paper)

    def point_of(self, twin: TwinSpec) -> PlantPoint:
        network = self.settings.twins
        return PlantPoint(
            architecture=network.architecture,
            width=network.hidden_units,
            **network.regime(twin.name)._asdict(),
        )

    def effort(self, point: PlantPoint) -> Effort:
        blocks = self.settings.blocks_a + self.settings.blocks_b + self.settings.blocks_retest
        steps = point.passes * blocks * self.settings.block_trials
        if point.architecture == "linear":
            seconds = steps * _LINEAR_STEP_SECONDS + _LINEAR_MEASURES_SECONDS
            return Effort(seconds_each=seconds, batch=point.passes)
        return Effort(
            seconds_each=steps * _RELU_UNIT_SECONDS * (point.width + 20) + 1e-3,
            seconds_per_batch=steps * _RELU_STEP_SECONDS,
            batch=(point.passes, point.width),
        )

    def train(
        self, twin: TwinSpec, sessions: Sequence[SessionData], points: Sequence[PlantPoint]
    ) -> Sequence[Swept]:
        from yoked.tasks.plants.sweep_training import train_points

        # Each twin has a random start of its own, which its point in the grid must have too.
        owners = {self.point_of(each): each.name for each in (*self.twins(), twin)}
        starts = [owners.get(point, twin.name) for point in points]
        return train_points(self.settings, twin.protocol, sessions, points, starts)

    def of_person(self, measures: Mapping[str, Scalar]) -> Mapping[str, Scalar]:
        profile = measures.get("profile")
        return {
            **measures,
            "interference": None if failed_b(measures) else measures.get("interference"),
            "lumper": LUMPS[str(profile) if profile else None],
        }
