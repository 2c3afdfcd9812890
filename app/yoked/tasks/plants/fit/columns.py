"""The columns of the fits table."""

from typing import Literal

from pydantic import Field

from yoked.tasks.columns import Model

ForecastCaveat = Literal["no_profile", "did_not_learn_b", "untested_design"]


class PlantFit(Model):
    """Settings are posterior means. All is empty until B has ended, and rests on A and B alone."""

    laziness: float | None = Field(
        default=None,
        description="Place on the scale from rich (0) to lazy (1): the logarithm of init_scale, "
        "over the range tried.",
    )
    laziness_low: float | None = Field(default=None, description="Its 95% interval's lower end.")
    laziness_high: float | None = Field(default=None, description="Its 95% interval's upper end.")
    init_scale: float | None = Field(
        default=None, description="Standard deviation of the network's first input weights."
    )
    learning_rate: float | None = Field(default=None, description="The network's step size.")
    anchoring: float | None = Field(
        default=None,
        description="How far winter answers apply the network's rule to the summer feedback just "
        "shown (1), rather than give its winter output (0).",
    )
    mirroring: float | None = Field(
        default=None,
        description="Share of winter answers, guesses aside, that turn the rule the wrong way.",
    )
    bias_deg: float | None = Field(
        default=None, description="A steady error in winter answers, positive clockwise."
    )
    winter_kappa: float | None = Field(
        default=None, description="Von Mises concentration of winter answers, once practised."
    )
    winter_lapse: float | None = Field(
        default=None, description="Share of winter answers that are guesses, once practised."
    )
    summer_lapse: float | None = Field(
        default=None,
        description="Share of summer answers that are guesses, in the second halves of A and B.",
    )
    forecast: float | None = Field(
        default=None,
        description="Probability of being a lumper, made when B ends. Empty where nobody is "
        "classed as lumper or splitter.",
    )
    forecast_caveat: ForecastCaveat | None = Field(
        default=None,
        description="no_profile: the condition or the design classes nobody. did_not_learn_b: this "
        "person will not be classed. untested_design: the forecast was checked on the paper's "
        "design only, and this one differs.",
    )
    retest_loglik: float | None = Field(
        default=None,
        description="Log-likelihood of the retest's winter answers, in nats a trial over guessing.",
    )
    retest_loglik_baseline: float | None = Field(
        default=None,
        description="The same for a von Mises around the true location plus guesses, fitted to "
        "the winters of A and B.",
    )
