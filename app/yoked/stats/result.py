"""The outcome of one statistical test."""

from dataclasses import dataclass
from typing import Literal

Alternative = Literal["two-sided", "greater", "less"]


@dataclass(frozen=True, kw_only=True)
class Inference:
    """Everything needed to report a test: n, statistic, p, effect size and its 95% interval."""

    statistic_name: Literal["t", "F"]
    statistic: float
    df: float
    """For F, the denominator's."""
    df_numerator: float | None = None
    alternative: Alternative
    p: float
    n: int
    effect_name: str
    effect_size: float
    effect_low: float
    effect_high: float
    difference: float | None = None
    """For t, the difference in the measure's own units, with its interval below."""
    difference_low: float | None = None
    difference_high: float | None = None
    log10_bayes_factor: float | None = None
    """For t, two-sided like the intervals. The factor itself can be too large for a float."""
    log10_one_sided_factor: float | None = None
    """For a one-sided t, the same for an effect in the predicted direction."""
