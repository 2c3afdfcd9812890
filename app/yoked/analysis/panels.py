"""The figures that every twin gets, unless its task has drawn it."""

from collections.abc import Sequence

import numpy as np
import orjson

from yoked.analysis.answers import CURVE, curve_edges
from yoked.tasks.charts import curve_chart
from yoked.tasks.cohorts import (
    Cohorts,
    by_condition,
    curves_by_condition,
    is_companion,
    means_table,
)
from yoked.tasks.panels import Figure, Panel
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Json, Person, SessionData
from yoked.tasks.session_curves import learner_columns, phase_guides, running_curves
from yoked.tasks.twins import Twin


def session_panels(
    task: AnyTask, session: SessionData, person: Person, twins: Sequence[Twin]
) -> list[Panel]:
    panels = list(task.session_panels(session, person, twins))
    if not (missing := undrawn(panels, list(filter(is_companion, twins)))):
        return panels
    learners = learner_columns(session.trials["accuracy"].to_numpy(), person, missing, "accuracy")
    window = int(np.clip(task.phase_ends()[-1] // 6, 2, 20))
    everything = {"": np.ones(len(session.trials), np.bool_)}
    figure = Figure(
        name="accuracy",
        title="Accuracy, trial by trial",
        caption=f"Each line is a mean over the last {window} trials. Twins are in their "
        "first pass.",
        spec=running_curves(task, learners, missing, everything, window, width=520),
    )
    note = "Each twin learns from the same trials as this person, and answers before it is told."
    return [*panels, Panel(name="twins", title="Beside their twins", note=note, figures=[figure])]


def study_panels(task: AnyTask, twins: Sequence[Twin], people: Sequence[Person]) -> list[Panel]:
    sample = Cohorts(task, twins, people)
    panels = list(task.study_panels(sample))
    trained = [
        twin for twin in twins if not twin.fitted and (sample.by_key[twin.key] or not panels)
    ]
    if missing := undrawn(panels, trained):
        tested = {(each.learner, each.name) for panel in panels for each in panel.comparisons}
        panels += _default_results(sample, missing, tested)
    return panels


def undrawn(panels: Sequence[Panel], twins: Sequence[Twin]) -> list[Twin]:
    """Those whose label is in no figure."""
    specs = [figure.spec for panel in panels for figure in panel.figures]
    # The rows are most of a spec, and a series that has any is in the legend too.
    text = orjson.dumps([{**spec, "datasets": None} for spec in specs])
    return [twin for twin in twins if orjson.dumps(twin.label)[1:-1] not in text]


def _default_results(
    sample: Cohorts, twins: Sequence[Twin], tested: set[tuple[str, str]]
) -> list[Panel]:
    task, edges = sample.task, curve_edges(sample.task)
    cohorts = [sample.people, *(sample.by_key[twin.key] for twin in twins)]
    curves = curves_by_condition(cohorts, CURVE, ((edges[:-1] + edges[1:] + 1) / 2).tolist())
    learning = Figure(
        name="accuracy-curves",
        title="Accuracy through the session",
        caption="Means with 95% intervals. Twins are shown in their first pass.",
        spec=curve_chart(
            curves,
            x_title="Trial",
            y_title="Accuracy",
            colours=sample.colours,
            x_domain=(0, int(edges[-1]) + 0.5),
            y_domain=(0, 1),
            x_guides=phase_guides(task),
            width=280,
        ),
    )
    measures = {
        m: title for m, title in task.headlines().items() if any(c.count(m) for c in cohorts)
    }
    tests = [test for cohort in cohorts for test in cohort.test(*task.contrasts())]
    tests = [test for test in tests if (test.learner, test.name) not in tested]
    tested_parts: Json = {"comparisons": tests} if task.contrasts() else {}
    return [
        sample.panel("learning-curves", "Learning curves", figures=[learning]),
        sample.panel(
            "by-condition",
            "Measures by condition",
            figures=[
                sample.figure(
                    f"mean-{m.replace('_', '-')}", title, by_condition(cohorts, m), y_title=title
                )
                for m, title in measures.items()
            ],
            tables=[means_table(cohorts, measure, title) for measure, title in measures.items()],
            **tested_parts,
        ),
    ]
