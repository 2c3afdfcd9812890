"""A test's clusters as topographies and time courses, and time courses over all channels."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from yoked.brain.contrasts import MapContrast, mean_of_present
from yoked.brain.findings import BrainFindings, ClusterRow
from yoked.brain.sensors import Sensors
from yoked.brain.topographies import Head
from yoked.tasks.charts import Curve, Guide, curve_chart
from yoked.tasks.charts.theme import part
from yoked.tasks.records import Json

# Dark, so that they show on both ends of the topographies' ramp.
CLUSTER_COLOURS = ("#111111", "#007A5A", "#9A5B00")
_WIDTH_PX, _HEIGHT_PX = 280, 150


def span_text(cluster: ClusterRow) -> str:
    return f"{cluster.start_s * 1000:z.0f} to {cluster.end_s * 1000:z.0f} ms".replace("-", "−")


def p_text(p: float) -> str:
    return f"{p:.3f}" if p >= 0.001 else "< 0.001"


def over_channels(
    sensors: Sensors, maps: NDArray[np.float32], sites: NDArray[np.bool_] | None = None
) -> NDArray[np.float64]:
    """From (people, sites, times) to (people, times). Each channel counts once."""
    chosen = sensors.site_of if sites is None else sensors.site_of[sites[sensors.site_of]]
    return mean_of_present(maps[:, chosen], axis=1)


def time_courses(
    sensors: Sensors,
    curves: Mapping[tuple[str, str], NDArray[np.float64]],
    *,
    y_title: str = "Spearman's ρ",
    colours: Mapping[str, str] | None = None,
) -> Json:
    """From each series and facet's values, shaped (people, times)."""
    times = (sensors.times * 1000).tolist()
    return curve_chart(
        [Curve(x=times, values=v, series=name, facet=facet) for (name, facet), v in curves.items()],
        x_title="Time from onset (ms)",
        y_title=y_title,
        colours=colours,
        x_domain=(times[0], times[-1]),
        x_guides=[Guide(0)] if times[0] < 0 < times[-1] else [],
        y_guides=[Guide(0)],
        width=_WIDTH_PX,
        height=_HEIGHT_PX,
    )


def clusters_chart(
    found: BrainFindings, head: Head, contrast: MapContrast, clusters: Sequence[ClusterRow]
) -> Json:
    """A topography for each cluster, beside the time courses over their channels."""
    sensors, samples, mean = found.sensors, found.maps.samples(contrast), found.maps.mean(contrast)
    masks = [found.tests[contrast].labels == each.cluster - 1 for each in clusters]
    windows = [mean_of_present(mean[:, mask.any(axis=0)], axis=1) for mask in masks]
    limit = float(f"{max(np.nanmax(abs(window)) for window in windows) * 1.05:.2g}")
    heads, curves, colours = [], {}, {}
    bars: list[Json] = []
    for cluster, mask, window, colour in zip(
        clusters, masks, windows, CLUSTER_COLOURS, strict=False
    ):
        name, sites = f"Cluster {cluster.cluster}", mask.any(axis=1)
        p = f"p {'= ' * (cluster.p >= 0.001)}{p_text(cluster.p)}"
        words = {"text": name, "subtitle": [span_text(cluster), p], "fontSize": 12}
        heads.append(head.chart(window, sites, limit=limit, title={**words, "color": colour}))
        for condition, sample in zip(contrast.conditions, samples, strict=True):
            series = f"{name}, {condition}" if samples[1:] else name
            curves[series, ""], colours[series] = over_channels(sensors, sample, sites), colour
        span = {"x": cluster.start_s * 1000, "x2": cluster.end_s * 1000}
        bars.append({"part": "span", **span, "y": -4 - 5 * len(bars), "colour": colour})
    y_title = "Difference in ρ" if contrast.phases[1:] else "Spearman's ρ"
    course = time_courses(sensors, curves, y_title=y_title, colours=colours)
    bar: Json = {
        "x": {"field": "x", "type": "quantitative", "title": "Time from onset (ms)"},
        "x2": {"field": "x2"},
        "y": {"value": {"expr": "datum.y"}},
        "stroke": {"field": "colour", "scale": None},
    }
    course["layer"].append(part("span", {"type": "rule", "strokeWidth": 3}, bar))
    course["datasets"]["rows"] += bars
    for layer in course["layer"]:
        if legend := layer["encoding"].get("color", {}).get("legend"):
            legend["columns"] = 2
    shared = {name: course.pop(name) for name in ("config", "data", "datasets")}
    apart = dict.fromkeys(("color", "strokeDash"), "independent")
    return {**shared, "hconcat": [{"hconcat": heads}, course], "resolve": {"scale": apart}}
