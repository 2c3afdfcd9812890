"""People as a model would have them: its parameters are fitted to someone, and it plays a design.

That someone is from a pilot study, or else is one of the task's own simulated players.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from yoked.analysis.fits import EXTRA_FIT_SECONDS, fit_models
from yoked.analysis.players import finisher, scored_session, whole_performance
from yoked.analysis.steering import play_adaptively, policy_sources
from yoked.analysis.subjects import (
    ALL_BASELINES,
    candidate_for,
    digest_with_fitting,
    run_with,
    source_of,
    subject_of,
)
from yoked.errors import YokedError
from yoked.fitting.candidates import Subject, asking
from yoked.fitting.posterior import Evidence
from yoked.fitting.simulation import answers_alone
from yoked.lessons import Floats
from yoked.models.population import Population, Starts
from yoked.models.registry import Source
from yoked.models.running import Point, start
from yoked.tasks.columns import Step
from yoked.tasks.factors import cells_of
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Json, SessionData

_CELL_STRIDE, _FIRST_PLAYER = 10**6, 10**9


class Original(NamedTuple):
    """Someone whom the models are fitted to, for their parameters."""

    task: AnyTask
    """That of their own arm."""
    session: SessionData


class Traits(NamedTuple):
    point: Point
    readout: Sequence[int]
    """A setting of the readout for each group of lessons."""


def simulated_original(task: AnyTask, cells: Sequence[str], person: int) -> Original:
    """Their cell is drawn apart from the one that the models will play, as if by assignment."""
    cell = cells_of(task)[cells[int(np.random.default_rng([person, 5]).integers(len(cells)))]]
    session = finisher(cell.task, cell.condition, _FIRST_PLAYER + person, quickly=False)
    return Original(cell.task, session)


def simulate_person(
    task: AnyTask, cells: Sequence[str], models: Sequence[str], original: Original, person: int
) -> Json:
    """For each model, that person's measures and, unless they are excluded, every model's fit.

    People go to the cells in turn. Designs and models share their random seeds, so that they
    differ by design and not by luck. Raises YokedError.
    """
    turn, place = divmod(person, len(cells))
    cell, found = cells_of(task)[cells[place]], dict[str, Json]()
    for model in models:
        traits = traits_like(model, original)
        session = play_as(model, traits, cell.task, cell.condition, place * _CELL_STRIDE + turn)
        if cell.task.exclusion(session):
            found[model] = {}
            continue
        measures = task.counted(cell.task.summarise(session).measures)
        found[model] = {
            "measures": {name: measures.get(name) for name in task.headlines()},
            **_refitted(cell.task, models, session),
        }
    return found


def _refitted(task: AnyTask, models: Sequence[str], session: SessionData) -> Json:
    """As a comparison of real people would score them."""
    answers = subject_of(task, session).lessons.responses
    fits = fit_models(task, [*models, *ALL_BASELINES], session, answers)
    for model, each in fits.items():
        if each.error:
            raise YokedError(f"The model {model} could not be fitted.\n{each.error}")
        if not each.answered:
            raise YokedError("This design holds out no answers on which to compare models.")
    return {
        "validation": np.sum([fits[each].validation for each in models], axis=0).round(3).tolist(),
        "scores": np.round([each.scores for each in fits.values()], 5).tolist(),
    }


def traits_like(model: str, original: Original) -> Traits:
    return run_with(model, _likeliest, *original, seconds=EXTRA_FIT_SECONDS)


def _likeliest(source: Source, task: AnyTask, session: SessionData) -> Traits:
    """From all their answers, since none of these is forecast."""
    candidate, subject = candidate_for(task, source), subject_of(task, session)
    aims = subject.aims(asking(candidate.start()), anchored=candidate.anchored)
    evidence = Evidence(subject, aims, candidate.starts)
    evidence.add(np.ones(len(subject.lessons), np.bool_))
    best = evidence.best()
    return Traits(candidate.points[best.member], best.settings)


def play_as(model: str, traits: Traits, task: AnyTask, condition: str, seed: int) -> SessionData:
    """In one arm, with any adaptive blocks chosen from the model's own answers.

    The task's player supplies all that is no lesson, such as misses and the questionnaire.
    """

    def play(schedule: Sequence[Step]) -> SessionData:
        player = whole_performance(task, schedule, seed)
        subject = subject_of(task, scored_session(task, condition, seed, schedule, player))
        lessons, layout = subject.lessons, subject.lessons.layout
        given = ~np.isnan(lessons.responses)

        def answering(answers: Floats) -> SessionData:
            responses = list(player.responses)
            for trial, answer in zip(lessons.trial[given], answers[given].tolist(), strict=True):
                own = {task.answer_column: layout.response(answer)}
                responses[trial] = responses[trial].model_copy(update=own)
            whole = replace(player, responses=responses)
            return scored_session(task, condition, seed, schedule, whole)

        options = range(layout.size if layout.kind == "choice" else 0)
        after = [task.lessons(answering(np.full(len(given), at)).trials).targets for at in options]
        alike = all(np.array_equal(each, lessons.targets, equal_nan=True) for each in after)
        arguments = (task, traits, subject, None if alike else np.array(after), seed)
        return answering(run_with(model, _answers, *arguments, seconds=EXTRA_FIT_SECONDS))

    return play_adaptively(task, condition, seed, play)


def _answers(
    source: Source,
    task: AnyTask,
    traits: Traits,
    subject: Subject,
    outcomes: Floats | None,
    seed: int,
) -> Floats:
    """A network has a random start of its own, which no fit can know."""
    candidate = candidate_for(task, source)
    population = start(candidate.model, task.layout, [traits.point], Starts([(seed, 7)]))
    heard = candidate.hears_answers or outcomes is not None
    return answers_alone(
        population if heard else outputs_of(population, subject),
        subject,
        np.resize(traits.readout, 2 * task.layout.questions).tolist(),
        np.random.default_rng([seed, 6]),
        anchored=population.anchored,
        outcomes=outcomes,
    )


def outputs_of(population: Population, subject: Subject) -> Floats:
    return subject.aims_and_outputs(asking(population), anchored=population.anchored)[1]


def code_behind(task: AnyTask, models: Sequence[str]) -> Mapping[str, str]:
    """The digest of all that such people depend on, by its name in a sentence. Empty if gone."""
    code = {"Yoked's fitting and simulating": digest_with_fitting(task, Path(__file__))}
    for model in models:
        try:
            code[f"the model {model}"] = source_of(model).digest
        except YokedError:
            code[f"the model {model}"] = ""
    return code | policy_sources(task)
