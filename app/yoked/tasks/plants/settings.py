"""Every number of the design. The defaults are those of Holton et al. (2025)."""

from typing import Literal, Self, get_args

from pydantic import Field, model_validator

from yoked.tasks.columns import Schema

Condition = Literal["same", "near", "far"]

PICTURES = 12
"""The plants that have been drawn. A twin has one input for each."""


class PlantSettings(Schema):
    conditions: tuple[Condition, ...] = Field(
        default=get_args(Condition),
        min_length=1,
        description="The conditions that participants are assigned to.",
    )
    plants_per_task: int = Field(
        default=6, ge=3, le=PICTURES // 2, description="Plants in task A, and in task B."
    )
    blocks_a: int = Field(
        default=10, ge=1, le=40, description="Blocks of task A. A block shows each plant once."
    )
    blocks_b: int = Field(default=10, ge=1, le=40, description="Blocks of task B.")
    blocks_retest: int = Field(default=10, ge=1, le=40, description="Blocks of the retest of A.")
    onset_repeats: int = Field(
        default=2, ge=0, le=10, description="Onset questions about each plant; 0 for no onset test."
    )
    rests_per_phase: int = Field(
        default=0,
        ge=0,
        le=5,
        description="Self-paced rests within each of A, B and the retest. They keep two blocks "
        "away from a change of phase, so that they give none away.",
    )
    held_out_plants: int = Field(
        default=1, ge=0, le=2, description="Plants in each task whose winter gets no feedback."
    )
    summer_jitter_deg: float = Field(
        default=15.0,
        ge=0,
        le=90,
        description="Standard deviation of summer locations around even spacing.",
    )
    rule_min_deg: float = Field(
        default=60.0, ge=0, le=180, description="Smallest size of rule A, from summer to winter."
    )
    rule_max_deg: float = Field(default=150.0, ge=0, le=180, description="Largest size of rule A.")
    near_shift_deg: float = Field(
        default=30.0, ge=0, le=180, description="How far rule B is from rule A in Near."
    )
    far_shift_deg: float = Field(
        default=180.0, ge=0, le=180, description="How far rule B is from rule A in Far."
    )
    feedback_noise_deg: float = Field(
        default=5.0,
        ge=0,
        le=45,
        description="Standard deviation of the feedback around the true location.",
    )
    feedback_ms: int = Field(
        default=1000, ge=0, le=10_000, description="How long feedback stays on the dial."
    )
    points_window_deg: float = Field(
        default=30.0, gt=0, le=180, description="A response further off than this earns nothing."
    )
    points_scale: float = Field(
        default=2.0,
        gt=0,
        le=100,
        description="Points are this times minus the logarithm of the distance in radians.",
    )
    max_points: int = Field(
        default=10, ge=1, le=1000, description="The most points that one placement can earn."
    )
    onset_points: int = Field(
        default=2, ge=0, le=1000, description="Points for a right answer to an onset question."
    )
    chance_trials: int = Field(
        default=24,
        ge=2,
        le=480,
        description="How many of the last trials of A decide whether someone is at chance.",
    )
    chance_alpha: float = Field(
        default=0.05, gt=0, lt=1, description="Level of the test that someone is above chance."
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.rule_min_deg > self.rule_max_deg:
            raise ValueError("rule_min_deg is above rule_max_deg. Lower it, or raise the other.")
        if len(set(self.conditions)) < len(self.conditions):
            raise ValueError("conditions names a condition twice. List each once.")
        return self

    @property
    def block_trials(self) -> int:
        """Each plant is placed in summer, then in winter."""
        return 2 * self.plants_per_task

    @property
    def has_profiles(self) -> bool:
        """Whether anyone can be classed as a lumper or a splitter."""
        return "near" in self.conditions and self.near_shift_deg > 0 and self.blocks_b > 1

    def rule_shift_deg(self, condition: str) -> float:
        return {"same": 0.0, "near": self.near_shift_deg, "far": self.far_shift_deg}[condition]
