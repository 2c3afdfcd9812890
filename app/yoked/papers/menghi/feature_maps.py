"""Choices and plantings, drawn on the two feature maps over the true band."""

from collections.abc import Mapping, Sequence

import numpy as np
import orjson
import polars as pl

from yoked.stats.forecasts import proportion
from yoked.tasks.charts.theme import INK, part, quantity, themed, tooltip
from yoked.tasks.records import Json
from yoked.tasks.seeds.measures import Array, Mask, where
from yoked.tasks.seeds.stimuli import DOMAINS, FEATURES, HIGHEST, LOWEST, band_of

# Purple against green stays apart under colour blindness, and neither names a learner.
_DIE, _UNSURE, _GROW = "#762A83", "#F7F7F7", "#1B7837"
_SIDE_PX = 140
_AXIS = {"values": [LOWEST, 50, HIGHEST]}
_EDGES = (LOWEST - 2, HIGHEST + 2)
_AXIS_TITLES = {"conceptual": ("Water", "Sun"), "spatial": ("Position x", "Position y")}


def choice_maps(
    trials: pl.DataFrame,
    chosen: Mask,
    says_grow: Mapping[str, Array],
    condition: str,
    half_width: int,
) -> Json:
    """`says_grow` has 1, 0 or NaN for every trial, for each learner."""
    rows = _bands(list(says_grow), condition, half_width)
    for domain in DOMAINS:
        shown = chosen & where(trials, "domain", domain)
        f1, f2 = (trials.get_column(name).to_numpy() for name in FEATURES[domain])
        codes = f1 * (HIGHEST + 1) + f2
        for learner, grow in says_grow.items():
            answered = shown & ~np.isnan(grow)
            places, place, counts = np.unique(
                codes[answered], return_inverse=True, return_counts=True
            )
            shares = (np.bincount(place, grow[answered]) / counts).round(4)
            rows += [
                {"part": "choice", "domain": domain, "column": learner, "grow": share, "n": n}
                | {"interval": _interval(share, n)}
                | dict(zip(("f1", "f2"), divmod(code, HIGHEST + 1), strict=True))
                for code, share, n in zip(
                    places.tolist(), shares.tolist(), counts.tolist(), strict=True
                )
            ]
    fill = {
        "field": "grow",
        "type": "quantitative",
        "scale": {"domain": [0, 0.5, 1], "range": [_DIE, _UNSURE, _GROW], "interpolate": "lab"},
        "legend": {"title": "Answered “grow”", "format": ".0%", "gradientThickness": 10},
    }
    hover = tooltip(
        f1="Water, or x", f2="Sun, or y", grow="Share “grow”", interval="95% interval", n="Answers"
    )
    dots = {"type": "circle", "size": 95, "opacity": 1, "stroke": INK, "strokeWidth": 0.6}
    layer = part("choice", dots, {"color": fill, "tooltip": hover})
    return _maps([layer], rows, list(says_grow))


def _interval(share: float, answers: int) -> str:
    found = proportion(round(share * answers), answers)
    return f"{found.low:.2f} to {found.high:.2f}"


def planting_maps(trials: pl.DataFrame, condition: str, half_width: int) -> Json:
    goals = {"grow": "Asked to make it grow", "die": "Asked to make it die"}
    rows = _bands(list(goals.values()), condition, half_width)
    for trial in trials.filter(pl.col("phase") == "navigation").iter_rows(named=True):
        place = {"domain": trial["domain"], "column": goals[trial["outcome"]]}
        start = [trial[name] for name in FEATURES[trial["domain"]]]
        between = [point[1:] for point in orjson.loads(trial["path"] or "[]")]
        end = {"f1": trial["end_f1"], "f2": trial["end_f2"]}
        rows += [
            {"part": "path", **place, "trial": trial["trial_index"], "at": at, "f1": f1, "f2": f2}
            for at, (f1, f2) in enumerate([start, *between, end.values()])
        ]
        rows.append(
            {"part": "end", **place, **end, "result": "Right" if trial["accuracy"] else "Wrong"}
        )
    way = {"detail": {"field": "trial"}, "order": {"field": "at"}}
    shape = {
        "field": "result",
        "scale": {"domain": ["Right", "Wrong"], "range": ["circle", "cross"]},
        "legend": {"title": None},
    }
    planted = {"type": "point", "filled": True, "size": 70, "color": INK, "opacity": 1}
    layers = [
        part("path", {"type": "line", "color": "#595959", "strokeWidth": 1}, way),
        part("end", planted, {"shape": shape}),
    ]
    return _maps(layers, rows, list(goals.values()))


def _bands(columns: Sequence[str], condition: str, half_width: int) -> list[Json]:
    reach = half_width + 0.5
    return [
        {"part": "band", "domain": domain, "column": column, "f1": f1}
        | {"f2": centre - reach, "top": centre + reach}
        for domain in DOMAINS
        for column in columns
        for f1, centre in zip(
            _EDGES, _EDGES if band_of(condition, domain) == "rising" else _EDGES[::-1], strict=True
        )
    ]


def _maps(layers: Sequence[Json], rows: Sequence[Json], columns: Sequence[str]) -> Json:
    """A row of maps for each seed, each with the names of its own features."""
    band = part(
        "band",
        {"type": "area", "color": _GROW, "opacity": 0.16, "clip": True},
        {"y2": {"field": "top"}},
    )
    maps = []
    for domain, (across, up) in _AXIS_TITLES.items():
        place = {
            "x": quantity("f1", across, _EDGES, axis=_AXIS),
            "y": quantity("f2", up, _EDGES, axis=_AXIS),
        }
        view = {"width": _SIDE_PX, "height": _SIDE_PX, "view": {"stroke": "#BBBBBB"}}
        maps.append(
            {
                "transform": [{"filter": f"datum.domain === '{domain}'"}],
                "facet": {"column": {"field": "column", "title": None, "sort": list(columns)}},
                "spec": {**view, "encoding": place, "layer": [band, *layers]},
            }
        )
    return themed({"vconcat": maps}, rows)
