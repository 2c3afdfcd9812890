"""A twin's answers, trial by trial, as they are stored, exported and drawn."""

from functools import cache

import numpy as np

from yoked.lessons import Floats, Indices, Layout, Lessons, Run
from yoked.stats.circular import wrap
from yoked.tasks.columns import Schema, decimal_columns
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Json

CURVE = "accuracy_curve"
_POINTS_PER_PHASE = 5


@cache
def _columns(layout: Layout) -> dict[str, str]:
    own = {
        "choice": {
            f"p_{option}": f"How far the twin leant to {option} before learning, from 0 to 1. It "
            "answers with the option that it leans to most."
            for option in layout.options[1:]
        },
        "angle": {"response_rad": "The twin's answer, from 0 to 2π, as in the person's trials."},
        "number": {"response": "The twin's answer."},
    }
    return {"accuracy": "From 0 (worst) to 1 (right).", **own[layout.kind]}


@cache
def column_names(layout: Layout) -> tuple[str, ...]:
    return tuple(_columns(layout))


@cache
def twin_trial_model(layout: Layout) -> type[Schema]:
    return decimal_columns("TwinTrial", _columns(layout))


def as_columns(run: Run) -> Floats:
    """For the first member, a row for each column and a value for each lesson."""
    layout, answers = run.lessons.layout, run.first_pass()[0]
    accuracy = layout.accuracy(answers, run.lessons.correct)
    if layout.kind == "angle":
        return np.array([accuracy, wrap(answers)])
    if layout.kind == "number":
        return np.array([accuracy, np.interp(answers, (0, 1), layout.bounds)])
    outputs = run.first_pass("outputs")[0].T.copy()
    with np.errstate(invalid="ignore"):
        columns = np.maximum(outputs - outputs.sum(axis=0) / layout.size + layout.neutral, 0)
        columns = np.asarray(columns / columns.sum(axis=0), np.float64)
    columns[0] = accuracy
    return columns


def first_spoiled(columns: Floats, lessons: Lessons) -> str:
    spoiled = lessons.trial[np.isnan(columns[1, lessons.trial])]
    return f" at trial {spoiled[0] + 1}" if len(spoiled) else ""


def curve_edges(task: AnyTask) -> Floats:
    """The trials at which the stretches of a learning curve begin, and the last one's end."""
    return _edges(tuple(task.phase_ends()))


def curve_middles(task: AnyTask) -> list[float]:
    """Of those stretches, on an axis that counts trials from 1."""
    edges = curve_edges(task)
    return list(map(float, (edges[:-1] + edges[1:] + 1) / 2))


@cache
def _edges(ends: tuple[int, ...]) -> Floats:
    cuts = [
        np.linspace(a, b, _POINTS_PER_PHASE + 1) for a, b in zip((0, *ends), ends, strict=False)
    ]
    return np.unique(np.concatenate(cuts).astype(int))


def places_of(task: AnyTask, lessons: Lessons) -> Indices:
    """Where each lies on a curve. An uploaded experiment's other trials take no room there."""
    return np.arange(len(lessons)) if task.open_ended else lessons.trial


def curve_detail(task: AnyTask, accuracy: Floats) -> Json:
    """Mean accuracy in each stretch, or None."""
    edges = curve_edges(task)
    known = np.flatnonzero(~np.isnan(accuracy[: edges[-1]]))
    stretch = edges.searchsorted(known, side="right") - 1
    sums, counts = (
        np.bincount(stretch, w, len(edges) - 1).tolist() for w in (accuracy[known], None)
    )
    return {CURVE: [round(s / n, 3) if n else None for s, n in zip(sums, counts, strict=True)]}
