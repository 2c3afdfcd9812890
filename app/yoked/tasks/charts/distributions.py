"""How a measure is spread over learners: means among their points, and histograms."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from yoked.stats.golden import GOLDEN_STEP
from yoked.stats.samples import Values, complete_cases, mean_with_margin
from yoked.tasks.charts.theme import (
    INK,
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

_MOST_POINTS = 120
_WIDEST = 1100

MEANS_KEY = (
    f"Circles are means with 95% intervals; dots are learners, up to {_MOST_POINTS} a group."
)
"""For the caption of a `means_chart`."""


@dataclass(frozen=True, kw_only=True)
class Sample:
    values: Values
    group: str = ""
    """Its place on the x axis of a `means_chart`. A newline breaks the label."""
    series: str = ""
    facet: str = ""
    published: float | None = None
    limits: Limits = UNLIMITED
    """Of its measure. Its interval is cut off at them."""


def means_chart(
    samples: Sequence[Sample],
    *,
    y_title: str,
    x_title: str | None = None,
    colours: Mapping[str, str] | None = None,
    y_domain: Sequence[float] | None = None,
    y_guides: Sequence[Guide] = (),
    legend: bool = True,
    width: int | None = None,
    height: int = 190,
) -> Json:
    """Each sample's mean and 95% interval over its points, with a diamond for a published mean."""
    facets = in_order(sample.facet for sample in samples)
    groups = in_order(sample.group for sample in samples)
    rows = guide_rows("y", y_guides, facets)
    most_side_by_side = 1
    for sample in samples:
        beside = [
            other.series
            for other in samples
            if (other.facet, other.group) == (sample.facet, sample.group)
        ]
        most_side_by_side = max(most_side_by_side, len(beside))
        slot = 0.84 / len(beside)
        centre = groups.index(sample.group) - 0.42 + slot * (beside.index(sample.series) + 0.5)
        rows += _mean_rows(sample, centre, slot)

    labels = json.dumps([group.split("\n") for group in groups])
    axis = {
        "values": list(range(len(groups))),
        "labelExpr": f"{labels}[datum.value]",
        "labelOverlap": False,
        "labelFlush": False,
        # Clear of the points at the measure's lower limit.
        "offset": 5,
    }
    x = quantity("x", x_title, (-0.5, max(len(groups), 1) - 0.5), axis=axis)
    y = quantity("y", y_title, y_domain)
    palette = colours_of((sample.series for sample in samples), colours)
    colour = colour_encoding(palette, legend=legend and not set(palette) <= set(facets))
    hover = tooltip(y="Mean", low="95% interval from", high="to", n="n")
    layers = [
        *guide_layers("y", y_guides, y),
        # Room for a circle at the top, which would otherwise lift its own facet's title.
        part("mean", {"type": "rule", "opacity": 0}, {"y": {"value": -6}}),
        part(
            "point",
            {"type": "circle", "size": 12, "opacity": 0.35},
            {"x": x, "y": y, "color": colour},
        ),
        part(
            "mean",
            {"type": "rule", "color": INK, "strokeWidth": 1.5, "clip": True},
            {"x": x, "y": {**y, "field": "low"}, "y2": {"field": "high"}},
        ),
        part(
            "mean",
            {"type": "circle", "size": 55, "opacity": 1, "stroke": INK, "strokeWidth": 1},
            {"x": x, "y": y, "color": colour, "tooltip": hover},
        ),
    ]
    if any(sample.published is not None for sample in samples):
        diamond = {"field": "label", "scale": {"range": ["diamond"]}, "legend": {"title": None}}
        layers.append(
            part(
                "published",
                {"type": "point", "size": 55, "opacity": 1, "stroke": INK, "strokeWidth": 1.2},
                {"x": x, "y": y, "shape": diamond, "tooltip": tooltip(y="Published mean")},
            )
        )
    fitting_width = max(110, len(groups) * (24 + 32 * most_side_by_side))
    view: Json = {"width": width or fitting_width, "height": height, "layer": layers}
    return faceted(view, facets, rows, columns=min(max(_WIDEST // view["width"], 1), 4))


def _mean_rows(sample: Sample, centre: float, slot: float) -> list[Json]:
    values = np.sort(complete_cases(sample.values))
    place = {"facet": sample.facet, "series": sample.series}
    # Evenly spaced ranks keep a large group's shape, and both its extremes.
    ranks = np.linspace(0, len(values) - 1, min(len(values), _MOST_POINTS)).round().astype(int)
    # Multiples of the golden ratio spread neighbouring values evenly, with no randomness.
    across = centre + 0.5 * slot * ((0.5 + np.arange(len(ranks)) * GOLDEN_STEP) % 1 - 0.5)
    rows: list[Json] = [
        {"part": "point", **place, "x": round(x, 3), "y": short(y)}
        for x, y in zip(across.tolist(), values[ranks].tolist(), strict=True)
    ]
    if len(values):
        mean, margin, n = (array.item() for array in mean_with_margin(values))
        ends = group_interval(mean, margin, int(n), sample.limits)
        interval = interval_row(*ends, sample.limits) | {"n": n}
        rows.append({"part": "mean", **place, "x": centre, "y": short(mean), **interval})
    if sample.published is not None:
        # Beside its own mean, and never halfway to the next group's.
        aside = min(0.42 * slot, 0.25)
        published = {"x": centre + aside, "y": sample.published, "label": "Published mean"}
        rows.append({"part": "published", **place, **published})
    return rows


def histogram_chart(
    samples: Sequence[Sample],
    *,
    edges: Sequence[float],
    x_title: str,
    y_title: str = "Share",
    binned: bool = False,
    colours: Mapping[str, str] | None = None,
    x_guides: Sequence[Guide] = (),
    x_ticks: Sequence[float] = (),
    lines: Sequence[Sample] = (),
    width: int = 220,
    height: int = 150,
) -> Json:
    """Overlaid histograms, each as shares of its own total.

    With `binned`, a sample's values are already its counts in each bin. `lines` are a model's
    shares in each bin, drawn over the bars.
    """
    facets = in_order(sample.facet for sample in samples)
    rows: list[Json] = [{"part": "frame", "facet": facet} for facet in facets]
    rows += guide_rows("x", x_guides, facets)
    for sample in samples:
        values = complete_cases(sample.values)
        counts = values if binned else np.histogram(values, edges)[0]
        place = {"part": "bar", "facet": sample.facet, "series": sample.series}
        rows += [
            {**place, "x": edges[index], "x2": edges[index + 1], "y": short(count / counts.sum())}
            for index, count in enumerate(counts)
            if count
        ]
    for line in lines:
        place = {"part": "line", "facet": line.facet, "series": line.series}
        rows += [
            {**place, "x": (edges[index] + edges[index + 1]) / 2, "y": short(share)}
            for index, share in enumerate(line.values)
        ]
    ticks = {"values": list(x_ticks)} if x_ticks else {"tickCount": 5}
    x = quantity("x", x_title, (edges[0], edges[-1]), axis=ticks)
    y = {"field": "y", "type": "quantitative", "title": y_title, "axis": {"format": "%"}}
    colour = colour_encoding(colours_of((sample.series for sample in samples), colours))
    bars = {"x": x, "x2": {"field": "x2"}, "y": y, "y2": {"datum": 0}, "color": colour}
    layers = [
        part("bar", {"type": "rect", "opacity": 0.6}, bars),
        *guide_layers("x", x_guides, x),
    ]
    if lines:
        curve = {"type": "line", "interpolate": "monotone", "strokeWidth": 1.8}
        layers.append(part("line", curve, {"x": x, "y": y, "color": colour}))
    return faceted({"width": width, "height": height, "layer": layers}, facets, rows)
