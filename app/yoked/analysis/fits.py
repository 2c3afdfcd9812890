"""Fits any model to any session, and to the answers that a fitted model would give there."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from yoked.analysis.answers import CURVE, curve_detail
from yoked.analysis.failures import as_text
from yoked.analysis.subjects import candidate_for, question_names, run_with, subject_of
from yoked.errors import YokedError
from yoked.fitting.baselines import GUESSING
from yoked.fitting.candidates import Subject
from yoked.fitting.fit import WEIGHTS, fit
from yoked.fitting.simulation import simulate
from yoked.lessons import Floats
from yoked.models.registry import Source
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import SessionData

Curves = list[list[float | None]]
"""Accuracy along the session, for each question."""

TRIAL_ROWS = 2 + len(WEIGHTS)
_MORE_SECONDS = 120
"""For a lab's model, since a fit trains many members, and may first have to compile them."""


@dataclass(frozen=True, kw_only=True)
class ModelFit:
    """One model fitted to one person. Lists of numbers have a value for each of the `WEIGHTS`."""

    error: str | None = None
    answered: int = 0
    """Held-out trials. With none, or with none to fit to, there is no fit."""
    validation: Sequence[float] = ()
    scores: Sequence[float] = ()
    """Held-out log-likelihood, in nats a trial over guessing."""
    parameters: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """The model's, and then the readout's."""
    likeliest: Mapping[str, float] = field(default_factory=dict)
    """The parameters with which it was simulated."""
    simulated_curves: Curves = field(default_factory=list)
    own_curves: Curves = field(default_factory=list)
    trials: Floats | None = None
    """For each lesson: its trial, the simulated answer, and the log probability of the person's
    held-out answer under each weight. It is read only when needed."""


def fit_model(
    task: AnyTask,
    model: str,
    session: SessionData,
    answers: Floats | None = None,
    place: str = "fit",
) -> ModelFit:
    """To the person's answers, or to those given for their lessons. A failure is recorded."""
    try:
        return run_with(model, _fit, task, session, answers, place=place, seconds=_MORE_SECONDS)
    except YokedError as error:
        return ModelFit(error=as_text(error.with_traceback(None)))


def refit(
    task: AnyTask, models: Sequence[str], session: SessionData, origin: ModelFit, place: str = "fit"
) -> dict[str, ModelFit]:
    """Every model, fitted to the person whom `origin` simulated, if it did."""
    if origin.trials is None:
        return {}
    answers = origin.trials[1].astype(np.float64)
    return {model: fit_model(task, model, session, answers, place) for model in models}


def _fit(source: Source, task: AnyTask, session: SessionData, answers: Floats | None) -> ModelFit:
    subject = subject_of(task, session)
    subject = subject if answers is None else subject.answering(answers)
    lessons, readout = subject.lessons, subject.readout
    given = ~np.isnan(lessons.responses)
    scored = given & subject.held_out
    if not scored.any() or not (given & ~scored).any():
        return ModelFit()
    random = np.random.default_rng([session.seed, zlib.crc32(source.name.encode())])
    parameters, likeliest = {}, {}
    if source.name == GUESSING and source.is_ours:
        validation, log_p = np.zeros(len(WEIGHTS)), np.zeros((len(WEIGHTS), scored.sum()))
        simulated = np.where(given, random.choice(readout.candidates, len(lessons)), np.nan)
    else:
        found = fit(candidate := candidate_for(task, source), subject)
        validation, log_p, parameters = found.validation, found.log_p, dict(found.parameters)
        likeliest = {name: float(candidate.points[found.best.member][name]) for name in parameters}
        for at, (question, own) in enumerate(
            zip(question_names(task), found.readouts, strict=True)
        ):
            for name, values in own.items():
                parameters[key := f"{question or 'readout'}_{name}"] = values
                likeliest[key] = float(readout.settings[name][found.best.settings[2 * at + 1]])
        simulated = answers if answers is not None else simulate(candidate, subject, found, random)
    summary = ModelFit(
        answered=int(scored.sum()),
        validation=validation.tolist(),
        scores=log_p.mean(axis=1).tolist(),
        parameters={name: values.tolist() for name, values in parameters.items()},
    )
    if answers is not None:
        return summary
    trials = np.full((TRIAL_ROWS, len(lessons)), np.nan)
    trials[0], trials[1], trials[2:, scored] = lessons.trial, simulated, log_p + readout.log_guess
    return replace(
        summary,
        likeliest=likeliest,
        simulated_curves=_curves(task, subject, simulated),
        own_curves=_curves(task, subject, lessons.responses),
        trials=trials.astype(np.float32),
    )


def _curves(task: AnyTask, subject: Subject, answers: Floats) -> Curves:
    lessons = subject.lessons
    accuracy = np.full((lessons.layout.questions, lessons.trial[-1] + 1), np.nan)
    accuracy[lessons.question, lessons.trial] = lessons.layout.accuracy(answers, lessons.correct)
    return [curve_detail(task, each)[CURVE] for each in accuracy]
