"""Lets a fitted model answer a person's lessons by itself."""

from copy import deepcopy

import numpy as np

from yoked.fitting.candidates import Candidate, Subject, asking
from yoked.fitting.fit import Fit
from yoked.fitting.readouts import Ask
from yoked.lessons import Floats

_STRETCH = 48


def simulate(
    candidate: Candidate, subject: Subject, found: Fit, random: np.random.Generator
) -> Floats:
    """An answer wherever the person gave one. It sees their feedback, and not their answers.

    A model may learn from its own answers. So each stretch is run again, with the same chances and
    the answers of the last round, until they no longer change. Each round settles at least one
    more, and the result is that of going trial by trial.
    """
    readout, count, hears = subject.readout, len(subject.lessons), candidate.hears_answers
    settings, chances = np.array(found.best.settings)[subject.groups], random.random(count)
    answers, given = np.full(count, np.nan), ~np.isnan(subject.lessons.responses)
    settled = candidate.start_some([found.best.member]) if hears else None
    for since in range(0, count, step := _STRETCH if hears else count):
        part, own, last = subject.first(since + step), slice(since, since + step), None
        # A model that is random although its seed is the same would never settle.
        for _ in range(step + 1):
            population = deepcopy(settled)
            ask: Ask = asking(population) if population else lambda _: found.best_outputs
            so_far = part.answering(answers[: since + step].copy())
            aims = so_far.aims(ask, since, anchored=candidate.anchored)[0]
            changed = given[own] & (last is None or (aims != last).any(axis=1))
            below = readout.probabilities(aims[changed], settings[own][changed]).cumsum(axis=1)
            drawn = readout.candidates[(below[:, :-1] < chances[own][changed, None]).sum(axis=1)]
            if np.array_equal(drawn, answers[own][changed]):
                break
            answers[own][changed], last = drawn, aims
        settled = population
    return answers
