"""Fits one model to one person, and scores it on the lessons that were held out."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from yoked.fitting.candidates import Candidate, Subject, asking
from yoked.fitting.posterior import Best, Evidence, Posterior
from yoked.fitting.samples import estimate
from yoked.lessons import Floats

WEIGHTS = (0.1, 0.2, 0.4, 1.0)
"""People repeat their own errors, so a fit that gives each answer its full weight is too sure.
Every fit is made with each of these, and the study as a whole then chooses one."""


@dataclass(frozen=True, kw_only=True)
class Fit:
    """The first axis of each array runs over `WEIGHTS`. Densities are multiples of a guess's."""

    validation: Floats
    """The log-likelihood of the later half of the fitting lessons, given the earlier half."""
    log_p: Floats
    """The log density of each answered lesson that was held out."""
    parameters: Mapping[str, Floats]
    readouts: list[Mapping[str, Floats]]
    """For each question, once the person is practised."""
    best: Best
    best_outputs: Floats


def fit(candidate: Candidate, subject: Subject) -> Fit:
    ask = asking(candidate.start())
    aims, outputs = subject.aims_and_outputs(ask, anchored=candidate.anchored)
    evidence = Evidence(subject, aims, candidate.starts)
    fitting = ~subject.held_out
    later = fitting & (np.cumsum(fitting) > fitting.sum() // 2)
    evidence.add(fitting & ~later)
    validation = evidence.forecast(evidence.posterior(WEIGHTS), later).sum(axis=1)
    evidence.add(later)
    posterior = evidence.posterior(WEIGHTS)
    best = evidence.best()
    questions = range(subject.lessons.layout.questions)
    return Fit(
        validation=validation,
        log_p=evidence.forecast(posterior, subject.held_out),
        parameters=parameters_of(candidate, posterior),
        readouts=[readout_of(subject, posterior, question) for question in questions],
        best=best,
        best_outputs=outputs[[best.member * candidate.starts]],
    )


def parameters_of(candidate: Candidate, posterior: Posterior) -> dict[str, Floats]:
    spans = candidate.ranges.items()
    return {name: estimate(span, candidate.values(name), posterior.members) for name, span in spans}


def readout_of(subject: Subject, posterior: Posterior, question: int) -> dict[str, Floats]:
    readout, shares = subject.readout, posterior.joint(2 * question + 1).sum(axis=1, dtype=float)
    spans = readout.ranges_for(subject.lessons[subject.lessons.question == question]).items()
    return {name: estimate(span, readout.settings[name], shares) for name, span in spans}
