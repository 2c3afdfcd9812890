"""Simulated people who are each one model, with the parameters that fit one person.

For plants that person is one of Holton et al.'s, from `YOKED_HOLTON_DATA`. No real people are at
hand for seeds, so there it is one of Yoked's simulated players. The parameters are posterior
means, and so lie between the points that a policy tries; a network's first weights are its own.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from yoked.analysis.model_people import Traits, outputs_of
from yoked.analysis.players import finisher
from yoked.analysis.players import simulate as simulate_player
from yoked.analysis.policies import EVIDENCE_WEIGHT
from yoked.analysis.situations import unanswered
from yoked.analysis.subjects import candidate_for, source_of, subject_of
from yoked.datasets.reading import read_dataset
from yoked.fitting.fit import WEIGHTS, fit
from yoked.fitting.simulation import answers_alone
from yoked.models.population import Starts
from yoked.models.running import start
from yoked.simulation.bot import Player
from yoked.tasks.protocol import AnyTask, Performance
from yoked.tasks.records import Json, SessionData
from yoked.tasks.registry import task_class

_UNTRIED_STARTS = 10_000


@dataclass(frozen=True, kw_only=True)
class ModelPerson:
    number: int
    model: str
    model_class: type
    traits: Traits

    def player(self, task: AnyTask, luck: int) -> Player:
        """What is no lesson, such as navigation, is left to the task's own simulated player."""
        others: list[Performance] = []

        def play(shown: Sequence[Json]) -> Performance:
            random = np.random.default_rng(self.number)
            while not others or len(others[-1].responses) < len(shown):
                others.append(simulate_player(task, shown, random))
            responses = list(others[-1].responses)
            for trial, answer in self._answers(task, shown, luck):
                fields = {"rt_ms": 900.0, task.answer_column: task.layout.response(answer)}
                responses[trial] = responses[trial].model_copy(update=fields)
            return Performance(responses=responses, answers=others[-1].answers)

        return play

    def _answers(self, task: AnyTask, shown: Sequence[Json], luck: int) -> list[tuple[int, float]]:
        phases = [phase.name for phase in task.phases() for _ in range(phase.trials)]
        rows = [_as_trial(step, phase) for step, phase in zip(shown, phases, strict=True)]
        trials = unanswered(task, rows, 0).with_columns(
            pl.lit(task.layout.response(0)).alias(task.answer_column)
        )
        subject = subject_of(task, SessionData(participant="", condition="", seed=0, trials=trials))
        starts = Starts([(_UNTRIED_STARTS + self.number,)])
        population = start(self.model_class, task.layout, [self.traits.point], starts)
        # The example model makes no use of its answers, and is simulated much faster without.
        hears = getattr(self.model_class, "hears_answers", False)
        answers = answers_alone(
            population if hears else outputs_of(population, subject),
            subject,
            self.traits.readout,
            np.random.default_rng([self.number, luck]),
            anchored=population.anchored,
        )
        return list(zip(subject.lessons.trial.tolist(), answers.tolist(), strict=True))


def _as_trial(step: Json, phase: str) -> Json:
    """From what the browser is told. A true location is never handed to a model."""
    location = 0.0 if step.get("kind") == "dial" else None
    return step | {"phase": phase, "outcome": step.get("answer"), "location_rad": location}


def tasks_with_people() -> list[str]:
    """Plants are left out where Holton et al.'s data are not at hand."""
    return ["plants"] * ("YOKED_HOLTON_DATA" in os.environ) + ["seeds"]


def model_people(task_name: str, models: Sequence[str], numbers: range) -> list[ModelPerson]:
    """The models take turns."""
    return [_person(task_name, models[number % len(models)], number) for number in numbers]


@cache
def _person(task_name: str, model: str, number: int) -> ModelPerson:
    task, session = _original(task_name, number)
    candidate = candidate_for(task, source_of(model))
    fitted, weight = fit(candidate, subject_of(task, session)), WEIGHTS.index(EVIDENCE_WEIGHT)
    means = {name: float(values[weight]) for name, values in fitted.parameters.items()}
    traits = Traits({**candidate.points[0], **means}, fitted.best.settings)
    return ModelPerson(number=number, model=model, model_class=candidate.model, traits=traits)


def _original(task_name: str, number: int) -> tuple[AnyTask, SessionData]:
    if task_name == "plants":
        task, sessions = _holtons_people()
        return task, sessions[number % len(sessions)]
    kind = task_class(task_name)
    task = kind(kind.settings_model())
    conditions = task.conditions()
    return task, finisher(task, conditions[number // 8 % len(conditions)], number, quickly=False)


@cache
def _holtons_people() -> tuple[AnyTask, list[SessionData]]:
    dataset = read_dataset([Path(os.environ["YOKED_HOLTON_DATA"], "raw")])
    return dataset.task, [session.data for session in dataset.sessions]
