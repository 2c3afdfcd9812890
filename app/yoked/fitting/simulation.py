"""Lets a fitted model answer a person's lessons by itself."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np

from yoked.fitting.candidates import Candidate, Subject, asking
from yoked.fitting.fit import Fit
from yoked.fitting.readouts import Ask
from yoked.lessons import Floats
from yoked.models.population import Population

_STRETCH = 48


def simulate(
    candidate: Candidate, subject: Subject, found: Fit, random: np.random.Generator
) -> Floats:
    """An answer wherever the person gave one. It sees their feedback, and not their answers."""
    hears, best = candidate.hears_answers, found.best
    learner = candidate.start_some([best.member]) if hears else found.best_outputs
    return answers_alone(learner, subject, best.settings, random, anchored=candidate.anchored)


def answers_alone(
    learner: Population | Floats,
    subject: Subject,
    readout_settings: Sequence[int],
    random: np.random.Generator,
    *,
    anchored: bool,
    outcomes: Floats | None = None,
) -> Floats:
    """Of one untrained member or, if its answers change nothing, from its outputs.

    Where feedback follows the choice, `outcomes` has the targets after each option in turn.

    A model may learn from its own answers. So each stretch is run again, with the same chances and
    the answers of the last round, until they no longer change. Each round settles at least one
    more, and the result is that of going trial by trial.
    """
    readout, count = subject.readout, len(subject.lessons)
    settings, chances = np.array(readout_settings)[subject.groups], random.random(count)
    answers, given = np.full(count, np.nan), ~np.isnan(subject.lessons.responses)
    for since in range(0, count, step := _STRETCH if isinstance(learner, Population) else count):
        part, own, last = subject.first(since + step), slice(since, since + step), None
        # A model that is random although its seed is the same would never settle.
        for _ in range(step + 1):
            tried = deepcopy(learner)
            so_far = _having_given(part, answers[: since + step].copy(), outcomes)
            aims = so_far.aims(_asking(tried), since, anchored=anchored)[0]
            changed = given[own] & (last is None or (aims != last).any(axis=1))
            below = readout.probabilities(aims[changed], settings[own][changed]).cumsum(axis=1)
            drawn = readout.candidates[(below[:, :-1] < chances[own][changed, None]).sum(axis=1)]
            if np.array_equal(drawn, answers[own][changed]):
                break
            answers[own][changed], last = drawn, aims
        learner = tried
    return answers


def _asking(learner: Population | Floats) -> Ask:
    return asking(learner) if isinstance(learner, Population) else lambda _: learner


def _having_given(subject: Subject, answers: Floats, outcomes: Floats | None) -> Subject:
    if outcomes is not None:
        targets = outcomes[np.nan_to_num(answers).astype(np.intp), np.arange(len(answers))]
        subject = replace(subject, lessons=replace(subject.lessons, targets=targets))
    return subject.answering(answers)
