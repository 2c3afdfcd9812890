"""The table with one statistical test a row."""

from collections.abc import Sequence

from pydantic import Field

from yoked.datasets.table import FileTable
from yoked.stats.result import Alternative
from yoked.tasks.columns import Schema
from yoked.tasks.panels import Comparison, Panel
from yoked.tasks.records import Json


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


def comparison_row(comparison: Comparison) -> Json:
    fields = vars(comparison) | vars(comparison.inference)
    row = {name: fields[name] for name in ComparisonRow.model_fields}
    return row | {"published": comparison.published or None}


def tests_table(panels: Sequence[Panel]) -> FileTable:
    rows = (comparison_row(each) for panel in panels for each in panel.comparisons)
    return FileTable.of_rows("tests", "One row for each statistical test.", (ComparisonRow,), rows)
