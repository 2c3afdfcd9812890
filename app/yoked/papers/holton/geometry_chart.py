"""The plants as a twin's hidden layer holds them."""

from collections.abc import Mapping, Sequence

import numpy as np

from yoked.tasks.charts import colour_encoding
from yoked.tasks.charts.theme import faceted, quantity
from yoked.tasks.records import Json

GEOMETRY_KEY = (
    "Each point is a plant on the top two principal components, scaled to fit; lines join "
    "neighbours on the dial."
)
_SETS = {"Task A's plants": "#222222", "Task B's plants": "#E69F00"}


def geometry_chart(planes: Mapping[str, Sequence[Sequence[float]]], *, whose: str = "") -> Json:
    """A facet for each titled plane: A's plants, then B's, each in their order on the dial."""
    rows: list[Json] = []
    for title, plane in planes.items():
        rows.append({"facet": title})
        if not plane:
            continue
        points = np.array(plane, dtype=np.float64)
        points = (points / (np.abs(points).max() or 1)).round(3)
        for series, ring in zip(_SETS, np.split(points, 2), strict=True):
            rows += [
                {"facet": title, "series": series, "order": order, "x": x, "y": y}
                for order, (x, y) in enumerate(ring.tolist())
            ]
    colour = colour_encoding(_SETS)
    colour["legend"] |= {"title": whose or None, "titleOrient": "left"}
    bare = {"labels": False, "ticks": False, "domain": False}
    place = {
        "x": quantity("x", "Component 1", (-1.15, 1.15), axis=bare),
        "y": quantity("y", "Component 2", (-1.15, 1.15), axis=bare),
        "color": colour,
    }
    shape = {**colour, "scale": {"domain": list(_SETS), "range": ["circle", "triangle"]}}
    view = {
        "width": 150,
        "height": 150,
        "view": {"stroke": "#d0d0d0"},
        "transform": [{"filter": "isValid(datum.series)"}],
        "layer": [
            {
                "mark": {"type": "line", "interpolate": "linear-closed", "strokeWidth": 1},
                "encoding": {**place, "order": {"field": "order"}},
            },
            {
                "mark": {"type": "point", "filled": True, "size": 50, "opacity": 0.9},
                "encoding": {**place, "shape": shape},
            },
        ],
    }
    return faceted(view, list(planes), rows)
