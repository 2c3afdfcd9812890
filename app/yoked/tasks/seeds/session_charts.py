"""One participant beside their twins, at any point of the session."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from yoked.tasks.charts import Curve, Guide, curve_chart, matrix_chart, twin_label
from yoked.tasks.panels import Figure, Panel
from yoked.tasks.records import SessionData, TwinRecord
from yoked.tasks.seeds import similarity
from yoked.tasks.seeds.feature_maps import choice_maps, planting_maps
from yoked.tasks.seeds.figures import (
    ACCURACY,
    CHANCE,
    DOMAIN_TITLES,
    MATRIX_ORDER,
    TWINS_NOTE,
    learner_colours,
    similarity_figure,
)
from yoked.tasks.seeds.measures import Array, Mask, where
from yoked.tasks.seeds.schedule import phases
from yoked.tasks.seeds.settings import SeedsSettings
from yoked.tasks.seeds.twin_settings import twin_specs

_HUMAN = "Participant"
_WINDOW = 36
_FEWEST_IN_WINDOW = 6
_MOST_POINTS = 50
_PHASE_TITLES = {"training": "Training", "test_1": "Test", "test_2": "Test 2"}

Twins = Mapping[str, TwinRecord | None]
"""By label. A twin that has not arrived keeps its place, so that the charts keep their shape."""


def session_panels(
    settings: SeedsSettings, session: SessionData, records: Mapping[str, TwinRecord]
) -> Sequence[Panel]:
    usable = {key: record for key, record in records.items() if not record.diverged}
    twins = {twin_label(spec): usable.get(spec.key) for spec in twin_specs(settings.twins)}
    return [
        _learning(settings, session.trials, twins),
        _choices(settings, session, twins),
        _representations(settings, session.condition, twins),
    ]


def _learning(settings: SeedsSettings, trials: pl.DataFrame, twins: Twins) -> Panel:
    accuracies = {_HUMAN: trials.get_column("accuracy").to_numpy()}
    accuracies |= _twin_column(twins, "accuracy", len(trials))
    classified = ~where(trials, "phase", "navigation")
    shown = {
        title: classified & where(trials, "domain", name) for name, title in DOMAIN_TITLES.items()
    }
    curves = [
        _running_mean(accuracy, chosen, learner, facet)
        for facet, chosen in shown.items()
        for learner, accuracy in accuracies.items()
    ]
    guides, total = [], 0
    for phase in phases(settings):
        if phase.name in _PHASE_TITLES:
            guides.append(Guide(total, _PHASE_TITLES[phase.name]))
        total += phase.trials
    figure = Figure(
        name="learning",
        title="Learning curves",
        caption=f"Accuracy over the last {_WINDOW} trials of each seed; a miss counts as wrong. "
        "In training, twins are shown in their first pass. They meet the tests after their last.",
        spec=curve_chart(
            curves,
            x_title="Trial",
            y_title=ACCURACY,
            colours=learner_colours(settings, _HUMAN),
            x_domain=(0, total),
            y_domain=(0, 1),
            x_guides=guides,
            y_guides=CHANCE,
            width=310,
        ),
    )
    waiting_for = "" if len(trials) else "No trial has arrived yet."
    return Panel(
        name="learning",
        title="Learning",
        note=TWINS_NOTE,
        figures=[figure],
        waiting_for=waiting_for,
    )


def _running_mean(accuracy: Array, chosen: Mask, learner: str, facet: str) -> Curve:
    indices = np.flatnonzero(chosen & ~np.isnan(accuracy))
    totals = np.r_[0, np.cumsum(accuracy[indices])]
    # The mean of the first answer or two would only swing between 0 and 1.
    first = min(_FEWEST_IN_WINDOW, (len(indices) + 1) // 2)
    ends = np.unique(np.linspace(first, len(indices), _MOST_POINTS).round().astype(int))
    ends = ends[ends > 0]
    starts = np.maximum(ends - _WINDOW, 0)
    means = (totals[ends] - totals[starts]) / (ends - starts)
    return Curve(x=(indices[ends - 1] + 1).tolist(), values=[means], series=learner, facet=facet)


def _choices(settings: SeedsSettings, session: SessionData, twins: Twins) -> Panel:
    trials, rule = session.trials, (session.condition, settings.band_half_width)
    says_grow = {
        _HUMAN: np.where(where(trials, "missed", True), np.nan, where(trials, "choice", "grow"))
    }
    for label, p_grow in _twin_column(twins, "p_grow", len(trials)).items():
        says_grow[label] = np.where(np.isnan(p_grow), np.nan, p_grow > 0.5)
    training, navigation = where(trials, "phase", "training"), where(trials, "phase", "navigation")
    stages = {
        "training": (training, "Choices in training", "Twins are shown in their first pass."),
        "test": (~training & ~navigation, "Choices in the tests", "No feedback was given."),
    }
    figures = [
        Figure(
            name=f"choices-{name}",
            title=title,
            caption=f"Each dot is a configuration; seeds grow in the shaded band. {remark}",
            spec=choice_maps(trials, chosen, says_grow, *rule),
        )
        for name, (chosen, title, remark) in stages.items()
        if chosen.any()
    ]
    if navigation.any():
        figures.append(
            Figure(
                name="plantings",
                title="Navigation",
                caption="The participant's way from each start to where they planted the seed.",
                spec=planting_maps(trials, *rule),
            )
        )
    waiting_for = "" if figures else "No trial has arrived yet."
    return Panel(name="choices", title="Choices", figures=figures, waiting_for=waiting_for)


def _representations(settings: SeedsSettings, condition: str, twins: Twins) -> Panel:
    title = "The twins' representations"
    trained = {
        label: [twin.summary] if twin and "rsa" in twin.summary.detail else []
        for label, twin in twins.items()
    }
    if not any(trained.values()):
        return Panel(
            name="representations",
            title=title,
            waiting_for="They are measured once training has ended.",
        )
    colours = learner_colours(settings, _HUMAN)
    matrices = {
        label: similarity.mean_matrix(settings.stimuli, condition, summaries)
        for label, summaries in trained.items()
        if summaries
    }
    figures = [
        *(similarity_figure(model, trained, colours) for model in similarity.MODELS),
        Figure(
            name="dissimilarities",
            title="Hidden distances after training",
            caption=MATRIX_ORDER,
            spec=matrix_chart(matrices, value_title="1 − r", axis_title="Configuration"),
        ),
    ]
    return Panel(name="representations", title=title, figures=figures)


def _twin_column(twins: Twins, column: str, trials: int) -> dict[str, Array]:
    """A value for each of the person's trials; NaN where a twin has not got so far."""
    columns = {label: np.full(trials, np.nan) for label in twins}
    for label, twin in twins.items():
        if twin:
            answers = twin.answers[column][:trials]
            columns[label][: len(answers)] = answers
    return columns
