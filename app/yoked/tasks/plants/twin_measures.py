"""Which of a twin's answers its measures rest on, and the geometry of its hidden layer."""

from dataclasses import replace

import numpy as np

from yoked.lessons import Floats, Indices, Probes, Run, Stage
from yoked.stats import geometry
from yoked.tasks.plants.course import SUMMERS, WINTERS, Course
from yoked.tasks.plants.design import Design
from yoked.tasks.plants.measures import MeasuredAnswers, describe, measure, one_pass_evidence
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.records import Json, Measured

_RETEST_PASS_STRIDE = 10


def watch(settings: PlantSettings, course: Course, passes: int) -> tuple[list[Stage], Probes]:
    """Only the steps that measures read are recorded. A set is looked at once taught."""
    stages, design = [], course.design
    for at, part in enumerate(course.ended_parts):
        recorded = np.zeros((passes, part.stop - part.start), np.bool_)
        recorded[0] = True
        if at == design.retest:
            recorded[::_RETEST_PASS_STRIDE, course.block[part] == 0] = True
        elif design.stretches[at].teaches:
            recorded[-1] = True
        if at == 0:
            recorded[:, course.held_out] = True
        stages.append(Stage(part, recorded, [recorded.size] * (at in design.first_taught.values())))
    plants = _plants_in_ring_order(settings, course)
    pictures = np.eye(settings.pictures, dtype=np.float32)[plants, None]
    return stages, Probes(pictures, np.zeros(len(pictures), np.int64), any_basis=True)


def measure_twins(
    settings: PlantSettings, course: Course, condition: str, run: Run, detail: Json | None
) -> Measured:
    evidence, hidden = _evidence(course, run), _hidden_after(course.design, run)
    measures = measure(settings, course, condition, evidence)
    for name, activity in hidden.items():
        measures[f"dimensions_after_{name}"] = geometry.dimensions(activity)
    if "b" in hidden:
        of_a, of_b = np.split(hidden["b"], 2, axis=-2)
        measures["principal_angle_deg"] = geometry.principal_angle_deg(of_a, of_b)
    if detail is not None:
        losses = np.concatenate([trace.loss[0] for trace in run.traces])
        own = {name: each[0] if each.ndim > 1 else each for name, each in vars(evidence).items()}
        detail |= describe(course, MeasuredAnswers(**own))
        detail["loss_by_pass"] = _three_digits(losses).tolist()
        for name in hidden.keys() & {"a", "b"}:
            detail[f"geometry_{name}"] = geometry.top_plane(hidden[name][0]).round(4).tolist()
    return measures


def _three_digits(values: Floats) -> Floats:
    values = values.astype(np.float64)
    scales = 10 ** (2 - np.floor(np.log10(np.clip(abs(values), 1e-300, 1e300))))
    return np.asarray(np.rint(values * scales) / scales)


def _hidden_after(design: Design, run: Run) -> dict[str, Floats]:
    """For the plants of that set and those before it. As in the paper, B's are always there."""
    looks = dict(zip(sorted(set(design.first_taught.values())), run.hidden, strict=False))
    sets = {name: max(at + 1, 2) for at, name in enumerate(design.first_met)}
    return {
        name: looks[at][..., : sets[name] * design.plants, :]
        for name, at in design.first_taught.items()
        if at in looks and (name != "a" or len(design.stretches[0].sets) == 1)
    }


def _evidence(course: Course, run: Run) -> MeasuredAnswers:
    """After one pass a twin is measured as a person is; after many, as the paper's networks."""

    def summers(own: Floats, trials: Indices | slice) -> Floats:
        """What each winter's rule is measured from: the summer as shown, or as the twin gave it."""
        return run.lessons.anchors[trials][WINTERS] if run.anchored else own[..., SUMMERS]

    first, answers = run.first_pass(), [trace.answers for trace in run.traces]
    evidence = one_pass_evidence(course, first, summers(first, slice(None)))
    if len(run.stages[0].recorded) == 1:
        return evidence
    last, design = first.copy(), course.design
    for part, stretch, own in zip(course.ended_parts, design.stretches, answers, strict=False):
        if stretch.teaches:
            last[..., part] = own[..., part.start - part.stop :]
    trials = np.nonzero(run.stages[0].recorded)[1]
    held_out = (np.bincount(course.held_out, minlength=len(course)) > 0)[trials]
    evidence = replace(
        evidence,
        last=last,
        summers=summers(last, slice(None)),
        errors_held_out=answers[0].compress(held_out, axis=-1) - course.location[trials[held_out]],
    )
    if design.retest is None or not course.ended(design.retest):
        return evidence
    retest = run.stages[design.retest]
    trials = retest.rows.start + np.nonzero(retest.recorded)[1]
    chosen = (course.block[trials] == 0) & course.of_set["a"][trials]
    pooled, trials = answers[design.retest].compress(chosen, axis=-1), trials[chosen]
    return replace(
        evidence,
        errors_retest=pooled[..., WINTERS] - course.location[trials][WINTERS],
        rules_retest=pooled[..., WINTERS] - summers(pooled, trials),
    )


def _plants_in_ring_order(settings: PlantSettings, course: Course) -> Indices:
    """Set by set. Until a set has been gone through, pictures not yet used stand for its plants."""
    met = [course.ring(name) for name, at in course.design.first_met.items() if course.ended(at)]
    used = np.concatenate(met)
    unused = np.flatnonzero(np.bincount(used, minlength=settings.pictures) == 0)
    return np.concatenate([used, unused])[: len(course.design.first_met) * course.design.plants]
