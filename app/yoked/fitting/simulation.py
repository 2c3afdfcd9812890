"""Lets a fitted model answer a person's lessons by itself."""

import numpy as np

from yoked.fitting.candidates import Candidate, Subject, asking
from yoked.fitting.fit import Fit
from yoked.lessons import Floats, Lessons

_MOST_ROUNDS = 8


def simulate(
    candidate: Candidate, subject: Subject, found: Fit, random: np.random.Generator
) -> Floats:
    """An answer wherever the person gave one. It sees their feedback, and not their answers.

    A model may learn from its own answers. So the session is run again, with the same chances and
    the answers of the last round, until they no longer change or the rounds run out.
    """
    readout, lessons, best = subject.readout, subject.lessons, found.best
    settings, chances = np.array(best.settings)[subject.groups], random.random(len(lessons))
    answers, last = np.full(len(lessons), np.nan), None

    def ask(asked: Lessons) -> Floats:
        if not candidate.hears_answers:
            return found.best_outputs
        return asking(candidate.start_one(best.member))(asked)

    for _ in range(_MOST_ROUNDS):
        aims = subject.answering(answers).aims(ask, anchored=candidate.anchored)[0]
        changed = ~np.isnan(lessons.responses) & (last is None or (aims != last).any(axis=1))
        below = readout.probabilities(aims[changed], settings[changed]).cumsum(axis=1)
        drawn = readout.candidates[(below[:, :-1] < chances[changed, None]).sum(axis=1)]
        if np.array_equal(drawn, answers[changed]):
            break
        answers[changed], last = drawn, aims
    return answers
