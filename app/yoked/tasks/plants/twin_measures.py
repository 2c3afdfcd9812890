"""Which of a twin's answers its measures rest on, and the geometry of its hidden layer.

Traces may be those of one network, or of many that went through the same stages.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from yoked.networks import geometry
from yoked.networks.directions import directions
from yoked.networks.lessons import Stage, Trace, Weights
from yoked.stats.circular import Angles
from yoked.tasks.plants.columns import PlantTwinMeasures
from yoked.tasks.plants.course import SUMMERS, WINTERS, Course
from yoked.tasks.plants.measures import (
    Evidence,
    Measured,
    describe,
    measure,
    of_one_learner,
    one_pass_evidence,
)
from yoked.tasks.plants.settings import PICTURES
from yoked.tasks.records import Json, Scalar, Summary

_RETEST_PASS_STRIDE = 10


def plan_stages(course: Course, protocol: str, passes: int) -> list[Stage]:
    """A stage for each phase begun, recording only the steps that measures read."""
    lessons = course.lessons(protocol)
    stages = []
    for phase in course.begun_phases:
        own = lessons[phase]
        recorded = np.zeros((passes, len(own)), np.bool_)
        recorded[0] = True
        if phase == course.retest:
            recorded[::_RETEST_PASS_STRIDE, : course.block_trials] = True
        else:
            recorded[-1] = True
        if phase == course.a:
            recorded |= course.held_out
        stages.append(Stage(own, recorded))
    return stages


def first_pass(stages: Sequence[Stage], traces: Sequence[Trace]) -> Angles:
    """The twin's answer to each trial when it first met it, in [−π, π]."""
    outputs = [
        trace.outputs[..., : len(stage.lessons), :]
        for stage, trace in zip(stages, traces, strict=True)
    ]
    heads = np.concatenate([stage.lessons.heads for stage in stages])
    return directions(np.concatenate(outputs, axis=-2), heads)


def twin_evidence(course: Course, stages: Sequence[Stage], traces: Sequence[Trace]) -> Evidence:
    """After one pass a twin is measured as a person is; after many, as the paper's networks."""
    trials = [np.nonzero(stage.recorded)[1] for stage in stages]
    answers = [
        directions(trace.outputs, stage.lessons.heads[trial])
        for stage, trace, trial in zip(stages, traces, trials, strict=True)
    ]
    lengths = [len(stage.lessons) for stage in stages]
    first = np.concatenate([own[..., :n] for own, n in zip(answers, lengths, strict=True)], axis=-1)
    evidence = one_pass_evidence(course, first, first[..., SUMMERS])
    if not course.ended(course.a) or len(stages[0].recorded) == 1:
        return evidence
    errors = answers[0] - course.location[course.a][trials[0]]
    evidence = replace(
        evidence,
        errors_a=errors[..., -lengths[0] :][..., WINTERS],
        errors_held_out=errors.compress(course.held_out[trials[0]], axis=-1),
    )
    if course.ended(course.b):
        last_of_b = answers[1][..., -lengths[1] :][..., course.block_trials :]
        evidence = replace(evidence, rules_b=last_of_b[..., WINTERS] - last_of_b[..., SUMMERS])
    if course.ended(course.retest):
        in_first_block = trials[2] < course.block_trials
        pooled = answers[2].compress(in_first_block, axis=-1)
        locations = course.location[course.retest][trials[2][in_first_block]]
        evidence = replace(
            evidence,
            errors_retest=pooled[..., WINTERS] - locations[WINTERS],
            rules_retest=pooled[..., WINTERS] - pooled[..., SUMMERS],
        )
    return evidence


def measure_geometry(course: Course, traces: Sequence[Trace], *, relu: bool) -> Measured:
    measures: Measured = {}
    for phase, hidden in _hidden_activity(course, traces, relu=relu).items():
        measures[f"dimensions_after_{phase}"] = geometry.dimensions(hidden)
        if phase == "b":
            of_a, of_b = np.split(hidden, 2, axis=-2)
            measures["principal_angle_deg"] = geometry.principal_angle_deg(of_a, of_b)
    return measures


def summarise_twin(
    course: Course, condition: str, stages: Sequence[Stage], traces: Sequence[Trace], *, relu: bool
) -> Summary:
    """Of one network."""
    missing: dict[str, Scalar] = dict.fromkeys(PlantTwinMeasures.model_fields)
    if not course.ended(course.a) or traces[-1].diverged:
        return Summary(missing)
    evidence = twin_evidence(course, stages, traces)
    ended = traces[: len(course.ended_phases)]
    detail: Json = describe(course, evidence) | {
        "passes": len(stages[0].recorded),
        "loss_by_pass": [float(f"{loss:.3g}") for trace in ended for loss in trace.loss.tolist()],
        "geometry_plants": _plants_in_ring_order(course).tolist(),
    }
    for phase, hidden in _hidden_activity(course, traces, relu=relu).items():
        detail[f"geometry_{phase}"] = geometry.top_plane(hidden).round(4).tolist()
    measures = measure(course, condition, evidence) | measure_geometry(course, traces, relu=relu)
    return Summary(missing | of_one_learner(measures), detail)


def _hidden_activity(course: Course, traces: Sequence[Trace], *, relu: bool) -> dict[str, Weights]:
    """After A and after B, if they have ended."""
    plants = _plants_in_ring_order(course)
    ended = zip("ab", traces[: len(course.ended_phases)], strict=False)
    inputs = {phase: trace.weights.take(plants, axis=-2) for phase, trace in ended}
    return {phase: np.maximum(rows, 0) if relu else rows for phase, rows in inputs.items()}


def _plants_in_ring_order(course: Course) -> NDArray[np.int64]:
    """A's plants, then B's. Until B has ended, any pictures that A did not use stand for B's."""
    of_a = course.ring(course.a)
    if course.ended(course.b):
        return np.concatenate([of_a, course.ring(course.b)])
    return np.concatenate([of_a, np.setdiff1d(np.arange(PICTURES), of_a)[: len(of_a)]])
