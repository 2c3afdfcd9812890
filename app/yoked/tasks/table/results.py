"""Means and curves by phase. Each trial counts in the phase that its own row names."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise

import numpy as np

from yoked.lessons import Floats
from yoked.printing import capitalised
from yoked.stats.forecasts import Estimate
from yoked.stats.rates import rates
from yoked.stats.samples import mean_with_margin
from yoked.tasks.charts import Curve, Guide, curve_chart
from yoked.tasks.cohorts import (
    Cohorts,
    by_condition,
    curves_by_condition,
    means_table,
)
from yoked.tasks.columns import Schema, decimal_columns
from yoked.tasks.panels import Figure, Panel
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Json, Measured, SessionData
from yoked.tasks.session_curves import (
    PARTICIPANT,
    learner_colours,
    phase_guides,
    running_intervals,
    running_mean,
)
from yoked.tasks.table.settings import plain_names
from yoked.tasks.twins import Twin

_CURVE_POINTS, _FEWEST_TRIALS_A_POINT, _MOST_GUIDES = 30, 4, 12
_MEANINGS = {
    "accuracy": "Mean accuracy, from 0 to 1, where some answer was right. A miss counts as 0.",
    "reward": "The mean reward of the chosen option, in the table's own unit.",
    "agreement": "How near the twin's answers came to the person's, from 0 to 1.",
}


def _measures(task: AnyTask, score: str) -> dict[str, str]:
    """Each phase's measure of that score."""
    plain = plain_names([phase.name for phase in task.phases()])
    return {phase: f"{name}_{score}" for phase, name in plain.items()}


def titles(task: AnyTask, score: str) -> dict[str, str]:
    named = _measures(task, score).items()
    return {name: f"{capitalised(score)} in {_in_words(phase)}" for phase, name in named}


def _in_words(phase: str) -> str:
    return phase if len(phase) > 2 else f"phase {phase}"


def measure_columns(model_name: str, task: AnyTask, scores: Sequence[str]) -> type[Schema]:
    named = [(score, *each) for score in scores for each in titles(task, score).items()]
    descriptions = {name: f"{title}. {_MEANINGS[score]}" for score, name, title in named}
    shares = {name for score, name, _ in named if score != "reward"}
    return decimal_columns(model_name, descriptions, shares)


def _edges(task: AnyTask) -> Floats:
    """Where each stretch of a curve begins, with the phases laid end to end."""
    ends = task.phase_ends()
    length = max(ends[-1] / _CURVE_POINTS, _FEWEST_TRIALS_A_POINT)
    cuts = (
        np.linspace(start, end, max(round((end - start) / length), 1) + 1)
        for start, end in zip([0, *ends], ends, strict=False)
    )
    return np.unique(np.concatenate(list(cuts)).round())


def by_phase(
    task: AnyTask, session: SessionData, scores: Mapping[str, Floats], detail: Json | None
) -> Measured:
    """Each score has a row of trials for each member. `detail` gets the first member's curves."""
    measured, places = {}, np.zeros(len(session.trials))
    within = {p.name: (session.trials["phase"] == p.name).to_numpy() for p in task.phases()}
    for (start, end), own in zip(pairwise([0, *task.phase_ends()]), within.values(), strict=True):
        # Someone who is playing may outrun their phase's length, and must not pass for the next.
        places[own] = np.where((at := start + np.arange(own.sum())) < end, at, -1)
    edges = _edges(task)
    for score, values in scores.items():
        for phase, name in _measures(task, score).items():
            mean, _, n = mean_with_margin(values.T[within[phase]].astype(float))
            measured[name] = np.where(n, mean, np.nan)
        if detail is not None:
            known = ~np.isnan(values[0])
            sums, counts = (
                np.histogram(places[known], edges, weights=weights)[0].tolist()
                for weights in (values[0, known].astype(float), None)
            )
            means = zip(sums, counts, strict=True)
            detail[f"{score}_by_phase"] = [float(f"{s / n:.4g}") if n else None for s, n in means]
    return measured


def accuracy_intervals(task: AnyTask, session: SessionData) -> dict[str, Estimate]:
    phases, accuracy = session.trials["phase"], session.trials["accuracy"].to_numpy().astype(float)
    named = _measures(task, "accuracy").items()
    return rates({name: accuracy[(phases == phase).to_numpy()] for phase, name in named})


def study_panels(sample: Cohorts, scores: Sequence[str]) -> list[Panel]:
    task, edges = sample.task, _edges(sample.task)
    everyone = [sample.people, *sample.twins]
    curves, figures, tables = [], [], []
    # Room for the conditions' names, which may be of any length.
    width = max(len(task.conditions()) * max(7 * max(map(len, task.conditions())), 56), 110)
    for score in dict.fromkeys(scores):
        cohorts = {"reward": [sample.people], "agreement": sample.twins}.get(score, everyone)
        middles = ((edges[:-1] + edges[1:] + 1) / 2).tolist()
        spec = curve_chart(
            curves_by_condition(cohorts, f"{score}_by_phase", middles),
            x_title="Trial",
            y_title=capitalised(score),
            colours={each.label: each.colour for each in cohorts},
            x_domain=(0, int(edges[-1]) + 0.5),
            y_domain=None if score == "reward" else (0, 1),
            x_guides=phase_guides(task),
            width=280,
        )
        caption = (
            f"{_MEANINGS[score]} Bands are 95% intervals. Each person's trials are counted from "
            "the start of their phase, and the phases are laid end to end."
        )
        title = f"{capitalised(score)} through the session"
        curves.append(Figure(name=f"{score}-curves", title=title, caption=caption, spec=spec))
        for measure, title in titles(task, score).items():
            name, samples = f"mean-{measure.replace('_', '-')}", by_condition(cohorts, measure)
            figures.append(
                sample.figure(name, title, samples, y_title=capitalised(score), width=width)
            )
            tables.append(means_table(cohorts, measure, title))
    tests = [test for cohort in everyone for test in cohort.test(*task.contrasts())]
    tested: Json = {"comparisons": tests} if task.contrasts() else {}
    title = "Phases and conditions"
    return [
        sample.panel("learning-curves", "Learning curves", figures=curves),
        sample.panel("by-condition", title, figures=figures, tables=tables, **tested),
    ]


def session_panel(
    session: SessionData, twins: Sequence[Twin], scores: Mapping[str, Mapping[str, Floats]]
) -> Panel:
    """For each score, `scores` has each learner's value on every trial."""
    trials, figures = session.trials, []
    runs = trials["phase"].rle().struct.unnest().rows()
    starts = accumulate((length for length, _ in runs), initial=0)
    guides = [Guide(at, capitalised(name)) for at, (_, name) in zip(starts, runs, strict=False)]
    window, colours = int(np.clip(len(trials) // 6, 2, 20)), learner_colours(twins)
    for score, learners in scores.items():
        curves = []
        for learner, values in learners.items():
            known = np.flatnonzero(~np.isnan(values))
            shown = slice(min(window, len(known)) // 2, None, len(known) // 100 + 1)
            x, means = (known[shown] + 1).tolist(), running_mean(values[known], window)[shown]
            banded = score == "agreement" or (score, learner) == ("accuracy", PARTICIPANT)
            band = running_intervals(
                values[known], window, range(len(known))[shown] if banded else ()
            )
            curves.append(Curve(x=x, values=[means], series=learner, intervals=band))
        spec = curve_chart(
            curves,
            x_title="Trial",
            y_title=capitalised(score),
            colours={learner: colours[learner] for learner in learners},
            x_domain=(0, len(trials)),
            y_domain=None if score == "reward" else (0, 1),
            x_guides=guides if len(guides) <= _MOST_GUIDES else (),
            width=520,
        )
        caption = f"{_MEANINGS[score]} Each line is a mean over the last {window} such trials."
        caption += " Bands are 95% intervals." * (score != "reward")
        title = f"{capitalised(score)}, trial by trial"
        figures.append(Figure(name=score, title=title, caption=caption, spec=spec))
    note = "Each twin learns from the same trials as this person, and answers before it is told."
    return Panel(name="twins", title="Beside their twins", note=note, figures=figures)
