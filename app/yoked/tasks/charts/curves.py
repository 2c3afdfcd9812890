"""Lines over time, with a band for the uncertainty of their mean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from yoked.stats.samples import Values, mean_with_margin
from yoked.tasks.charts.theme import (
    Guide,
    colour_encoding,
    colours_of,
    faceted,
    group_interval,
    guide_layers,
    guide_rows,
    in_order,
    interval_row,
    part,
    quantity,
    short,
    tooltip,
)
from yoked.tasks.limits import UNLIMITED, Limits
from yoked.tasks.records import Json

_DASHES = ([1, 0], [6, 2], [2, 2], [8, 2, 2, 2])


@dataclass(frozen=True, kw_only=True)
class Curve:
    x: Sequence[float]
    values: Values
    """Shaped (learners, points). No learner gives no line."""
    series: str = ""
    facet: str = ""
    limits: Limits = UNLIMITED
    """Of its measure. Its band is cut off at them, or at the ends of a `y_domain`."""
    intervals: Sequence[Sequence[float]] = ()
    """For one learner, the low and the high end at each point, which give them a band."""
    of_people: bool = False
    """It is the mean of a group of people, even where only one of them has a value."""


def curve_chart(
    curves: Sequence[Curve],
    *,
    x_title: str,
    y_title: str,
    colours: Mapping[str, str] | None = None,
    x_domain: Sequence[float] | None = None,
    y_domain: Sequence[float] | None = None,
    x_guides: Sequence[Guide] = (),
    y_guides: Sequence[Guide] = (),
    x_ticks: Sequence[float] = (),
    x_log: bool = False,
    points: bool = False,
    width: int = 220,
    height: int = 170,
) -> Json:
    """Mean curves with 95% bands. With `x_domain` given, more data change only the rows."""
    facets = in_order(curve.facet for curve in curves)
    colour = colour_encoding(colours_of((curve.series for curve in curves), colours))
    if colour["legend"]:
        colour["legend"] |= {"symbolType": "stroke", "symbolSize": 400, "symbolStrokeWidth": 2}
    series = colour["scale"]["domain"]
    # Dashes keep the lines apart in greyscale print.
    dashes = [_DASHES[index % len(_DASHES)] for index in range(len(series))]
    dash = {**colour, "scale": {"domain": series, "range": dashes}}
    ticks = {"values": list(x_ticks)} if x_ticks else {"tickCount": 5}
    x = quantity("x", x_title, x_domain, axis=ticks)
    if x_log:
        x = {**x, "scale": {"type": "log", "nice": False}, "axis": {**ticks, "format": "~g"}}
    y = quantity("y", y_title, y_domain)
    band = {"x": x, "y": {**y, "field": "low"}, "y2": {"field": "high"}}
    layers = [
        *guide_layers("x", x_guides, x),
        *guide_layers("y", y_guides, y),
        part(
            "mean",
            {"type": "area", "opacity": 0.18, "clip": True},
            {**band, "color": colour},
        ),
        part(
            "mean",
            {"type": "line", "strokeWidth": 1.8, "clip": True},
            {"x": x, "y": y, "color": colour, "strokeDash": dash},
        ),
    ]
    if points:
        hover = tooltip(x=x_title, y=y_title, n="n")
        dots = {"x": x, "y": y, "color": colour, "tooltip": hover}
        layers.append(part("mean", {"type": "circle", "size": 22, "opacity": 1}, dots))
    rows = [
        # Keeps a facet's frame while it has no data.
        *({"part": "frame", "facet": facet} for facet in facets),
        *guide_rows("x", x_guides, facets),
        *guide_rows("y", y_guides, facets),
        *(
            row
            for curve in curves
            for row in _rows(curve, (y_domain[0], y_domain[1]) if y_domain else curve.limits)
        ),
    ]
    return faceted({"width": width, "height": height, "layer": layers}, facets, rows)


def _rows(curve: Curve, limits: Limits) -> list[Json]:
    values = np.asarray(curve.values, dtype=np.float64)
    if not values.size:
        return []
    means, margins, counts = (array.tolist() for array in mean_with_margin(values))
    ends = curve.intervals or [
        group_interval(*each, limits if curve.of_people else UNLIMITED)
        for each in zip(means, margins, counts, strict=True)
    ]
    return [
        {
            "part": "mean",
            "facet": curve.facet,
            "series": curve.series,
            "x": float(x),
            "y": short(mean),
            **interval_row(low, high, limits),
            "n": n,
        }
        for x, mean, (low, high), n in zip(curve.x, means, ends, counts, strict=True)
        if n
    ]
