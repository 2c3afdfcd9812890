"""Trains and measures many networks on each session. Importing this loads the network engine."""

from collections.abc import Sequence

import numpy as np

from yoked.networks.lessons import Stage, Trace, Weights, scale_start
from yoked.networks.linear import reduce_width, train_lanes
from yoked.tasks.plants.course import Course, read_course
from yoked.tasks.plants.measures import measure
from yoked.tasks.plants.settings import PICTURES, PlantSettings
from yoked.tasks.plants.sweep import LUMPS, PlantPoint, PlantSweepMeasures
from yoked.tasks.plants.twin_measures import measure_geometry, plan_stages, twin_evidence
from yoked.tasks.plants.twins import unit_start
from yoked.tasks.records import SessionData
from yoked.tasks.sweeping import Swept

# Once it has freed a block this large, glibc keeps freed memory for the next session's arrays.
# Otherwise it hands it back each time, and a fifth of a sweep goes on faulting it in again.
np.empty(30 * 2**20, np.uint8)


def train_points(
    settings: PlantSettings,
    protocol: str,
    sessions: Sequence[SessionData],
    points: Sequence[PlantPoint],
    start_names: Sequence[str],
) -> list[Swept]:
    """The points share their architecture and passes, and for ReLU their width."""
    relu = points[0].architecture == "relu"
    courses = [read_course(settings, session.trials) for session in sessions]
    plans = [plan_stages(course, protocol, points[0].passes) for course in courses]
    rates = np.array([point.learning_rate for point in points])
    scales = np.array([point.init_scale for point in points])
    draws = [(name, point.width) for name, point in zip(start_names, points, strict=True)]
    distinct = {draw: place for place, draw in enumerate(dict.fromkeys(draws))}
    places = np.array([distinct[draw] for draw in draws])

    def starts(session: SessionData) -> Weights:
        drawn = [unit_start(name, session.seed, width) for name, width in distinct]
        units = np.stack(drawn if relu else list(map(reduce_width, drawn)))[places]
        output_scale = settings.twins.output_init_scale
        return scale_start(units, inputs=PICTURES, input_scale=scales, output_scale=output_scale)

    # Lazily, as only the measures of a session's networks need be kept.
    trained = (
        iter(_train_relu(list(map(starts, sessions)), rates.tolist(), plans))
        if relu
        else (train_lanes(starts(s), rates, plan) for s, plan in zip(sessions, plans, strict=True))
    )
    return [
        _measure(course, session.condition, stages, next(trained), relu=relu)
        for session, course, stages in zip(sessions, courses, plans, strict=True)
    ]


def _train_relu(
    starts: Sequence[Weights], rates: list[float], plans: Sequence[list[Stage]]
) -> list[list[Trace]]:
    """All sessions in one cohort, since a step costs much the same for one network as for many."""
    from yoked.networks.relu import train_cohort

    count = len(rates)
    cohort = train_cohort(
        list(np.concatenate(starts)), rates * len(plans), [plan for plan in plans for _ in rates]
    )
    return [
        [_stacked(stage) for stage in zip(*cohort[first : first + count], strict=True)]
        for first in range(0, len(cohort), count)
    ]


def _stacked(traces: Sequence[Trace]) -> Trace:
    arrays = zip(*((trace.outputs, trace.loss, trace.weights) for trace in traces), strict=True)
    return Trace(*map(np.stack, arrays))


def _measure(
    course: Course, condition: str, stages: Sequence[Stage], traces: Sequence[Trace], *, relu: bool
) -> Swept:
    diverged = traces[-1].diverged
    table = np.full((len(diverged), len(PlantSweepMeasures.model_fields)), np.nan)
    if diverged.all():
        return Swept(table, diverged)
    sound = ~diverged
    if diverged.any():
        traces = [Trace(t.outputs[sound], t.loss[sound], t.weights[sound]) for t in traces]
    measures = measure(course, condition, twin_evidence(course, stages, traces))
    measures |= measure_geometry(course, traces, relu=relu)
    if "profile" in measures:
        measures["lumper"] = np.array([LUMPS[each] for each in measures["profile"]], float)
    for column, name in enumerate(PlantSweepMeasures.model_fields):
        table[sound, column] = measures.get(name, np.nan)
    return Swept(table, diverged)
