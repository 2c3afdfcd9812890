"""Fits any model to any session, and to the answers that a fitted model would give there."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from yoked.analysis.answers import CURVE, curve_detail, places_of
from yoked.analysis.failures import as_text
from yoked.analysis.subjects import (
    ALL_BASELINES,
    candidate_for,
    question_names,
    run_with,
    subject_of,
)
from yoked.errors import YokedError
from yoked.fitting.baselines import GUESSING
from yoked.fitting.candidates import Subject
from yoked.fitting.fit import WEIGHTS, fit
from yoked.fitting.simulation import simulate
from yoked.lessons import Floats
from yoked.models.registry import Source
from yoked.printing import brief_fields
from yoked.tasks.factors import arm_of
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import SessionData

Curves = list[list[float | None]]
"""Accuracy along the session, for each question."""

TRIAL_ROWS = 2 + len(WEIGHTS)
EXTRA_FIT_SECONDS = 120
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
    shows_choices: bool = False
    """Whether feedback is for the chosen option alone, and so shows which was chosen."""
    simulated_curves: Curves = field(default_factory=list)
    own_curves: Curves = field(default_factory=list)
    trials: Floats | None = None
    """For each lesson: its trial, the simulated answer, and the log probability of the person's
    held-out answer under each weight. It is read only when needed."""

    __repr__ = brief_fields


def fit_model(
    task: AnyTask,
    model: str,
    session: SessionData,
    *,
    answers: Floats | None = None,
    simulated: bool = True,
    place: str = "fit",
) -> ModelFit:
    """To the person's answers, or to those given for their lessons. A failure is recorded."""
    task = arm_of(task, session.arm)
    try:
        return run_with(
            model, _fit, task, session, answers, simulated, place=place, seconds=EXTRA_FIT_SECONDS
        )
    except YokedError as error:
        return ModelFit(error=as_text(error.with_traceback(None)))


def fit_models(
    task: AnyTask,
    models: Sequence[str],
    session: SessionData,
    answers: Floats | None = None,
    place: str = "fit",
) -> dict[str, ModelFit]:
    """Only models that learn are simulated, and only if they are fitted to the person."""
    return {
        model: fit_model(
            task,
            model,
            session,
            answers=answers,
            simulated=answers is None and model not in ALL_BASELINES,
            place=place,
        )
        for model in models
    }


def simulated_answers(
    task: AnyTask, model: str, session: SessionData, found: ModelFit
) -> Floats | None:
    """Those that the model gives, as it was fitted, for recovery. None if there is no fit."""
    trials = (fit_model(task, model, session) if model in ALL_BASELINES else found).trials
    return None if trials is None else trials[1].astype(np.float64)


def _fit(
    source: Source, task: AnyTask, session: SessionData, answers: Floats | None, simulating: bool
) -> ModelFit:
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
        simulated = (
            simulate(candidate, subject, found, random)
            if simulating
            else np.full(len(lessons), np.nan)
        )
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
        shows_choices=bool(np.ptp(np.isnan(lessons.targets).astype(int), axis=1).any()),
        simulated_curves=_curves(task, subject, simulated),
        own_curves=_curves(task, subject, lessons.responses),
        trials=trials.astype(np.float32),
    )


def _curves(task: AnyTask, subject: Subject, answers: Floats) -> Curves:
    lessons = subject.lessons
    places = places_of(task, lessons)
    accuracy = np.full((lessons.layout.questions, places[-1] + 1), np.nan)
    accuracy[lessons.question, places] = lessons.layout.accuracy(answers, lessons.correct)
    return [curve_detail(task, each)[CURVE] for each in accuracy]
