"""The sample that each of a task's main tests needs."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

from pydantic import Field

from yoked.analysis.forecast import Forecast
from yoked.stats.anova import whole_crossing
from yoked.stats.power import AssumedEffect, power, sample_needed
from yoked.tasks.columns import Schema

SMALLER_EFFECT = 0.75


class Aim(Schema):
    power: float = Field(
        default=0.8, ge=0.5, le=0.999, description="The chance of finding an effect that is there."
    )
    alpha: float = Field(default=0.05, ge=0.0001, le=0.2, description="The level of each test.")


class Need(Schema):
    """The numbers of people are for each condition that the test uses; empty if out of reach."""

    name: str = Field(description="The test, named as in the results.")
    title: str = Field(description="The test, in words.")
    sides: Literal[1, 2] = Field(description="Whether it is one-sided or two-sided.")
    effect_name: Literal["d", "f"] = Field(description="Cohen's d for a t-test; f for an ANOVA.")
    effect_size: float = Field(description="The effect that is assumed.")
    included: int | None = Field(description="Included people needed in each condition.")
    finishers: int | None = Field(description="People to pay in each condition, with the excluded.")
    finishers_if_smaller: int | None = Field(
        description="The same, if the effect is a quarter smaller."
    )
    power_at_targets: float = Field(description="The power that the study's targets give.")


def planned_effects(forecast: Forecast, targets: Mapping[str, int]) -> list[AssumedEffect]:
    """As the results will test them: all but a difference of two are made on what is run."""
    planned = []
    for effect in forecast.effects:
        run = replace(effect, groups=[each for each in effect.groups if each.condition in targets])
        if effect.factors:
            kept = whole_crossing([each.levels for each in run.groups])
            run = replace(run, groups=[run.groups[at] for at in kept])
        if effect.contrast is None:
            planned += [run] * (run.weights is not None)
        elif run == effect:
            planned.append(run)
        elif run.groups and len(set(effect.contrast)) == 1:  # A mean over the groups.
            planned.append(replace(run, contrast=[1 / len(run.groups)] * len(run.groups)))
    return planned


def needs(forecast: Forecast, *, targets: Mapping[str, int], aim: Aim) -> list[Need]:
    def included(effect: AssumedEffect) -> int | None:
        return sample_needed(effect, wanted=aim.power, alpha=aim.alpha)

    def finishers(effect: AssumedEffect) -> int | None:
        needed, share = included(effect), forecast.included_share
        return math.ceil(needed / share) if needed and share else None

    return [
        Need(
            name=effect.name,
            title=effect.title,
            sides=1 if effect.one_sided else 2,
            effect_name="f" if effect.contrast is None else "d",
            effect_size=effect.size,
            included=included(effect),
            finishers=finishers(effect),
            finishers_if_smaller=finishers(effect.scaled(SMALLER_EFFECT)),
            power_at_targets=power(effect, targets, alpha=aim.alpha),
        )
        for effect in planned_effects(forecast, targets)
    ]
