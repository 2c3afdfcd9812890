"""Fits and compares models on a dataset, with no database."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from yoked.analysis.fits import ModelFit, fit_models, simulated_answers
from yoked.analysis.sandbox import apart
from yoked.analysis.settings import description_of, require_suited
from yoked.analysis.subjects import ALL_BASELINES, compared_models, is_ours, source_of
from yoked.datasets.dataset import Dataset, RecordedSession
from yoked.datasets.overlap import map_ahead
from yoked.errors import YokedError
from yoked.fitting.fit import WEIGHTS
from yoked.lessons import Floats
from yoked.models.registry import named_on_command_line
from yoked.reports.analysis import assessed
from yoked.reports.cores import MOST_SECONDS, usual_workers
from yoked.reports.models import RECOVERED_PEOPLE
from yoked.reports.models.comparison import ModelComparison
from yoked.reports.models.standings import FittedPerson, Standings, for_recovery
from yoked.tasks.records import SessionData

_FEWEST_FOR_PROCESSES = 30


def compare(
    dataset: Dataset,
    models: Sequence[str | Path] = (),
    *,
    recovery: int = RECOVERED_PEOPLE,
    exclusions: bool = True,
    weight: float | None = None,
    workers: int | None = None,
    progress: Callable[[float], None] = lambda _share: None,
) -> ModelComparison:
    """Fit each model to each person who finished, and score it on their held-out trials.

    `models` are names or files, and by default the library and the models of the study's twins.
    The baselines are always added. `recovery` people are simulated from each model.
    """
    dataset.sample().task.require_lessons()
    if weight not in (None, *WEIGHTS):
        raise YokedError(f"The weight must be one of: {', '.join(f'{w:g}' for w in WEIGHTS)}.")
    sample = dataset.sample()
    task = sample.task
    names = _named(sample, [models] if isinstance(models, str | Path) else models)
    judged = ((session, assessed(sample, session)) for session in sample.sessions)
    sessions = [
        (session, not person.exclusion) for session, person in judged if not person.obstacle
    ]
    threads = workers or usual_workers()
    total = len(sessions) + min(recovery, len(sessions)) * len(names)
    failed: dict[str, ModelFit] = {}

    def fit_all(data: SessionData, answers: Floats | None = None) -> dict[str, ModelFit]:
        place = _own_place()
        ours = [model for model in names.values() if is_ours(model)]
        labs = [model for name, model in names.items() if not is_ours(model) and name not in failed]
        # Threads would mostly wait for the interpreter's lock.
        worth_a_process = threads > 1 and total >= _FEWEST_FOR_PROCESSES
        work = apart(place, fit_models, seconds=MOST_SECONDS) if worth_a_process else fit_models
        found = work(task, ours, data, answers) | fit_models(task, labs, data, answers, place)
        return {name: found.get(model) or failed[name] for name, model in names.items()}

    def fit_person(pair: tuple[RecordedSession, bool]) -> FittedPerson:
        fits = fit_all(data := pair[0].data)
        failed.update({name: each for name, each in fits.items() if each.error})
        included = pair[1] or not exclusions
        return FittedPerson(
            participant=data.participant, condition=data.cell, included=included, fits=fits
        )

    people: list[FittedPerson] = []
    for person in map_ahead(fit_person, sessions, threads=threads):
        people.append(person)
        progress(len(people) / total)
    sound = {name: model for name, model in names.items() if name not in failed}

    def recover(job: tuple[int, str]) -> dict[str, ModelFit]:
        data, origin = sessions[job[0]][0].data, people[job[0]].fits[job[1]]
        answers = simulated_answers(task, names[job[1]], data, origin)
        return {} if answers is None else fit_all(data, answers)

    conditions = {place: each.condition for place, each in enumerate(people) if each.included}
    jobs = [(place, name) for place in for_recovery(conditions, recovery) for name in sound]
    for done, refits in enumerate(map_ahead(recover, jobs, threads=threads)):
        place, name = jobs[done]
        people[place] = replace(people[place], refits={**people[place].refits, name: refits})
        progress((len(people) + done + 1) / total)
    return ModelComparison(
        task=task,
        standings=Standings(list(names), people, weight),
        title=sample.versions[max(sample.versions)].title,
        simulated=any(session.facts.kind == "simulated" for session, _ in sessions),
    )


def _own_place() -> str:
    """Each thread has its own processes."""
    return f"fit {threading.current_thread().name.rpartition('_')[2]}"


def _named(sample: Dataset, asked: Sequence[str | Path]) -> dict[str, str]:
    """What each model is called in the results, and how to find it."""
    given = [named_on_command_line(str(each).strip()) for each in asked if str(each).strip()]
    names: dict[str, str] = {}
    for model in dict.fromkeys(
        [*(given or compared_models(sample.task, sample.twins)), *ALL_BASELINES]
    ):
        name = model
        if given and model not in ALL_BASELINES:
            source = source_of(model)
            require_suited(sample.task, source.name, description_of(source))
            taken = source.origin == "file" and is_ours(source.name)
            name = f"{source.name}.py" if taken else source.name
        if name in names:
            raise YokedError(f"Two of the models are called {name}. Rename one of the files.")
        names[name] = model
    return names
