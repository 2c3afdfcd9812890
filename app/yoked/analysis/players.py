"""Simulated participants for any task, and playing a task with no server."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from yoked.analysis.steering import play_adaptively
from yoked.errors import YokedError
from yoked.lessons import Lessons, Stage
from yoked.models.contract import describe
from yoked.models.library.delta import Delta
from yoked.models.population import Starts
from yoked.models.running import Curriculum, answers_of, go_through, start
from yoked.tasks.columns import Step, table_schema
from yoked.tasks.protocol import AnyTask, Performance
from yoked.tasks.records import Json, SessionData

_SEED_STRIDE = 1_000_003
_MOST_DROPOUTS = 100
_NOBODY_FINISHED = "No simulated player finished. Most must answer every step of the schedule."
_SPANS = {"angle": 2 * np.pi, "number": 1.0}
_ONCE = [Stage(slice(None), np.ones((1, 1), np.bool_))]


def simulate(task: AnyTask, shown: Sequence[Json], random: np.random.Generator) -> Performance:
    """By the task's own player or else by a noisy delta rule, with traits of its own."""
    if own := task.simulate(shown, random):
        return own
    layout, outcomes = task.layout, lessons_by_answer(task, shown)
    point = {each.name: each.default for each in describe(Delta).parameters}
    point["learning_rate"] = float(random.beta(2, 5))
    learner = start(Delta, layout, [point], Starts([(0,)]))
    noise, lapse = random.lognormal(np.log(0.15), 0.4), random.beta(1.5, 15)
    # A trial that is no lesson gets any answer.
    answers = [_guess(outcomes[0], random) for _ in shown]
    for row, trial in enumerate(outcomes[0].trial.tolist()):
        if random.random() > lapse:
            unanswered = outcomes[0][row : row + 1].without_outcomes()
            [run] = go_through([learner], [Curriculum(unanswered, _ONCE)])
            leanings = run.traces[0].outputs[0, 0] + random.normal(0, noise, layout.size)
            answers[trial] = float(answers_of(layout, leanings))
        own_outcomes = outcomes[int(answers[trial]) if layout.kind == "choice" else 0]
        go_through([learner], [Curriculum(own_outcomes[row : row + 1], _ONCE)])
    responses = [
        task.response_model(
            trial_index=index,
            input="simulated",
            rt_ms=round(random.lognormal(np.log(900), 0.35), 1),
            **{task.answer_column: layout.response(answer)},
        )
        for index, answer in enumerate(answers)
    ]
    answered = {question.key: question.options[0] for question in task.questions}
    return Performance(responses=responses, answers=answered)


def lessons_by_answer(task: AnyTask, shown: Sequence[Json]) -> list[Lessons]:
    """From the revealed steps alone. What is shown may depend on the option that is chosen."""
    schema = table_schema(task.trial_model)
    phases = [phase.name for phase in task.phases() for _ in range(phase.trials)]
    rows = [
        {"trial_index": index, "phase": phases[index], **step} for index, step in enumerate(shown)
    ]
    trials, layout = pl.DataFrame(rows, schema=schema), task.layout
    answers = map(layout.response, range(layout.size if layout.kind == "choice" else 1))
    column = task.answer_column
    return [
        task.lessons(trials.with_columns(pl.lit(answer).cast(schema[column]).alias(column)))
        for answer in answers
    ]


def _guess(lessons: Lessons, random: np.random.Generator) -> float:
    kind, size = lessons.layout.kind, lessons.layout.size
    return float(random.integers(size) if kind == "choice" else random.random() * _SPANS[kind])


def play_offline(task: AnyTask, condition: str, seed: int) -> SessionData:
    """One simulated participant on a fresh schedule. They may drop out."""

    def play(schedule: Sequence[Step]) -> SessionData:
        shown = [task.reveal(step) for step in schedule]
        performance = simulate(task, shown, np.random.default_rng([seed, 1]))
        return scored_session(task, condition, seed, schedule, performance)

    return play_adaptively(task, condition, seed, play)


def scored_session(
    task: AnyTask, condition: str, seed: int, schedule: Sequence[Step], performance: Performance
) -> SessionData:
    trials = [
        vars(task.score(step, response))
        for step, response in zip(schedule, performance.responses, strict=False)
    ]
    return SessionData(
        participant=f"simulated-{condition}-{seed}",
        condition=condition,
        seed=seed,
        trials=pl.DataFrame(trials, schema=table_schema(task.trial_model)),
        answers=performance.answers,
    )


def whole_performance(task: AnyTask, schedule: Sequence[Step], seed: int) -> Performance:
    """Of the first player who does not drop out of this schedule."""
    shown = [task.reveal(step) for step in schedule]
    for attempt in range(_MOST_DROPOUTS):
        performance = simulate(task, shown, np.random.default_rng([seed, 1, attempt]))
        if len(performance.responses) == len(schedule):
            return performance
    raise YokedError(_NOBODY_FINISHED)


def finisher(task: AnyTask, condition: str, seed: int, *, quickly: bool = True) -> SessionData:
    """One who does not drop out. Made `quickly`, it may lack columns that no measure reads."""
    entropy = range(seed, seed + _MOST_DROPOUTS * _SEED_STRIDE, _SEED_STRIDE)
    played = (play_offline(task, condition, each) for each in entropy)
    whole = (session for session in played if len(session.trials) == task.phase_ends()[-1])
    quickly = quickly and not task.remix.blocks
    if found := (quickly and task.finisher(condition, seed)) or next(whole, None):
        return found
    raise YokedError(_NOBODY_FINISHED)
