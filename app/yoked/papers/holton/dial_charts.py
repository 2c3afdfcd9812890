"""A session's answers, drawn around the dial."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from yoked.stats.circular import Angles, signed
from yoked.tasks.charts import GREY, colour_encoding
from yoked.tasks.charts.theme import INK, faceted, part, tooltip
from yoked.tasks.plants.course import SUMMERS, WINTERS, Course
from yoked.tasks.plants.design import PlantSet
from yoked.tasks.records import Json

_SIZE_PX = 190
_RADIUS_PX = 76
_TAIL_POINTS = 12
_SHAPES = ["circle", "diamond", "square", "triangle", "cross", "triangle-down", "triangle-right"]


def latest_answers_chart(
    course: Course, responses: Mapping[str, Angles], colours: Mapping[str, str]
) -> Json:
    """The last block's worth of trials, with a lane for each plant of each learner."""
    facets = ["Summer", "Winter"]
    rows = _rings(facets)
    phase_start = max((phase.start for phase in course.parts), default=0)
    latest = {
        (int(course.plant[trial]), trial % 2): trial for trial in range(phase_start, len(course))
    }
    lanes = np.linspace(0.91, max(0.91 - 0.14 * (len(responses) - 1), 0.3), len(responses)).tolist()
    for (plant, season), trial in latest.items():
        facet, location = facets[season], float(course.location[trial])
        rows.append({"part": "spoke", "facet": facet, **_segment(location, lanes[-1] - 0.09, 1.0)})
        rows.append({"part": "label", "facet": facet, **_at(location, 1.13), "label": plant})
        for (series, answers), radius in zip(responses.items(), lanes, strict=True):
            if np.isnan(answers[trial]):
                continue
            error = signed(float(answers[trial]) - location)
            who = {"facet": facet, "series": series, "trial": trial + 1}
            rows.append({"part": "answer", **who, **_at(location + error, radius)})
            for step in range(_TAIL_POINTS + 1):
                along = _at(location + error * step / _TAIL_POINTS, radius)
                rows.append({"part": "tail", **who, **along, "step": step})
    return _dial(facets, rows, colours, answer_size=50, opacity=1)


def winter_answers_chart(
    course: Course, responses: Mapping[str, Angles], colours: Mapping[str, str]
) -> Json:
    facets = [stretch.title for stretch in course.design.stretches]
    rows = _rings(facets)
    for at, (facet, phase) in enumerate(zip(facets, course.parts, strict=False)):
        stretch = course.design.stretches[at]
        trials = np.arange(len(course))[phase][WINTERS]
        summers = course.location[phase][SUMMERS][: len(trials)]
        radii = 0.3 + 0.66 * (trials - phase.start) / (stretch.stop - stretch.start)
        for label, rule in _rules_met(course, at).items():
            rows.append({"part": "spoke", "facet": facet, **_segment(rule, 0, 1)})
            rows.append({"part": "label", "facet": facet, **_at(rule, 1.14), "label": label})
        # The person comes last, so that no twin covers them.
        for series, answers in reversed(list(responses.items())):
            who = {"part": "answer", "facet": facet, "series": series}
            turned = (answers[trials] - summers).tolist()
            rows += [
                {**who, "trial": trial + 1, **_at(angle, radius)}
                for trial, angle, radius in zip(
                    trials.tolist(), turned, radii.tolist(), strict=True
                )
                if not math.isnan(angle)
            ]
    return _dial(facets, rows, colours, answer_size=16, opacity=0.7)


def _rules_met(course: Course, stretch: int) -> dict[str, float]:
    """By then. Sets that have one rule share a label."""
    alike: dict[PlantSet, list[str]] = {}
    for name in course.rules:
        if course.design.first_met[name] <= stretch:
            same = (
                each
                for each in alike
                if abs(signed(course.rules[each] - course.rules[name])) < 1e-3
            )
            alike.setdefault(next(same, name), []).append(name.upper())
    return {"=".join(names): course.rules[first] for first, names in alike.items()}


def _at(angle: float, radius: float) -> dict[str, float]:
    """In pixels. Angles run clockwise from the top, as on the participant's screen."""
    reach = radius * _RADIUS_PX
    return {
        "x": round(_SIZE_PX / 2 + reach * math.sin(angle), 1),
        "y": round(_SIZE_PX / 2 - reach * math.cos(angle), 1),
    }


def _segment(angle: float, inner: float, outer: float) -> dict[str, float]:
    end = _at(angle, outer)
    return {**_at(angle, inner), "x2": end["x"], "y2": end["y"]}


def _rings(facets: Sequence[str]) -> list[Json]:
    return [{"part": "ring", "facet": facet, **_at(0, 0)} for facet in facets]


def _dial(
    facets: Sequence[str],
    rows: Sequence[Json],
    colours: Mapping[str, str],
    *,
    answer_size: int,
    opacity: float,
) -> Json:
    place = {axis: {"field": axis, "type": "quantitative", "scale": None} for axis in "xy"}
    colour = colour_encoding(colours)
    shape = {**colour, "scale": {"domain": list(colours), "range": _SHAPES}}
    ring = {"type": "point", "size": (2 * _RADIUS_PX) ** 2, "stroke": GREY, "strokeWidth": 1}
    layers = [
        part("ring", ring, place),
        part(
            "spoke",
            {"type": "rule", "color": INK, "strokeWidth": 0.8},
            {**place, "x2": {"field": "x2"}, "y2": {"field": "y2"}},
        ),
        part("label", {"type": "text", "fontSize": 10}, {**place, "text": {"field": "label"}}),
        part(
            "tail",
            {"type": "line", "strokeWidth": 1.5, "opacity": 0.55, "interpolate": "catmull-rom"},
            {**place, "color": colour, "detail": {"field": "trial"}, "order": {"field": "step"}},
        ),
        part(
            "answer",
            {"type": "point", "filled": True, "size": answer_size, "opacity": opacity},
            {**place, "color": colour, "shape": shape, "tooltip": tooltip(trial="Trial")},
        ),
    ]
    view = {"width": _SIZE_PX, "height": _SIZE_PX, "layer": layers}
    return {**faceted(view, facets, rows, 4), "spacing": 0}
