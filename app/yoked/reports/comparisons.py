"""The table with one statistical test a row."""

from collections.abc import Sequence
from sys import float_info

from pydantic import Field

from yoked.datasets.table import FileTable
from yoked.stats.bayes import PRIOR_SCALE
from yoked.stats.result import Alternative
from yoked.tasks.columns import Schema
from yoked.tasks.panels import Comparison, Panel
from yoked.tasks.records import Json

_WITHHELD = ("p", "statistic", "bayes_factor", "log10_bayes_factor", "bayes_factor_one_sided")
"""With the degrees of freedom, each of the others gives p away."""


class ComparisonRow(Schema):
    learner: str = Field(description="`human`, or the twin and protocol that were tested.")
    name: str = Field(description="The test's short name.")
    title: str = Field(description="The test, in words.")
    statistic_name: str = Field(description="t or F.")
    statistic: float = Field(description="Its value.")
    df: float = Field(description="Degrees of freedom; for F, the denominator's.")
    df_numerator: float | None = Field(description="For F, the numerator's.")
    alternative: Alternative = Field(description="The alternative hypothesis.")
    p: float = Field(description="Not corrected for multiple comparisons.")
    n: int = Field(description="The learners in the test.")
    effect_name: str = Field(description="Cohen's d, d_z for pairs, or partial eta squared.")
    effect_size: float = Field(description="Its value.")
    effect_low: float = Field(description="Lower end of its two-sided 95% interval.")
    effect_high: float = Field(description="Upper end of that interval.")
    difference: float | None = Field(description="For t, the difference in the measure's units.")
    difference_low: float | None = Field(description="Lower end of its two-sided 95% interval.")
    difference_high: float | None = Field(description="Upper end of that interval.")
    published: str | None = Field(description="What the paper reported for the same test.")
    bayes_factor: float | None = Field(
        description="For t, the two-sided JZS Bayes factor for an effect over none (BF10), with a "
        f"Cauchy prior of scale {PRIOR_SCALE} on d. Empty above 1e308: see log10_bayes_factor."
    )
    log10_bayes_factor: float | None = Field(description="Its logarithm to base 10.")
    bayes_factor_one_sided: float | None = Field(
        description="For a one-sided t, the Bayes factor for an effect in the predicted direction "
        "over none. Empty above 1e308."
    )


def comparison_row(comparison: Comparison, *, show_p: bool = True) -> Json:
    test = comparison.inference
    fields = vars(comparison) | vars(test)
    fields |= {
        "published": comparison.published or None,
        "bayes_factor": _power_of_ten(test.log10_bayes_factor),
        "bayes_factor_one_sided": _power_of_ten(test.log10_one_sided_factor),
    }
    if not show_p:
        fields |= dict.fromkeys(_WITHHELD)
    return {name: fields[name] for name in ComparisonRow.model_fields}


def _power_of_ten(exponent: float | None) -> float | None:
    return None if exponent is None or exponent > float_info.max_10_exp else 10.0**exponent


def tests_table(panels: Sequence[Panel]) -> FileTable:
    rows = (comparison_row(each) for panel in panels for each in panel.comparisons)
    return FileTable.of_rows("tests", "One row for each statistical test.", (ComparisonRow,), rows)
