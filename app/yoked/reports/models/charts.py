"""The charts that only a comparison needs."""

from collections.abc import Mapping, Sequence

from yoked.analysis.subjects import ALL_BASELINES
from yoked.reports.models.standings import Lead
from yoked.tasks.charts import GREY, TWIN_COLOURS, colour_encoding, themed
from yoked.tasks.charts.theme import INK, part, quantity, short, tooltip
from yoked.tasks.records import Json

_ROW_HEIGHT = 22
_ROLES = {"Learns from feedback": TWIN_COLOURS[0], "Baseline": GREY}


def bars_chart(values: Mapping[str, Lead], *, title: str) -> Json:
    """A bar for each model, in the order given."""
    rows = [
        {"model": model, "series": list(_ROLES)[model in ALL_BASELINES], "x": short(mean)}
        | {"low": short(mean - margin), "high": short(mean + margin)}
        for model, (mean, margin, _) in values.items()
    ]
    x = quantity("x", title, None, axis={"tickCount": 5}) | {"scale": {"zero": True}}
    y = {"field": "model", "type": "nominal", "title": None, "sort": list(values)}
    bars = {"x": x, "y": y, "color": colour_encoding(_ROLES), "tooltip": tooltip(x=title)}
    lines = {"x": x | {"field": "low"}, "x2": {"field": "high"}, "y": y}
    layers = [
        {"mark": "bar", "encoding": bars},
        {"mark": {"type": "rule", "color": GREY}, "encoding": {"x": {"datum": 0}}},
        {"mark": {"type": "rule", "color": INK, "strokeWidth": 1.5}, "encoding": lines},
    ]
    return themed({"width": 260, "height": _ROW_HEIGHT * len(rows), "layer": layers}, rows)


def confusion_chart(shares: Mapping[str, Mapping[str, float]]) -> Json:
    rows = [
        {"true": true, "best": best, "share": round(100 * share)}
        for true, own in shares.items()
        for best, share in own.items()
    ]
    order = list(next(iter(shares.values())))
    axes = {
        "x": {
            "field": "best",
            "type": "nominal",
            "sort": order,
            "title": "Best model",
            "axis": {"labelAngle": -45},
        },
        "y": {"field": "true", "type": "nominal", "sort": order, "title": "True model"},
    }
    shade = {
        "field": "share",
        "type": "quantitative",
        "legend": None,
        "scale": {"scheme": "blues", "domain": [0, 100]},
    }
    ink = {"condition": {"test": "datum.share > 55", "value": "#ffffff"}, "value": INK}
    layers = [
        {"mark": "rect", "encoding": axes | {"color": shade}},
        {
            "transform": [{"filter": "datum.share > 0"}],
            "mark": {"type": "text", "fontSize": 10},
            "encoding": axes | {"text": {"field": "share"}, "color": ink},
        },
    ]
    side = {"step": _ROW_HEIGHT + 4}
    return themed({"width": side, "height": side, "layer": layers}, rows)


def scatter_chart(pairs: Mapping[str, Sequence[tuple[float, float]]]) -> Json:
    """True against fitted values for each parameter, with the line on which they would agree."""
    rows: list[Json] = []
    for name, own in pairs.items():
        ends = (min(map(min, own)), max(map(max, own)))
        points = [*(("same", end, end) for end in ends), *(("pair", x, y) for x, y in own)]
        rows += [
            {"part": kind, "facet": name, "x": short(x), "y": short(y)} for kind, x, y in points
        ]
    ticks = {"tickCount": 3}
    axes = {
        "x": quantity("x", "True", None, axis=ticks),
        "y": quantity("y", "Fitted", None, axis=ticks),
    }
    layers = [
        part(
            "same", {"type": "line", "color": GREY, "strokeDash": [3, 3], "strokeWidth": 0.8}, axes
        ),
        part("pair", {"type": "circle", "size": 22, "color": TWIN_COLOURS[0]}, axes),
    ]
    view = {"width": 95, "height": 95, "layer": layers}
    facet = {"field": "facet", "type": "nominal", "title": None, "sort": list(pairs)}
    apart = {"scale": {"x": "independent", "y": "independent"}}
    return themed({"facet": facet, "columns": 4, "spec": view, "resolve": apart}, rows)
