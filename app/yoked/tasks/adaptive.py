"""The settings by which a design has its blocks chosen for each person while they play."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from yoked.tasks.columns import Schema

DISCRIMINATE, TEACH, RANDOM = OUR_POLICIES = ("discriminate", "teach", "random")

InstalledName = Annotated[str, Field(pattern=r"^\w[\w .-]{0,99}$")]


class Adaptive(Schema):
    phases: tuple[str, ...] = Field(
        default=(),
        description="The phases whose blocks a policy chooses for each person. With none, everyone "
        "gets the fixed design.",
    )
    policy: InstalledName = Field(
        default=DISCRIMINATE,
        description="`discriminate` tells the models apart, `teach` improves a measure, and "
        "`random` is their control. Any other name is a policy of the lab's own.",
    )
    models: tuple[InstalledName, ...] = Field(
        default=(),
        max_length=12,
        description="Those that `discriminate` and `teach` fit to each person. With none, they "
        "use the whole library.",
    )
    aim: Literal["models", "parameters"] = Field(
        default="models",
        description="What `discriminate` is to find out: which model is right, or its parameters.",
    )
    measure: str = Field(default="", max_length=100, description="What `teach` is to improve.")
    better: Literal["higher", "lower"] = Field(
        default="higher", description="Which way that measure is better."
    )
    options: dict[str, bool | int | float | str] = Field(
        default_factory=dict,
        description="What a lab's own policy is handed, such as `memory = 24`.",
    )
    block_trials: int = Field(default=12, ge=2, le=200, description="Trials in a chosen block.")
    alternatives: int = Field(
        default=16, ge=2, le=64, description="How many blocks each choice is made among."
    )
    lead_trials: int = Field(
        default=4,
        ge=1,
        le=199,
        description="How many trials before its block a choice is begun, so that nobody waits.",
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.lead_trials >= self.block_trials:
            raise ValueError("lead_trials must be fewer than block_trials. Lower it.")
        for name in ("phases", "models"):
            if len(set(getattr(self, name))) < len(getattr(self, name)):
                raise ValueError(f"{name} has a name twice. List each once.")
        if self.phases and self.policy == TEACH and not self.measure:
            raise ValueError("The policy teach needs a measure to improve.")
        return self


FIXED = Adaptive()


class AdaptiveSettings(Schema):
    """A task whose settings extend this, in place of `Schema`, can have adaptive blocks."""

    # Left out while unused, so that it is no part of other designs.
    adaptive: Adaptive = Field(
        default=FIXED,
        exclude_if=lambda given: given == FIXED,
        description="Blocks that are chosen for each person while they play.",
    )
