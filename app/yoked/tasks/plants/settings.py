"""Every number of the design. The defaults are those of Holton et al. (2025)."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from yoked.tasks.adaptive import AdaptiveSettings
from yoked.tasks.columns import Name, Schema
from yoked.tasks.file_names import FileName
from yoked.tasks.plants.design import Design, PlantPhase, Rule, design_for, papers_phases

PapersCondition = Literal["same", "near", "far"]

FEWEST_INPUTS, PICTURES = 12, 24
"""The paper's plants, and all that have been drawn. A twin has an input for each that is dealt."""
MOST_TRIALS = 5_000

PAPERS_BLOCKS = ("blocks_a", "blocks_b", "blocks_retest")


class Shift(Schema):
    name: Name = Field(description="The condition's name.")
    shift_deg: float = Field(ge=0, le=180, description="How far rule B is from rule A.")


def _as_condition(given: Any) -> Any:
    """Checked here, since an error for each thing that it could have been would only confuse."""
    if isinstance(given, dict):
        return Shift.model_validate(given)
    if not isinstance(given, Shift) and given not in get_args(PapersCondition):
        raise ValueError(
            'Write "same", "near" or "far", or a shift of your own: '
            '{ name = "mid", shift_deg = 90 }.'
        )
    return given


class PlantSettings(AdaptiveSettings):
    conditions: tuple[Annotated[PapersCondition | Shift, BeforeValidator(_as_condition)], ...] = (
        Field(
            default=get_args(PapersCondition),
            min_length=1,
            max_length=12,
            description="The conditions that participants are assigned to: shifts of the rule.",
        )
    )
    sets: dict[Literal["b", "c", "d"], Rule] = Field(
        default_factory=dict,
        description="The rule of each later set of plants. Unless it is given here, rule B is rule "
        "A plus the condition's shift.",
    )
    phases: tuple[PlantPhase, ...] = Field(
        default=(),
        max_length=12,
        description="In order. If there are none, they are the paper's: A, B and a retest of A.",
    )
    plants_per_task: int = Field(default=6, ge=3, le=6, description="Plants in each set.")
    own_pictures: tuple[FileName, ...] = Field(
        default=(),
        max_length=PICTURES,
        description="The study's files to show in place of our drawings, at least one for each "
        "plant. They are dealt to the sets at random, and `plant` counts them from 0.",
    )
    blocks_a: int = Field(
        default=10, ge=1, le=40, description="Blocks of task A. A block shows each plant once."
    )
    blocks_b: int = Field(default=10, ge=1, le=40, description="Blocks of task B.")
    blocks_retest: int = Field(default=10, ge=1, le=40, description="Blocks of the retest of A.")
    onset_repeats: int = Field(
        default=2,
        ge=0,
        le=10,
        description="Onset questions about each plant; 0 for no onset test. There is one "
        "only if there are two sets, and B begins after A.",
    )
    rests_per_phase: int = Field(
        default=0,
        ge=0,
        le=5,
        description="Self-paced rests within each phase. They keep two blocks "
        "away from a change of phase, so that they give none away.",
    )
    held_out_plants: int = Field(
        default=1, ge=0, le=2, description="Plants in each set whose winter gets no feedback."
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
        description="How many of the first phase's last trials decide who is at chance.",
    )
    chance_alpha: float = Field(
        default=0.05, gt=0, lt=1, description="Level of the test that someone is above chance."
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.rule_min_deg > self.rule_max_deg:
            raise ValueError("rule_min_deg is above rule_max_deg. Lower it, or raise the other.")
        if len(self.shifts_deg) < len(self.conditions):
            raise ValueError("conditions names a condition twice. List each once.")
        if self.shifts_deg.get("same"):
            raise ValueError("The condition same has no shift. Give this one another name.")
        if taken := self.shifts_deg.keys() & {"lumper", "splitter"}:
            raise ValueError(f"{min(taken)} is the name of a profile. Give the condition another.")
        defaults = type(self).model_fields
        changed = [name for name in PAPERS_BLOCKS if getattr(self, name) != defaults[name].default]
        if self.phases and changed:
            raise ValueError(f"With phases, {changed[0]} has no effect. Set that phase's blocks.")
        self.design.check(conditions=len(self.conditions))
        if (trials := self.design.stretches[-1].stop) > MOST_TRIALS:
            raise ValueError(f"These phases have {trials:,} trials. The most is {MOST_TRIALS:,}.")
        self._check_own_pictures()
        return self

    def _check_own_pictures(self) -> None:
        own, sets = self.own_pictures, len(self.design.rules)
        if twice := [name for name in own if own.count(name) > 1]:
            raise ValueError(f"own_pictures names {twice[0]} twice. List each once.")
        if 0 < len(own) < sets * self.plants_per_task:
            raise ValueError(
                f"{sets} sets of {self.plants_per_task} plants need {sets * self.plants_per_task} "
                f"pictures, and you have chosen {len(own)} of your own. Choose more, or lower "
                "plants_per_task."
            )

    def changed(self, **changes: Any) -> Self:
        return self.model_validate(self.model_dump() | changes)

    @property
    def design(self) -> Design:
        blocks = self.blocks_a, self.blocks_b, self.blocks_retest
        return design_for(
            self.phases or papers_phases(*blocks), tuple(self.sets.items()), self.plants_per_task
        )

    @property
    def has_papers_course(self) -> bool:
        """A, then B, then a retest of A, with every plant once in every block."""
        return self.design.is_papers and not self.adaptive.phases

    @property
    def shifts_deg(self) -> dict[str, float]:
        """By condition."""
        papers = {"same": 0.0, "near": self.near_shift_deg, "far": self.far_shift_deg}
        return dict(
            (each, papers[each]) if isinstance(each, str) else (each.name, each.shift_deg)
            for each in self.conditions
        )

    @property
    def pictures(self) -> int:
        """How many the sets are dealt from."""
        needed = len(self.design.rules) * self.plants_per_task
        return len(self.own_pictures) or max(needed, FEWEST_INPUTS)

    @property
    def block_trials(self) -> int:
        """In a block of one set, each plant is placed in summer, then in winter."""
        return 2 * self.plants_per_task

    @property
    def onset_questions(self) -> int:
        return self.onset_repeats * self.block_trials * self.design.has_onsets

    def rule_shift_deg(self, condition: str, plant_set: str = "b") -> float:
        """From rule A, in the direction of the shift, from −180 to 180."""
        return self.design.rules[plant_set].from_a_deg(self.shifts_deg[condition])
