"""Vega-Lite charts in one style. Rows are aggregated here, so a spec is small for any sample."""

from yoked.tasks.charts.curves import Curve, curve_chart
from yoked.tasks.charts.distributions import MEANS_KEY, Sample, histogram_chart, means_chart
from yoked.tasks.charts.matrices import matrix_chart
from yoked.tasks.charts.theme import (
    GREY,
    HUMAN_COLOUR,
    TWIN_COLOURS,
    Guide,
    colour_encoding,
    themed,
)

__all__ = [
    "GREY",
    "HUMAN_COLOUR",
    "MEANS_KEY",
    "TWIN_COLOURS",
    "Curve",
    "Guide",
    "Sample",
    "colour_encoding",
    "curve_chart",
    "histogram_chart",
    "matrix_chart",
    "means_chart",
    "themed",
]
