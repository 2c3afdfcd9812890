"""Holds a task to its contract, by playing it."""

import json
import tomllib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from yoked.analysis.failures import as_text
from yoked.analysis.panels import session_panels, study_panels
from yoked.analysis.people import assess
from yoked.analysis.players import finisher, lessons_by_answer
from yoked.analysis.training import train
from yoked.lessons import Lessons
from yoked.tasks.columns import table_schema
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Person, SessionData

Problems = Iterator[str]


def check_task(task_class: type[AnyTask], settings: Mapping[str, Any] | None = None) -> None:
    """With the default settings, unless others are given, and as it is shortened for previews."""
    problems: list[str] = []
    try:
        task = task_class(task_class.settings_model(**settings or {}))
        problems += _declarations(task)
        for each in (task, task.shortened()):
            problems += _schedules(each)
            if not problems:
                problems += _sessions(each)
    except Exception as error:
        problems.append(as_text(error))
    if problems:
        raise AssertionError("\n".join(dict.fromkeys(problems)))


def _declarations(task: AnyTask) -> Problems:
    for file in (task.static_dir / "task.js", task.static_dir / "task.css", task.texts_file):
        if not file.is_file():
            yield f"{file} is missing."
    texts = tomllib.loads(task.texts_file.read_text("utf-8")) if task.texts_file.is_file() else {}
    for choice in (*task.checks, *task.questions):
        for key in (choice.key, *(f"{choice.key}_{option}" for option in choice.options)):
            if key not in texts:
                yield f"{task.texts_file.name} has no text {key}."
    for model in (task.trial_model, task.measures_model, task.twin_measures_model):
        for name, field in model.model_fields.items():
            if not field.description:
                yield f"The column {name} has no description, which the codebook needs."
        try:
            table_schema(model)
        except KeyError as error:
            yield f"A column of {model.__name__} is a {error}, and not a number, text or boolean."
    if getattr(task, "answer_column", None) not in task.response_model.model_fields:
        yield "answer_column must name the field of the response that the lessons are about."


def _schedules(task: AnyTask) -> Problems:
    phases = [phase.name for phase in task.phases() for _ in range(phase.trials)]
    for condition in task.conditions():
        steps = list(task.draw_schedule(condition, 1))
        if steps != list(task.draw_schedule(condition, 1)):
            yield "draw_schedule gave two schedules for one seed. Take all randomness from it."
        if [step.phase for step in steps] != phases:
            yield f"The schedule of {condition} does not have the trials that phases() lists."
        json.dumps([task.briefing(), *map(task.reveal, steps)], allow_nan=False)


def _sessions(task: AnyTask) -> Problems:
    twins, people = [twin for twin in task.twins({}) if not twin.fitted], []
    for seed, condition in enumerate(2 * list(task.conditions())):
        session = finisher(task, condition, seed, quickly=False)
        yield from _lessons(task, session)
        for end in (0, *task.phase_ends()):
            summary = task.summarise(session.first(end))
            if unknown := summary.measures.keys() - task.measures_model.model_fields.keys():
                yield f"summarise gives {', '.join(unknown)}, which measures_model lacks."
            if "NaN" in json.dumps([summary.measures, summary.detail]):
                yield f"summarise gives NaN after {end} trials. A measure that is unknown is None."
        measured = assess(task, session, finished=True)
        if measured.exclusion not in (None, *task.exclusion_reasons):
            yield f"exclusion gives {measured.exclusion}, which exclusion_reasons lacks."
        records = {twin.key: train(task, twin, session) for twin in twins}
        yield from (f"The twin {key} failed. {r.error}" for key, r in records.items() if r.error)
        people.append(
            Person(
                participant=str(seed), condition=condition, summary=measured.summary, twins=records
            )
        )
        for trials in (0, 1, len(session.trials)):
            session_panels(task, session.first(trials), people[-1], task.twins({}))
    for size in (0, 1, len(people)):
        study_panels(task, task.twins({}), people[:size])


def _lessons(task: AnyTask, session: SessionData) -> Problems:
    lessons, count = task.lessons(session.trials), len(session.trials)
    if lessons.layout != task.layout:
        yield "The lessons' sizes depend on the trials. They must be the same even with none."
        return
    for end in {1, count // 2, count - 1}:
        if not _alike(task.lessons(session.trials.head(end)), lessons[lessons.trial < end]):
            yield "A lesson changed once later trials were known, so it tells a model the future."
        if task.looks_back is not None and (first := end - task.looks_back) >= 0:
            # The worker makes lessons of many sessions' latest trials in one table.
            for others in (session.trials.clear(), session.trials.tail(3)):
                late = task.lessons(others.vstack(session.trials.slice(first)).rechunk())
                late = late[late.trial >= len(others) + task.looks_back]
                if not _alike(late, lessons[lessons.trial >= end]):
                    back = task.looks_back
                    yield f"A lesson depends on more than the {back} trials of looks_back."
                    break
    scored = session.trials["accuracy"].to_numpy()[lessons.trial]
    implied = lessons.layout.accuracy(lessons.responses, lessons.correct)
    if (abs(scored - implied) > 1e-6).any():
        yield (
            "score gives another accuracy than the lessons' responses and correct answers do, so "
            "people and twins would be scored differently."
        )
    shown = list(map(task.reveal, task.draw_schedule(session.condition, session.seed)))
    if task.simulate(shown, np.random.default_rng(0)) is None:
        outcomes = lessons_by_answer(task, shown)
        own = np.nan_to_num(lessons.responses).astype(int) * (len(outcomes) > 1)
        if not all(
            _alike(outcomes[answer][at : at + 1], lessons[at : at + 1])
            for at, answer in enumerate(own)
        ):
            yield (
                "The lessons' inputs or feedback use a column that reveal does not give under the "
                "same name. Either a model is told what the person was not, or the task needs a "
                "simulate method of its own."
            )


def _alike(one: Lessons, other: Lessons) -> bool:
    given = ("inputs", "context", "question", "targets", "anchors")
    return all(np.array_equal(getattr(one, n), getattr(other, n), equal_nan=True) for n in given)
