"""What makes a trial hard: the band's edge, the irrelevant features, and a change of seed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from yoked.papers.menghi.comparisons import within
from yoked.papers.menghi.figures import (
    ACCURACY,
    CHANCE,
    accuracy_range,
    groups,
    learners,
    split_figure,
)
from yoked.printing import capitalised
from yoked.tasks.charts import Curve, Guide, curve_chart
from yoked.tasks.cohorts import PEOPLE, Cohorts
from yoked.tasks.panels import Comparison, Figure, Panel
from yoked.tasks.records import Summary


def distance(sample: Cohorts) -> Panel:
    curves = [
        _distance_curve(cohort.groups[group], stage, cohort.label, f"{title}: {stage}")
        for stage in _stages(sample)
        for group, title in groups(sample).items()
        for cohort in learners(sample)
    ]
    figure = Figure(
        name="boundary-distance",
        title="Accuracy by distance from the band's edge",
        caption="Means with 95% intervals. Distance is along the task-relevant axis, in feature "
        "units, and negative inside the band, where seeds grow. The tests count up to "
        f"{sample.settings.near_boundary:g} on either side as near.",
        spec=curve_chart(
            curves,
            x_title="Distance from the edge",
            y_title=ACCURACY,
            colours=sample.colours,
            y_domain=accuracy_range(curves),
            x_guides=[Guide(0)],
            y_guides=CHANCE,
            points=True,
            width=160,
        ),
    )
    return sample.panel(
        "distance",
        "Distance from the boundary",
        note="In the paper, accuracy rose with distance, in training and in the tests.",
        figures=[figure],
        comparisons=list(_contrasts(sample, "far", "near")),
    )


def interference(sample: Cohorts) -> Panel:
    absent = sample.task.absent_measures()

    def levels(*names: str) -> dict[str, str]:
        return {
            f"{capitalised(name)}\n{stage}": f"{stage}_{name}_accuracy"
            for stage in _stages(sample)
            for name in names
            if f"{stage}_{name}_accuracy" not in absent
        }

    splits = [
        ("congruence", "Congruence", levels("congruent", "incongruent")),
        ("switches", "Task switches", levels("repeat", "switch")),
    ]
    return sample.panel(
        "interference",
        "Congruence and task switches",
        note="A trial is congruent when its irrelevant features would give the other seed the "
        "same outcome, and a switch when its seed differs from the last trial's.",
        figures=[split_figure(sample, name, title, own) for name, title, own in splits if own],
        comparisons=[
            *_contrasts(sample, "congruent", "incongruent"),
            *_contrasts(sample, "repeat", "switch"),
        ],
    )


def _stages(sample: Cohorts) -> list[str]:
    return ["training", "test"] if sample.settings.tested else ["training"]


def _contrasts(sample: Cohorts, easy: str, hard: str) -> Iterator[Comparison]:
    for cohort in learners(sample):
        for stage in _stages(sample):
            yield from within(
                cohort,
                f"{stage}_{easy}_minus_{hard}",
                f"{stage}, {easy} − {hard}",
                f"{stage}_{easy}_accuracy",
                f"{stage}_{hard}_accuracy",
            )


def _distance_curve(summaries: Sequence[Summary], stage: str, series: str, facet: str) -> Curve:
    """A session that was cut short may not have met every distance."""
    by_levels: defaultdict[tuple[float, ...], list[list[float]]] = defaultdict(list)
    for summary in summaries:
        own = summary.detail["distances"][stage]
        by_levels[tuple(own["at"])].append(own["accuracy"])
    levels = sorted({level for met in by_levels for level in met})
    values, row = np.full((len(summaries), len(levels)), np.nan), 0
    for met, accuracies in by_levels.items():
        values[row : row + len(accuracies), np.searchsorted(levels, met)] = accuracies
        row += len(accuracies)
    return Curve(x=levels, values=values, series=series, facet=facet, of_people=series == PEOPLE)
