"""Matrices as grids of coloured cells."""

from collections.abc import Mapping

import numpy as np

from yoked.stats.samples import Values
from yoked.tasks.charts.theme import faceted, short
from yoked.tasks.records import Json


def matrix_chart(
    matrices: Mapping[str, Values], *, value_title: str, axis_title: str, size: int = 170
) -> Json:
    """A heat map for each titled matrix, on one colour scale. NaN leaves its cell blank."""
    rows = [
        {"facet": title, "row": row, "column": column, "value": short(float(value))}
        for title, matrix in matrices.items()
        for (row, column), value in np.ndenumerate(np.asarray(matrix, dtype=np.float64))
        if np.isfinite(value)
    ]
    axis = {"title": axis_title, "labels": False, "ticks": False, "domain": False}
    view = {
        "width": size,
        "height": size,
        "mark": "rect",
        "encoding": {
            "x": {"field": "column", "type": "ordinal", "axis": axis},
            "y": {"field": "row", "type": "ordinal", "axis": axis},
            "color": {
                "field": "value",
                "type": "quantitative",
                "scale": {"scheme": "cividis"},
                "legend": {"title": value_title, "gradientThickness": 10},
            },
        },
    }
    return faceted(view, list(matrices), rows)
