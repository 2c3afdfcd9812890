"""The paper's measures, for people and twins alike, and its exclusions."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yoked.lessons import Floats, Indices
from yoked.stats.circular import Angles, accuracy, signed
from yoked.stats.forecasts import Estimate
from yoked.stats.mixture import fit_mixture, weight_interval
from yoked.stats.rates import rate_difference, rates
from yoked.stats.t_tests import one_sample_t
from yoked.tasks.defaults import of_member
from yoked.tasks.plants.course import SUMMERS, Course, read_course
from yoked.tasks.plants.design import PlantSet
from yoked.tasks.plants.measure_columns import measures_model, of_set, winter_accuracies
from yoked.tasks.plants.questions import AIDS
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.records import Json, Measured, Scalar, SessionData, Summary

_SAME_RULE_RAD = 1e-6
_PROFILES, _NO_PROFILE = np.array(["splitter", "lumper"], object), np.array(None)


@dataclass(frozen=True, kw_only=True)
class MeasuredAnswers:
    """The answers that measures rest on. They reach as far as the stretches that have ended.

    The last axis runs over trials, and any before it over learners who shared the course. Angles
    may lie outside [−π, π].
    """

    first: Angles
    """The answer to each trial, the first time through."""
    last: Angles
    """The same, the last time through."""
    summers: Angles
    """For each winter, the last time through, the place that its applied rule is measured from."""
    errors_held_out: Angles
    errors_retest: Angles
    rules_retest: Angles


def one_pass_evidence(course: Course, answers: Angles, summers: Angles) -> MeasuredAnswers:
    answers = answers[..., : sum(part.stop - part.start for part in course.ended_parts)]
    held_out = retest = np.arange(0)
    if course.ended(0):
        halfway = course.design.stretches[0].phase.blocks // 2
        held_out = course.held_out[course.block[course.held_out] >= halfway]
    if course.design.retest is not None and course.ended(course.design.retest):
        retest = course.winters(course.design.retest, ["a"])
    return MeasuredAnswers(
        first=answers,
        last=answers,
        summers=summers,
        errors_held_out=_errors(course, answers, held_out),
        errors_retest=_errors(course, answers, retest),
        rules_retest=_rules(answers, summers, retest),
    )


def summarise(settings: PlantSettings, session: SessionData) -> Summary:
    course = read_course(settings, session.trials)
    evidence = one_pass_evidence(course, course.response, course.feedback[SUMMERS])
    onsets = _onsets(settings, session, course)
    recall = float(onsets.mean()) if len(onsets) else None
    found = of_member(measure(settings, course, session.condition, evidence))
    names = measures_model(settings, "people").model_fields
    measures = {name: found.get(name) for name in names} | {"onset_recall": recall}
    return Summary(measures, describe(course, evidence))


def intervals(settings: PlantSettings, session: SessionData) -> dict[str, Estimate]:
    course = read_course(settings, session.trials)
    evidence = one_pass_evidence(course, course.response, course.feedback[SUMMERS])
    scores = {name: accuracy(errors) for name, errors in _accuracy_errors(course, evidence)}
    found = rates(scores | {"onset_recall": _onsets(settings, session, course)})
    for name, first, last in _transfer_errors(course, evidence):
        found[name] = rate_difference(accuracy(first), accuracy(last))
    rivals = _rivals(course, _shifts(settings, course, session.condition))
    for name, shift in rivals.items():
        centres = _centres(course, rivals)
        others = (centre for at, centre in centres.items() if at != shift)
        weight = weight_interval(evidence.rules_retest, centres[shift], *others)
        found[of_set("interference", name)] = weight
    return found


def _onsets(settings: PlantSettings, session: SessionData, course: Course) -> Floats:
    """The scores of the onset questions, or none until all are answered."""
    onsets = session.trials["accuracy"].to_numpy()[len(course) :]
    return onsets if 0 < settings.onset_questions <= len(onsets) else onsets[:0]


def measure(
    settings: PlantSettings, course: Course, condition: str, evidence: MeasuredAnswers
) -> Measured:
    design, shifts = course.design, _shifts(settings, course, condition)
    measures: dict[str, NDArray[Any]] = {
        name: _mean_accuracy(errors) for name, errors in _accuracy_errors(course, evidence)
    }
    for column, first, last in _transfer_errors(course, evidence):
        measures[column] = _mean_accuracy(first) - _mean_accuracy(last)
    for name in shifts:
        if len(later := course.winters(design.first_taught[name], [name], slice(1, None))):
            applied = _rules(evidence.last, evidence.summers, later)
            measures[f"learned_{name}"] = _favours(course, name, applied)
    if not (rivals := _rivals(course, shifts)):
        return measures
    centres = _centres(course, rivals)
    fit = fit_mixture(evidence.rules_retest, *centres.values())
    for name, shift in rivals.items():
        measures[of_set("interference", name)] = fit.weights[list(centres).index(shift), ...]
    measures.update(interference_kappa=fit.kappa, interference_flat=fit.flat)
    if condition == "near" and design.rivals == ["b"] and "learned_b" in measures:
        lumps = _favours(course, "b", evidence.rules_retest)
        measures["lumper"] = np.where(measures["learned_b"], lumps, np.nan)
        profiles = _PROFILES[lumps.astype(int), ...]
        measures["profile"] = np.where(measures["learned_b"], profiles, _NO_PROFILE)
    return measures


def _shifts(settings: PlantSettings, course: Course, condition: str) -> dict[PlantSet, float]:
    """In degrees, of each rule that has been taught and differs from A's."""
    return {
        name: shift
        for name, taught in course.design.first_taught.items()
        if course.ended(taught)
        and (shift := round(settings.rule_shift_deg(condition, name), 6))
        and abs(course.shift(name)) >= _SAME_RULE_RAD
    }


def _rivals(course: Course, shifts: Mapping[PlantSet, float]) -> dict[PlantSet, float]:
    """The shifts of the rules that could interfere in the retest, once that has ended."""
    rivals = course.design.rivals if course.ended(course.design.retest) else ()
    return {name: shifts[name] for name in rivals if name in shifts}


def _centres(course: Course, rivals: Mapping[PlantSet, float]) -> dict[float, float]:
    """By shift, since sets that share a rule share one part of the mixture."""
    return {0.0: course.rules["a"]} | {shift: course.rules[name] for name, shift in rivals.items()}


def _transfer_errors(
    course: Course, evidence: MeasuredAnswers
) -> Iterator[tuple[str, Angles, Angles]]:
    """Each transfer's column, with the errors just after the new plants came and just before."""
    for name, before in course.design.transfers.items():
        if course.ended(course.design.first_met[name]):
            last = _errors(course, evidence.last, course.winters(before, blocks=slice(-1, None)))
            yield of_set("transfer", name), _first_errors(course, evidence, name), last


def _accuracy_errors(course: Course, evidence: MeasuredAnswers) -> Iterator[tuple[str, Angles]]:
    """Each column that is a mean accuracy, with the errors that it rests on."""
    for phase, group in groupby(enumerate(course.design.stretches), lambda pair: pair[1].phase):
        stretches = dict(group)
        for name, sets in winter_accuracies(phase).items() if course.ended(max(stretches)) else ():
            own = [
                course.winters(at, sets) for at, each in stretches.items() if {*sets} & {*each.sets}
            ]
            yield name, _errors(course, evidence.first, np.concatenate(own))
    if course.ended(0):
        yield "summer_accuracy", _errors(course, evidence.first, course.winters(0, ["a"]) - 1)
    if evidence.errors_held_out.shape[-1]:
        yield "generalisation", evidence.errors_held_out


def counted(measures: Mapping[str, Scalar]) -> Mapping[str, Scalar]:
    """Someone who did not learn a rule cannot show interference from it, and so has none.

    With one block of it there is nothing to judge by, so nobody is left out.
    """
    unlearnt = [name for name in "bcd" if measures.get(f"learned_{name}") is False]
    lumper = {"lumper": 1.0, "splitter": 0.0}.get(str(measures.get("profile")))
    return {
        **measures,
        **{of_set("interference", name): None for name in unlearnt},
        "lumper": lumper,
    }


def describe(course: Course, evidence: MeasuredAnswers) -> Json:
    """What figures need. Errors are turned so that the first rule to one side of A is positive."""
    if not course.ended(0):
        return {}
    design, ended = course.design, course.ended_parts
    accuracies = accuracy(evidence.first - course.location[: ended[-1].stop])
    by_block = [
        accuracies[part].reshape(stretch.phase.blocks, -1, 2).mean(axis=1)
        for part, stretch in zip(ended, design.stretches, strict=False)
    ]
    summers, winters = np.concatenate(by_block).T.round(3).tolist()
    met_b = course.ended(design.first_met["b"])
    # Opposite rules have no side, and rounding error must not pick one.
    sines = (
        math.sin(course.shift(name)) for name, at in design.first_met.items() if course.ended(at)
    )
    side = next((1 if sine > 0 else -1 for sine in sines if abs(sine) > 1e-3), 1)
    detail: Json = {
        "blocks": list(map(len, by_block)),
        "summer_by_block": summers,
        "winter_by_block": winters,
        "errors_a_deg": _whole_degrees(
            side * _errors(course, evidence.last, course.winters(0, ["a"]))
        ),
    }
    counts = np.bincount(course.block[course.held_out], minlength=len(by_block[0]))
    if counts.all():
        sums = np.bincount(course.block[course.held_out], accuracies[course.held_out])
        detail["held_out_by_block"] = (sums / counts).round(3).tolist()
    if met_b:
        detail["rule_shift_deg"] = round(math.degrees(abs(course.shift())), 1)
        detail["errors_first_b_deg"] = _whole_degrees(side * _first_errors(course, evidence, "b"))
    if course.ended(design.retest):
        detail["errors_retest_deg"] = _whole_degrees(side * evidence.errors_retest)
        detail["retest_rules_deg"] = _whole_degrees(
            side * (evidence.rules_retest - course.rules["a"])
        )
    return detail


def exclusion(settings: PlantSettings, session: SessionData) -> str | None:
    if session.answers.get(AIDS.key) == "pen":
        return "took_notes"
    course = read_course(settings, session.trials)
    if not course.ended(0):
        return None
    distances = abs(signed(course.response - course.location))[course.parts[0]][
        -settings.chance_trials :
    ]
    test = one_sample_t(distances, math.pi / 2, alternative="less")
    # Identical distances leave nothing to test, and no doubt either.
    learned = distances.mean() < math.pi / 2 if test is None else test.p < settings.chance_alpha
    return None if learned else "at_chance"


def _errors(course: Course, answers: Angles, trials: Indices) -> Angles:
    return answers.take(trials, axis=-1) - course.location[trials]


def _rules(answers: Angles, summers: Angles, winters: Indices) -> Angles:
    return answers.take(winters, axis=-1) - summers.take(winters // 2, axis=-1)


def _first_errors(course: Course, evidence: MeasuredAnswers, plant_set: PlantSet) -> Angles:
    """In the winters of the set's first block."""
    winters = course.winters(course.design.first_met[plant_set], [plant_set], slice(1))
    return _errors(course, evidence.first, winters)


def _mean_accuracy(errors: Angles) -> NDArray[np.float64]:
    return np.asarray(accuracy(errors).mean(axis=-1))


def _favours(course: Course, plant_set: PlantSet, rules: Angles) -> NDArray[np.bool_]:
    closer = np.cos(rules - course.rules[plant_set]) - np.cos(rules - course.rules["a"])
    return np.asarray(closer.sum(axis=-1) > 0)


def _whole_degrees(angles: Angles) -> list[int]:
    degrees: list[int] = np.degrees(signed(angles)).round().astype(int).tolist()
    return degrees
