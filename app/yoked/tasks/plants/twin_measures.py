"""Which of a twin's answers its measures rest on, and the geometry of its hidden layer."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from yoked.lessons import Probes, Run, Stage
from yoked.stats import geometry
from yoked.tasks.plants.course import SUMMERS, WINTERS, Course
from yoked.tasks.plants.measures import Evidence, describe, measure, one_pass_evidence
from yoked.tasks.plants.settings import PICTURES
from yoked.tasks.records import Json, Measured

_RETEST_PASS_STRIDE = 10


def watch(course: Course, passes: int) -> tuple[list[Stage], Probes]:
    """Only the steps that measures read are recorded. The plants are looked at after A and B."""
    stages = []
    for phase in course.ended_phases:
        recorded = np.zeros((passes, phase.stop - phase.start), np.bool_)
        recorded[0] = True
        if phase == course.retest:
            recorded[::_RETEST_PASS_STRIDE, : course.block_trials] = True
        else:
            recorded[-1] = True
        if phase == course.a:
            recorded |= course.held_out
        stages.append(Stage(phase, recorded, [] if phase == course.retest else [recorded.size]))
    pictures = np.eye(PICTURES, dtype=np.float32)[_plants_in_ring_order(course), None]
    return stages, Probes(pictures, np.zeros(len(pictures), np.int64), any_basis=True)


def measure_twins(course: Course, condition: str, run: Run, detail: Json | None) -> Measured:
    evidence = _evidence(course, run)
    measures, hidden = (
        measure(course, condition, evidence),
        dict(zip("ab", run.hidden, strict=False)),
    )
    for phase, activity in hidden.items():
        measures[f"dimensions_after_{phase}"] = geometry.dimensions(activity)
    if "b" in hidden:
        of_a, of_b = np.split(hidden["b"], 2, axis=-2)
        measures["principal_angle_deg"] = geometry.principal_angle_deg(of_a, of_b)
    if detail is not None:
        losses = np.concatenate([trace.loss[0] for trace in run.traces]).tolist()
        detail |= describe(course, Evidence(**{n: own[0] for n, own in vars(evidence).items()}))
        detail["loss_by_pass"] = [float(f"{loss:.3g}") for loss in losses]
        for phase, activity in hidden.items():
            detail[f"geometry_{phase}"] = geometry.top_plane(activity[0]).round(4).tolist()
    return measures


def _evidence(course: Course, run: Run) -> Evidence:
    """After one pass a twin is measured as a person is; after many, as the paper's networks."""
    trials = [np.nonzero(stage.recorded)[1] for stage in run.stages]
    answers, first = [trace.answers for trace in run.traces], run.first_pass()

    def summers(own: NDArray[np.float64], rows: NDArray[np.int64] | slice) -> NDArray[np.float64]:
        """What each winter's rule is measured from: the summer as shown, or as the twin gave it."""
        return run.lessons.anchors[rows][WINTERS] if run.anchored else own[..., SUMMERS]

    evidence = one_pass_evidence(course, first, summers(first, slice(None)))
    if len(run.stages[0].recorded) == 1:
        return evidence
    errors = answers[0] - course.location[course.a][trials[0]]
    evidence = replace(
        evidence,
        errors_a=errors[..., -course.a.stop :][..., WINTERS],
        errors_held_out=errors.compress(course.held_out[trials[0]], axis=-1),
    )
    if course.ended(course.b):
        later = slice(course.b.start + course.block_trials, course.b.stop)
        last = answers[1][..., answers[1].shape[-1] - (later.stop - later.start) :]
        evidence = replace(evidence, rules_b=last[..., WINTERS] - summers(last, later))
    if course.ended(course.retest):
        in_first_block = trials[2] < course.block_trials
        pooled = answers[2].compress(in_first_block, axis=-1)
        rows = course.retest.start + trials[2][in_first_block]
        evidence = replace(
            evidence,
            errors_retest=pooled[..., WINTERS] - course.location[rows][WINTERS],
            rules_retest=pooled[..., WINTERS] - summers(pooled, rows),
        )
    return evidence


def _plants_in_ring_order(course: Course) -> NDArray[np.int64]:
    """A's plants, then B's. Until B has ended, any pictures that A did not use stand for B's."""
    of_a = course.ring(course.a)
    if course.ended(course.b):
        return np.concatenate([of_a, course.ring(course.b)])
    return np.concatenate([of_a, np.setdiff1d(np.arange(PICTURES), of_a)[: len(of_a)]])
