"""The paper's measures, for people and twins alike, and its exclusions."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from yoked.stats.circular import Angles, accuracy, signed
from yoked.stats.mixture import fit_mixture
from yoked.stats.t_tests import one_sample_t
from yoked.tasks.defaults import of_member
from yoked.tasks.plants.columns import PlantMeasures
from yoked.tasks.plants.course import SUMMERS, WINTERS, Course, read_course
from yoked.tasks.plants.questions import AIDS
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.records import Json, Measured, Scalar, SessionData, Summary

_SAME_RULE_RAD = 1e-6
_PROFILES, _NO_PROFILE = np.array(["splitter", "lumper"], object), np.array(None)


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """The answers that measures rest on. Those of a phase are empty until it has ended.

    The last axis runs over trials, and any before it over learners who shared the course. Angles
    may lie outside [−π, π].
    """

    errors: Angles
    """On every trial of the ended phases, the first time through."""
    errors_a: Angles
    """In the winters of A, the last time through."""
    errors_held_out: Angles
    errors_retest: Angles
    rules_b: Angles
    """Applied in B, after its first block."""
    rules_retest: Angles


def one_pass_evidence(course: Course, responses: Angles, summers: Angles) -> Evidence:
    """`summers` holds, for each winter trial, the place that its applied rule is measured from."""
    ended = max((phase.stop for phase in course.ended_phases), default=0)
    errors = responses[..., :ended] - course.location[:ended]
    rules = responses[..., :ended][..., WINTERS] - summers[..., : ended // 2]
    errors_a = errors[..., course.a]
    trials_a = errors_a.shape[-1]
    halfway = trials_a // course.block_trials // 2 * course.block_trials
    return Evidence(
        errors=errors,
        errors_a=errors_a[..., WINTERS],
        errors_held_out=errors_a[..., halfway:][..., course.held_out[halfway:trials_a]],
        errors_retest=errors[..., course.retest][..., WINTERS],
        rules_b=rules[..., (course.b.start + course.block_trials) // 2 : course.b.stop // 2],
        rules_retest=rules[..., course.retest.start // 2 :],
    )


def summarise(settings: PlantSettings, session: SessionData) -> Summary:
    course = read_course(settings, session.trials)
    evidence = one_pass_evidence(course, course.response, course.feedback[SUMMERS])
    onsets = session.trials["accuracy"].to_numpy()[course.retest.stop :]
    asked = settings.onset_repeats * settings.block_trials
    recall = float(onsets.mean()) if 0 < asked <= len(onsets) else None
    found = of_member(measure(course, session.condition, evidence)) | {"onset_recall": recall}
    measures = {name: found.get(name) for name in PlantMeasures.model_fields}
    return Summary(measures, describe(course, evidence))


def measure(course: Course, condition: str, evidence: Evidence) -> Measured:
    measures: Measured = {}
    if course.ended(course.a):
        measures["summer_accuracy"] = _mean_accuracy(evidence.errors[..., course.a][..., SUMMERS])
    if evidence.errors_held_out.shape[-1]:
        measures["generalisation"] = _mean_accuracy(evidence.errors_held_out)
    if not course.ended(course.b):
        return measures
    first_of_b = _first_winters_of_b(course, evidence)
    last_of_a = evidence.errors_a[..., -first_of_b.shape[-1] :]
    measures["transfer"] = _mean_accuracy(first_of_b) - _mean_accuracy(last_of_a)
    if condition == "same" or abs(course.rule_shift) < _SAME_RULE_RAD:
        return measures
    if evidence.rules_b.shape[-1]:
        measures["learned_b"] = _favours_b(course, evidence.rules_b)
    if course.ended(course.retest):
        fit = fit_mixture(evidence.rules_retest, course.rule_a, course.rule_b)
        measures.update(
            interference=fit.weight, interference_kappa=fit.kappa, interference_flat=fit.flat
        )
        if condition == "near" and "learned_b" in measures:
            lumps = _favours_b(course, evidence.rules_retest)
            measures["lumper"] = np.where(measures["learned_b"], lumps, np.nan)
            profiles = _PROFILES[lumps.astype(int), ...]
            measures["profile"] = np.where(measures["learned_b"], profiles, _NO_PROFILE)
    return measures


def counted(measures: Mapping[str, Scalar]) -> Mapping[str, Scalar]:
    """Someone who did not learn rule B cannot show interference from it, and so has none.

    With one block of B there is nothing to judge by, so nobody is left out.
    """
    interference = None if measures.get("learned_b") is False else measures.get("interference")
    lumper = {"lumper": 1.0, "splitter": 0.0}.get(str(measures.get("profile")))
    return {**measures, "interference": interference, "lumper": lumper}


def describe(course: Course, evidence: Evidence) -> Json:
    """What figures need. Errors are turned so that rule B lies on the positive side of rule A."""
    if not course.ended(course.a):
        return {}
    block = course.block_trials
    accuracies = accuracy(evidence.errors)
    summers, winters = accuracies.reshape(-1, block // 2, 2).mean(axis=1).T.round(3).tolist()
    # Opposite rules have no side, and rounding error must not pick one.
    side = -1 if course.ended(course.b) and math.sin(course.rule_shift) < -1e-3 else 1
    detail: Json = {
        "blocks": [(phase.stop - phase.start) // block for phase in course.ended_phases],
        "summer_by_block": summers,
        "winter_by_block": winters,
        "errors_a_deg": _whole_degrees(side * evidence.errors_a),
    }
    if (held_out := course.held_out.reshape(-1, block)).any(axis=1).all():
        by_block = accuracies[course.a].reshape(-1, block).mean(axis=1, where=held_out)
        detail["held_out_by_block"] = by_block.round(3).tolist()
    if course.ended(course.b):
        detail["rule_shift_deg"] = round(math.degrees(abs(course.rule_shift)), 1)
        detail["errors_first_b_deg"] = _whole_degrees(side * _first_winters_of_b(course, evidence))
    if course.ended(course.retest):
        detail["errors_retest_deg"] = _whole_degrees(side * evidence.errors_retest)
        detail["retest_rules_deg"] = _whole_degrees(side * (evidence.rules_retest - course.rule_a))
    return detail


def exclusion(settings: PlantSettings, session: SessionData) -> str | None:
    if session.answers.get(AIDS.key) == "pen":
        return "took_notes"
    course = read_course(settings, session.trials)
    if not course.ended(course.a):
        return None
    distances = abs(signed(course.response - course.location))[course.a][-settings.chance_trials :]
    test = one_sample_t(distances, math.pi / 2, alternative="less")
    # Identical distances leave nothing to test, and no doubt either.
    learned = distances.mean() < math.pi / 2 if test is None else test.p < settings.chance_alpha
    return None if learned else "at_chance"


def _first_winters_of_b(course: Course, evidence: Evidence) -> Angles:
    return evidence.errors[..., course.b][..., : course.block_trials][..., WINTERS]


def _mean_accuracy(errors: Angles) -> NDArray[np.float64]:
    return np.asarray(accuracy(errors).mean(axis=-1))


def _favours_b(course: Course, rules: Angles) -> NDArray[np.bool_]:
    closer = np.cos(rules - course.rule_b) - np.cos(rules - course.rule_a)
    return np.asarray(closer.sum(axis=-1) > 0)


def _whole_degrees(angles: Angles) -> list[int]:
    degrees: list[int] = np.degrees(signed(angles)).round().astype(int).tolist()
    return degrees
