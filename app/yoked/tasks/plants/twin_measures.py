"""Which of a twin's answers its measures rest on, and the geometry of its hidden layer."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from yoked.networks import geometry
from yoked.networks.lessons import Stage, Trace
from yoked.stats.circular import Angles, signed
from yoked.tasks.plants.columns import PlantTwinMeasures
from yoked.tasks.plants.course import SUMMERS, WINTERS, Course
from yoked.tasks.plants.measures import Evidence, describe, measure, one_pass_evidence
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
    pairs = zip(stages, traces, strict=True)
    return _answers(np.concatenate([trace.outputs[: len(stage.lessons)] for stage, trace in pairs]))


def twin_evidence(course: Course, stages: Sequence[Stage], traces: Sequence[Trace]) -> Evidence:
    """After one pass a twin is measured as a person is; after many, as the paper's networks."""
    answers = first_pass(stages, traces)
    evidence = one_pass_evidence(course, answers, answers[SUMMERS])
    if not course.ended(course.a) or len(stages[0].recorded) == 1:
        return evidence
    held_out = np.broadcast_to(course.held_out, stages[0].recorded.shape)
    last_of_a = _answers(traces[0].outputs[-len(stages[0].lessons) :])
    held_out_answers = _direction(traces[0].outputs[held_out[stages[0].recorded], 2:])
    evidence = replace(
        evidence,
        errors_a=signed(last_of_a - course.location[course.a])[WINTERS],
        errors_held_out=np.ravel(
            held_out_answers.reshape(len(held_out), -1) - course.location[course.a][course.held_out]
        ),
    )
    if course.ended(course.b):
        last_of_b = _answers(traces[1].outputs[-len(stages[1].lessons) :])[course.block_trials :]
        evidence = replace(evidence, rules_b=last_of_b[WINTERS] - last_of_b[SUMMERS])
    if course.ended(course.retest):
        trial = np.nonzero(stages[2].recorded)[1]
        in_first_block = trial < course.block_trials
        pooled = _answers(traces[2].outputs[in_first_block])
        errors = signed(pooled - course.location[course.retest][trial[in_first_block]])
        evidence = replace(
            evidence, errors_retest=errors[WINTERS], rules_retest=pooled[WINTERS] - pooled[SUMMERS]
        )
    return evidence


def summarise_twin(
    course: Course, condition: str, stages: Sequence[Stage], traces: Sequence[Trace], *, relu: bool
) -> Summary:
    measures: dict[str, Scalar] = dict.fromkeys(PlantTwinMeasures.model_fields)
    if not course.ended(course.a) or traces[-1].diverged:
        return Summary(measures)
    evidence = twin_evidence(course, stages, traces)
    ended = traces[: len(course.ended_phases)]
    plants = _plants_in_ring_order(course)
    detail: Json = describe(course, evidence) | {
        "passes": len(stages[0].recorded),
        "loss_by_pass": [float(f"{loss:.3g}") for trace in ended for loss in trace.loss.tolist()],
        "geometry_plants": plants.tolist(),
    }
    for phase, trace in zip("ab", ended, strict=False):
        hidden = np.maximum(trace.weights[plants], 0) if relu else trace.weights[plants]
        measures[f"dimensions_after_{phase}"] = geometry.dimensions(hidden)
        detail[f"geometry_{phase}"] = geometry.top_plane(hidden).round(4).tolist()
        if phase == "b":
            measures["principal_angle_deg"] = geometry.principal_angle_deg(*np.split(hidden, 2))
    return Summary(measures | measure(course, condition, evidence), detail)


def _plants_in_ring_order(course: Course) -> NDArray[np.int64]:
    """A's plants, then B's. Until B has ended, any pictures that A did not use stand for B's."""
    of_a = course.ring(course.a)
    if course.ended(course.b):
        return np.concatenate([of_a, course.ring(course.b)])
    return np.concatenate([of_a, np.setdiff1d(np.arange(PICTURES), of_a)[: len(of_a)]])


def _direction(pairs: NDArray[np.float32]) -> Angles:
    directions: Angles = np.arctan2(pairs[:, 1], pairs[:, 0], dtype=np.float64)
    return directions


def _answers(outputs: NDArray[np.float32]) -> Angles:
    """The angle of the probed season's two outputs, on steps that alternate summer and winter."""
    probed = outputs[:, :2].copy()
    probed[WINTERS] = outputs[WINTERS, 2:]
    return _direction(probed)
