"""The figures and tables of a comparison."""

from collections import Counter
from collections.abc import Sequence
from textwrap import fill

import numpy as np

from yoked.analysis.answers import curve_middles
from yoked.analysis.failures import gist
from yoked.analysis.subjects import model_label, question_names
from yoked.fitting.baselines import BASELINES, GUESSING
from yoked.fitting.readouts import readout_for
from yoked.models.contract import ModelDescription, describe
from yoked.models.registry import LIBRARY, find_model, load
from yoked.reports.models.charts import bars_chart
from yoked.reports.models.recovery import recovery_panel
from yoked.reports.models.standings import FittedPerson, Lead, Standings
from yoked.reports.models.verdict import YOKED_CHOICES, method, nats, verdict, with_interval
from yoked.reports.wording import WITHHELD
from yoked.tasks.charts import (
    HUMAN_COLOUR,
    TWIN_COLOURS,
    Curve,
    Guide,
    Sample,
    curve_chart,
    means_chart,
)
from yoked.tasks.factors import cells_of
from yoked.tasks.panels import Figure, Panel, Table, Term
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Scalar

_PEOPLE, _FITTED = "Participants", "Fitted model"
_MOST_DRAWN_PARAMETERS = 15


def comparison_panels(task: AnyTask, standings: Standings, *, show_p: bool) -> list[Panel]:
    if not standings.people or len(standings.models) < 2:
        waiting = "This needs an included person who has answered both fitting and held-out trials."
        return [Panel(name="verdict", title="Which model wins", waiting_for=waiting)]
    present = {person.condition for person in standings.people}
    groups = {
        condition: [each for each in standings.people if each.condition == condition]
        for condition in task.conditions()
        if condition in present
    }
    return [
        _scores_panel(standings, groups, show_p),
        _frequencies_panel(standings, show_p),
        _curves_panel(task, standings, groups),
        _parameters_panel(standings, groups),
        recovery_panel(standings),
        Panel(
            name="comparison-methods",
            title="Methods",
            note=method(task, standings),
            tables=[_glossary(task, standings)],
        ),
    ]


def model_terms(standings: Standings) -> list[Term]:
    """So that a model's name is explained where it first appears."""
    return [
        Term(model, description.about, rf"{model}\b")
        for model, description in _descriptions(standings).items()
    ]


def _descriptions(standings: Standings) -> dict[str, ModelDescription]:
    """A lab's model is not loaded for this, and is described by `yoked models`."""
    return {
        model: describe(kind)
        for model in standings.models
        if (kind := BASELINES.get(model) or (model in LIBRARY and load(find_model(model))))
    }


def _glossary(task: AnyTask, standings: Standings) -> Table:
    rows: list[list[Scalar]] = []
    for model, about in _descriptions(standings).items():
        rows.append([model, None, about.about])
        rows += [[model, each.name, each.about] for each in about.parameters if each.fitted_range]
    readout = readout_for(task.layout, task.readout)
    rows += [["readout", name, span.about] for name, span in readout.ranges.items()]
    title = "What the models and their parameters are"
    return Table(
        name="glossary",
        title=title,
        header=["Model", "Parameter", "Meaning"],
        rows=rows,
        folded=True,
    )


def failure_notices(standings: Standings) -> list[str]:
    notices = [
        f"The model {model} failed, and is left out: {gist(error)}"
        for model, error in standings.failures.items()
    ]
    refits = (each for person in standings.scored for each in person.refits.values())
    lost = Counter(m for each in refits for m in standings.models if m in each and each[m].error)
    notices += [
        f"The model {model} failed for {count} simulated people, who are left out of recovery."
        for model, count in lost.items()
    ]
    if unscored := len(standings.everyone) - len(standings.scored):
        notices.append(
            f"{unscored:,} of {len(standings.everyone):,} people are left out, since they answered "
            "no fitting trial or no held-out trial."
        )
    return notices


Groups = dict[str, list[FittedPerson]]


def _scores_panel(standings: Standings, groups: Groups, show_p: bool) -> Panel:
    models, baseline = standings.models, standings.baselines[0]
    gains = {model: standings.lead(model, baseline) for model in models}
    figure = Figure(
        name="heldout-scores",
        title="Held-out scores",
        caption=f"Each bar is a model's lead over the best baseline, {baseline}. Lines are paired "
        "95% intervals.",
        spec=bars_chart(
            {m: g for m, g in gains.items() if m != GUESSING},
            title="Nats a trial over the best baseline",
        ),
    )
    rows: list[list[Scalar]] = [
        [
            model_label(model),
            nats(standings.scores(model).mean()),
            None if model == models[0] else with_interval(standings.lead(model, models[0])),
            None if model == baseline else with_interval(gains[model]),
        ]
        for model in models
    ]
    header = ["Model", "Over guessing", f"Over {models[0]}", f"Over {baseline}"]
    kept = [at for at, title in enumerate(header) if title not in header[:at]]
    header, rows = [header[at] for at in kept], [[row[at] for at in kept] for row in rows]
    by_condition: list[list[Scalar]] = [
        [
            model_label(model),
            *(
                with_interval(
                    Lead.of(np.array([each.fits[model].scores[standings.weight] for each in own]))
                )
                for own in groups.values()
            ),
        ]
        for model in models
    ]
    tables = [
        Table(name="scores", title="Nats a trial, with 95% intervals", header=header, rows=rows),
        Table(
            name="scores-by-condition",
            title="Scores over guessing, by condition",
            header=["Model", *groups],
            rows=by_condition,
            folded=True,
        ),
    ]
    return Panel(
        name="verdict",
        title="Which model wins",
        note=verdict(standings, show_p=show_p),
        figures=[figure],
        tables=tables,
    )


def _frequencies_panel(standings: Standings, show_p: bool) -> Panel:
    found, weight = standings.selection, standings.weight
    best = [standings.best_for(person.fits) for person in standings.people]
    counts = Counter(best)
    shares = dict(zip(standings.models, found.frequencies.tolist(), strict=True))
    figure = Figure(
        name="model-frequencies",
        title="Expected frequencies",
        caption="The share of people who are estimated to follow each model.",
        spec=bars_chart(
            {m: Lead(share, 0, 1) for m, share in shares.items()}, title="Share of people"
        ),
    )
    rows: list[list[Scalar]] = [
        [model_label(model), f"{share:.2f}", f"{chance:.3f}" if show_p else WITHHELD, counts[model]]
        for (model, share), chance in zip(shares.items(), found.protected_exceedance, strict=True)
    ]
    people: list[list[Scalar]] = [
        [
            person.participant,
            person.condition,
            model_label(model),
            nats(person.fits[model].scores[weight]),
        ]
        for person, model in zip(standings.people, best, strict=True)
    ]
    risk = f"{found.omnibus_risk:.3f} here" if show_p else f"{WITHHELD} while the study recruits"
    return Panel(
        name="frequencies",
        title="Who follows which model",
        note="People may differ in the model that they follow. Protected exceedance is the "
        "probability that a model is the commonest, allowing for the chance that all are equally "
        f"common, which is {risk}.",
        figures=[figure],
        tables=[
            Table(
                name="frequencies",
                title="Random-effects model selection",
                header=["Model", "Frequency", "Protected exceedance", "People best fitted"],
                rows=rows,
            ),
            Table(
                name="best-models",
                title="Each person's best model",
                header=["Participant", "Condition", "Model", "Nats a trial"],
                rows=people,
                folded=True,
            ),
        ],
    )


def _curves_panel(task: AnyTask, standings: Standings, groups: Groups) -> Panel:
    name, title = "simulated-curves", "Simulated learning curves"
    questions, drawn = question_names(task), standings.learners
    if not standings.has_right_answers:
        return Panel(name=name, title=title, note="No trial has a right answer to judge curves by.")
    figures: list[Figure] = []
    for at, question in enumerate(questions):
        for group, people in groups.items():
            arm = cells_of(task)[group].task
            guides = [Guide(end + 0.5) for end in arm.phase_ends()[:-1]]
            curves = [
                Curve(
                    x=curve_middles(arm),
                    values=[getattr(p.fits[model], which)[at] for p in people],
                    series=series,
                    facet=model,
                    of_people=series == _PEOPLE,
                )
                for model in drawn
                for series, which in ((_PEOPLE, "own_curves"), (_FITTED, "simulated_curves"))
            ]
            spec = curve_chart(
                curves,
                x_title="Trial",
                y_title="Accuracy",
                y_domain=(0, 1),
                x_guides=guides,
                colours={_PEOPLE: HUMAN_COLOUR, _FITTED: TWIN_COLOURS[0]},
                width=210,
                height=130,
            )
            about = ", ".join(filter(None, [group, question]))
            figures.append(Figure(name=f"curves-{len(figures) + 1}", title=about, spec=spec))
    note = (
        "A good score can hide a wrong shape. Here each person's fitted model has done their "
        "trials by itself, without their answers. Missed trials are left out. Bands are 95% "
        "intervals of the mean, and grey dashes part the phases."
    )
    return Panel(
        name=name, title=title, note=note + YOKED_CHOICES * standings.shows_choices, figures=figures
    )


def _parameters_panel(standings: Standings, groups: Groups) -> Panel:
    def values(people: Sequence[FittedPerson], model: str, name: str) -> list[float]:
        return [person.fits[model].parameters[name][standings.weight] for person in people]

    def cell(numbers: Sequence[float]) -> str:
        mean, margin, n = Lead.of(np.array(numbers))
        return (f"{mean:z.3g}" + f" ± {margin:.2g}" * (n > 1)).replace("-", "−")

    names = {model: list(standings.people[0].fits[model].parameters) for model in standings.models}
    first = next(iter(standings.learners), standings.models[0])
    figures = [
        Figure(
            name=f"parameter-{at + 1}",
            title=name,
            spec=means_chart(
                [
                    Sample(values=values(own, first, name), group=fill(group.replace("_", " "), 9))
                    for group, own in groups.items()
                ],
                y_title=name,
                height=130,
            ),
        )
        for at, name in enumerate(names[first][:_MOST_DRAWN_PARAMETERS])
    ]
    tables = [
        Table(
            name=f"parameters-{at + 1}",
            title=f"Parameters of {model}",
            header=["Parameter", *groups],
            rows=[
                [name, *(cell(values(own, model, name)) for own in groups.values())]
                for name in own_names
            ],
            folded=True,
        )
        for at, (model, own_names) in enumerate(names.items())
        if own_names
    ]
    note = (
        f"The figures are for {first}. "
        "Each person's value is a posterior mean, which leans towards the middle of its range. See "
        f"how well a parameter is recovered before you interpret it. Circles are means with 95% "
        "intervals, and dots are people. The tables give each mean ± half its interval."
    )
    return Panel(
        name="parameters",
        title="Parameters by condition",
        note=note,
        figures=figures,
        tables=tables,
    )
