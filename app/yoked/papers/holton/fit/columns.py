"""The fitted twin, and the columns of its table."""

from dataclasses import replace
from typing import Literal

from yoked.tasks.columns import Schema, optional
from yoked.tasks.plants.twins import LIVE

FITTED = replace(
    LIVE,
    name="fitted",
    pace="phase",
    fitted=True,
    description="The network that best explains the participant's answers in A and B. "
    "Not in the paper.",
)

ForecastCaveat = Literal["no_profile", "did_not_learn_b", "untested_design"]


class PlantFit(Schema):
    """Settings are posterior means. All is empty until B has ended, and rests on A and B alone."""

    laziness: float | None = optional(
        "Place on the scale from rich (0) to lazy (1): the logarithm of init_scale, "
        "over the range tried.",
    )
    laziness_low: float | None = optional("Its 95% interval's lower end.")
    laziness_high: float | None = optional("Its 95% interval's upper end.")
    init_scale: float | None = optional("Standard deviation of the network's first input weights.")
    learning_rate: float | None = optional("The network's step size.")
    anchoring: float | None = optional(
        "How far winter answers apply the network's rule to the summer feedback just "
        "shown (1), rather than give its winter output (0).",
    )
    mirroring: float | None = optional(
        "Share of winter answers, guesses aside, that turn the rule the wrong way.",
    )
    bias_deg: float | None = optional("A steady error in winter answers, positive clockwise.")
    winter_kappa: float | None = optional(
        "Von Mises concentration of winter answers, once practised."
    )
    winter_lapse: float | None = optional(
        "Share of winter answers that are guesses, once practised."
    )
    summer_lapse: float | None = optional(
        "Share of summer answers that are guesses, in the second halves of A and B.",
    )
    forecast: float | None = optional(
        "Probability of being a lumper, made when B ends. Empty where nobody is "
        "classed as lumper or splitter.",
    )
    forecast_caveat: ForecastCaveat | None = optional(
        "no_profile: the condition or the design classes nobody. did_not_learn_b: this "
        "person will not be classed. untested_design: the forecast was checked on the paper's "
        "design only, and this one differs.",
    )
    retest_loglik: float | None = optional(
        "Log-likelihood of the retest's winter answers, in nats a trial over guessing.",
    )
    retest_loglik_baseline: float | None = optional(
        "The same for a von Mises around the true location plus guesses, fitted to "
        "the winters of A and B.",
    )
