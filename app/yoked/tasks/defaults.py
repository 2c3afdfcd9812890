"""What a task gets without asking: measures, the stages of a twin's training, and tests."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations, pairwise
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yoked.lessons import Floats, Lessons, Run, Stage
from yoked.printing import capitalised
from yoked.stats.forecasts import Estimate
from yoked.stats.rates import rates
from yoked.stats.samples import mean_with_margin
from yoked.tasks.cohorts import Contrast
from yoked.tasks.columns import Schema, decimal_columns, table_schema
from yoked.tasks.records import Json, Measured, Scalar, SessionData
from yoked.tasks.twins import Twin

if TYPE_CHECKING:
    from yoked.tasks.protocol import AnyTask

LIVE_TWIN = Twin(
    name="live", model="delta", description="Learns by the delta rule from each trial's feedback."
)


@cache
def accuracy_columns(phases: tuple[str, ...]) -> type[Schema]:
    described = {f"{name}_accuracy": f"Mean accuracy in the phase {name}." for name in phases}
    return decimal_columns("Accuracies", described, shares=described)


def phase_accuracies(task: "AnyTask", accuracy: Floats) -> Measured:
    """From a row of trials for each member."""
    names, measured = _phase_names(task), {}
    for name in dict.fromkeys(names.tolist()):
        mean, _, n = mean_with_margin(accuracy.T[names[: accuracy.shape[1]] == name].astype(float))
        measured[f"{name}_accuracy"] = np.where(n, mean, np.nan)
    return measured


def phase_intervals(task: "AnyTask", accuracy: Floats) -> dict[str, Estimate]:
    """From one person's trials."""
    names = _phase_names(task)[: len(accuracy)]
    return rates({f"{p.name}_accuracy": accuracy[names == p.name] for p in task.phases()})


def _phase_names(task: "AnyTask") -> NDArray[np.str_]:
    return np.repeat([p.name for p in task.phases()], [p.trials for p in task.phases()])


def of_member(measured: Measured) -> dict[str, Scalar]:
    """The measures of a run with one member. NaN becomes None."""
    values = {name: array.item() for name, array in measured.items()}
    return {name: value if value == value else None for name, value in values.items()}


def trial_accuracies(session: SessionData, run: Run) -> Floats:
    """For each member and trial, in the first pass. NaN for a trial that is no lesson."""
    answers, lessons = run.first_pass(), run.lessons
    accuracy = np.full((len(answers), len(session.trials)), np.nan)
    accuracy[:, lessons.trial] = lessons.layout.accuracy(answers, lessons.correct)
    return accuracy


def session_stages(session: SessionData, lessons: Lessons, passes: int) -> list[Stage]:
    """A stage for each run of trials in one phase. One without feedback is gone through once."""
    phases = session.trials.get_column("phase").to_numpy()
    ends = [*np.flatnonzero(phases[1:] != phases[:-1]) + 1, len(phases)]
    stages = []
    for first, last in pairwise([0, *np.searchsorted(lessons.trial, ends).tolist()]):
        if last > first:
            repeats = 1 if np.isnan(lessons.targets[first:last]).all() else passes
            recorded = np.zeros((repeats, last - first), np.bool_)
            recorded[0] = True
            stages.append(Stage(slice(first, last), recorded))
    return stages


def measured_as_people(
    task: "AnyTask", session: SessionData, run: Run, detail: Json | None
) -> Measured:
    """Each member's answers go through the task's `score` and `summarise`."""
    rows = session.trials.select(*task.step_model.model_fields).to_dicts()
    steps, found = [task.step_model(**row) for row in rows], []
    for answers in run.first_pass().tolist():
        trials = [row | {"trial_index": index} for index, row in enumerate(rows)]
        for index, answer in zip(run.lessons.trial.tolist(), answers, strict=True):
            given = {"trial_index": index, task.answer_column: run.lessons.layout.response(answer)}
            trials[index] = vars(task.score(steps[index], task.response_model(**given)))
        table = pl.DataFrame(trials, schema=table_schema(task.trial_model))
        found.append(task.summarise(replace(session, trials=table, answers={})))
    if detail is not None:
        detail |= found[0].detail
    names = task.twin_measures_model.model_fields
    return {name: np.array([each.measures.get(name) for each in found], object) for name in names}


def numeric_measures(model: type[Schema]) -> dict[str, str]:
    return {
        name: model.model_fields[name].title or capitalised(name.replace("_", " "))
        for name, dtype in table_schema(model).items()
        if dtype.is_numeric()
    }


def between_conditions(titles: Mapping[str, str], conditions: Sequence[str]) -> Iterator[Contrast]:
    for measure, title in titles.items():
        words = title[0].lower() + title[1:]
        if len(conditions) > 2:
            yield Contrast(f"{measure}_anova", f"{words} by condition", measure, conditions, None)
        for pair in combinations(conditions, 2):
            difference = " − ".join(map(capitalised, pair))
            yield Contrast(
                f"{measure}_{'_vs_'.join(pair)}", f"{words}, {difference}", measure, pair
            )
