"""What all charts share: colours, type, guides and facets."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import isfinite

from yoked.tasks.limits import Limits, kept_within
from yoked.tasks.records import Json

# Okabe and Ito's palette, which stays distinct under every common colour blindness.
HUMAN_COLOUR = "#0072B2"
_OKABE_ITO = ("#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
TWIN_COLOURS = (*_OKABE_ITO, "#882255", "#999933", "#332288", "#44AA99", "#AA4499", "#777777")
"""In the order of a study's twins, so the first is always vermilion. The later ones are Tol's."""
GREY = "#767676"
INK = "#222222"

_CONFIG: Json = {
    "font": "Arial, Helvetica, Liberation Sans, sans-serif",
    "background": "#ffffff",
    # A label on every point would drown a screen reader; the page describes the figure instead.
    "aria": False,
    "view": {"stroke": None},
    "axis": {
        "grid": False,
        "domainColor": INK,
        "tickColor": INK,
        "tickSize": 4,
        "labelColor": INK,
        "labelFontSize": 11,
        "titleColor": INK,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "titlePadding": 8,
    },
    "axisX": {"labelSeparation": 4},
    "axisY": {"tickCount": 5},
    "legend": {
        "orient": "bottom",
        "direction": "horizontal",
        "labelFontSize": 11,
        "labelColor": INK,
        "labelLimit": 0,
        "labelSeparation": 4,
        "titleFontSize": 11,
        "titleFontWeight": "normal",
        "symbolOpacity": 1,
        "offset": 10,
    },
    "header": {"labelFontSize": 12, "labelFontWeight": "bold", "labelColor": INK},
    "facet": {"spacing": 18},
    "range": {"category": [HUMAN_COLOUR, *TWIN_COLOURS]},
}


@dataclass(frozen=True)
class Guide:
    """A dashed line across a chart, such as chance or the start of a phase."""

    at: float
    label: str = ""
    facet: str | None = None
    """None draws it in every facet."""


def themed(spec: Json, rows: Sequence[Json]) -> Json:
    """A whole spec, whose views read `rows`."""
    return {"config": _CONFIG, "data": {"name": "rows"}, **spec, "datasets": {"rows": list(rows)}}


def colour_encoding(colours: Mapping[str, str], *, legend: bool = True) -> Json:
    return {
        "field": "series",
        "type": "nominal",
        "scale": {"domain": list(colours), "range": list(colours.values())},
        "legend": {"title": None, "columns": 4} if legend and any(colours) else None,
    }


def in_order(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))


def colours_of(series: Iterable[str], colours: Mapping[str, str] | None) -> dict[str, str]:
    """The colours of the series that are drawn; the palette's own order when none are given."""
    palette = (HUMAN_COLOUR, *TWIN_COLOURS)
    return {
        name: colours[name] if colours else palette[index % len(palette)]
        for index, name in enumerate(in_order(series))
    }


def part(name: str, mark: Json, encoding: Json) -> Json:
    """A layer that draws the rows whose `part` is `name`."""
    return {
        "transform": [{"filter": f"datum.part === '{name}'"}],
        "mark": mark,
        "encoding": encoding,
    }


def quantity(field: str, title: str | None, domain: Sequence[float] | None, **more: object) -> Json:
    scale = {"domain": list(domain), "nice": False} if domain else {}
    return {
        "field": field,
        "type": "quantitative",
        "title": title,
        "scale": {"zero": False, **scale},
        **more,
    }


def guide_rows(axis: str, guides: Sequence[Guide], facets: Sequence[str]) -> list[Json]:
    return [
        {"part": f"{axis}_guide", "facet": facet, axis: guide.at, "label": guide.label}
        for guide in guides
        for facet in facets
        if guide.facet in (None, facet)
    ]


def guide_layers(axis: str, guides: Sequence[Guide], position: Json) -> list[Json]:
    if not guides:
        return []
    line = {"type": "rule", "color": GREY, "strokeDash": [3, 3], "strokeWidth": 0.8}
    layers = [part(f"{axis}_guide", line, {axis: position})]
    if any(guide.label for guide in guides):
        place: Json = (
            {"y": 0, "dy": -4, "align": "left"}
            if axis == "x"
            else {"x": "width", "dy": 13, "align": "right"}
        )
        words = {"type": "text", "color": "#595959", "fontSize": 10, "baseline": "bottom", **place}
        layers.append(part(f"{axis}_guide", words, {axis: position, "text": {"field": "label"}}))
    return layers


def faceted(view: Json, facets: Sequence[str], rows: Sequence[Json], columns: int = 4) -> Json:
    """The view once for each facet, side by side on shared axes."""
    if not any(facets):
        return themed(view, rows)
    split = {"field": "facet", "type": "nominal", "title": None, "sort": list(facets)}
    # Otherwise only the bottom row would have labels.
    wrapped = {"resolve": {"axis": {"x": "independent"}}} if len(facets) > columns else {}
    return themed({"facet": split, "columns": columns, "spec": view, **wrapped}, rows)


def tooltip(**titles: str) -> list[Json]:
    return [{"field": field, "title": title} for field, title in titles.items()]


def group_interval(mean: float, margin: float, n: int, limits: Limits) -> tuple[float, float]:
    """One member leaves a group's rate open, so its interval is then the measure's whole range."""
    return limits if n == 1 and all(map(isfinite, limits)) else (mean - margin, mean + margin)


def interval_row(low: float, high: float, limits: Limits) -> Json:
    return {"low": short(kept_within(low, limits)), "high": short(kept_within(high, limits))}


def short(value: float) -> float:
    """Four significant digits: finer than a pixel, and a third of the bytes."""
    return float(f"{value:.4g}")
