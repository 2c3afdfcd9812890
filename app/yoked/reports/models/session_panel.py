"""Which model one person looks like so far, and what it expects them to do next."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import cycle

import numpy as np

from yoked.analysis.failures import gist
from yoked.analysis.following import stretch_of
from yoked.analysis.subjects import ALL_BASELINES, model_label
from yoked.fitting.baselines import BASELINES, RIGHT_ANSWER
from yoked.fitting.readouts import readout_for
from yoked.lessons import Floats
from yoked.models.contract import describe
from yoked.models.registry import LIBRARY, find_model, load
from yoked.stats.circular import signed
from yoked.tasks.charts import GREY, HUMAN_COLOUR, TWIN_COLOURS, Curve, Guide, curve_chart
from yoked.tasks.panels import Figure, Panel, Table
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Json, Scalar
from yoked.tasks.session_curves import BAND_KEY, PARTICIPANT, phase_guides

_NAME, _TITLE = "evidence", "Which model is this person?"
_TWIN = "Best-fitting model"
_HOW = (
    "Several models of learning compete here. Each is tuned to the person's earlier answers, and "
    "gains evidence when it finds their next answer likely."
)
_CLEAR_NATS = 3
_NEAR_DEGREES, _NEAR_SHARE = 20, 0.1


def evidence_panel(task: AnyTask, found: Mapping[str, Json]) -> Panel:
    """`found` has what `follow` gave for the library, and then for each of the lab's models."""
    sound = [each | {"trials_seen": each["along"]} for each in found.values() if each.get("along")]
    failures = "".join(
        f" {f'The model {name}' if name else 'The library'} failed: {gist(each['error'])}"
        for name, each in found.items()
        if "error" in each
    )
    if not sound:
        waiting = "" if failures else "The worker fits the models as the answers arrive."
        return Panel(name=_NAME, title=_TITLE, note=failures.strip(), waiting_for=waiting)
    # Evidence can be compared only over the same trials, so one that lags is ranked where it was.
    width, seen = stretch_of(task), min(each["trials_seen"] for each in sound)
    level = all(each["trials_seen"] == seen for each in sound)
    point = -1 if level else seen // width
    owners = {
        model: each
        for each in sound
        for model in each["models"]
        if each["judged"] or model != RIGHT_ANSWER
    }
    totals = {model: each["models"][model]["evidence"][point] for model, each in owners.items()}
    ranked = sorted(totals, key=lambda model: -totals[model])
    best = next(model for model in ranked if model not in ALL_BASELINES)
    rows: list[list[Scalar]] = [
        [
            model_label(model),
            f"{totals[model]:z.1f}".replace("-", "−"),
        ]
        for model in ranked
    ]
    trials = seen if level else point * width
    table = Table(
        name="evidence",
        title=f"Evidence after {trials} trials",
        header=["Model", "Nats over guessing"],
        rows=rows,
    )
    note = f"{_standing(totals, ranked, best)} {_HOW}"
    figures = [_curve_figure(task, owners[best], best)] if owners[best]["judged"] else []
    figures.append(_evidence_figure(task, owners))
    tables = [*_next_table(task, owners[best], best), table, _models_table(tuple(owners))]
    return Panel(name=_NAME, title=_TITLE, note=note + failures, figures=figures, tables=tables)


@lru_cache
def _models_table(models: tuple[str, ...]) -> Table:
    """A lab's model is not loaded for this."""
    rows: list[list[Scalar]] = [
        [model, describe(kind).about if kind else "Your lab's own model."]
        for model in models
        for kind in [BASELINES.get(model) or (model in LIBRARY and load(find_model(model)))]
    ]
    header = ["Model", "How it answers"]
    return Table(name="models", title="What each model is", header=header, rows=rows, folded=True)


def _standing(totals: Mapping[str, float], ranked: Sequence[str], best: str) -> str:
    first, second = [*ranked, best][:2]
    if totals[first] < _CLEAR_NATS:
        return "No model has yet predicted this person's answers clearly better than guessing."
    who = f"The baseline {first}" if first in ALL_BASELINES else f"The model {first}"
    close = first != second and totals[first] - totals[second] < _CLEAR_NATS
    return (
        f"{who} has best predicted this person's answers so far"
        f"{f', but is too close to tell from {second}' * close}."
        f"{f' The best model that learns is {best}.' * (first != best)}"
    )


def _along(task: AnyTask, points: Floats, found: Json) -> list[float]:
    return list(np.minimum(points * stretch_of(task), found["trials_seen"]).tolist())


def _curve_figure(task: AnyTask, found: Json, best: str) -> Figure:
    x = _along(task, np.array(found["judged"]) + 1, found)
    person = Curve(x=x, values=[found["person"]], series=PARTICIPANT, intervals=found["intervals"])
    spec = curve_chart(
        [person, Curve(x=x, values=[found["models"][best]["curve"]], series=_TWIN)],
        x_title="Trial",
        y_title="Accuracy",
        colours={PARTICIPANT: HUMAN_COLOUR, _TWIN: TWIN_COLOURS[0]},
        x_domain=(0, task.phase_ends()[-1]),
        y_domain=(0, 1),
        x_guides=phase_guides(task) * task.scheduled,
        width=320,
    )
    caption = (
        f"Each point covers {stretch_of(task)} trials. It shows the person's accuracy, or the "
        f"accuracy that the model {best} expected of them. {BAND_KEY}"
        + " The lines begin once there are two points."
        * (len(x) < 2)
    )
    return Figure(
        name="fitted-curve", title="The person and the best model", caption=caption, spec=spec
    )


def _evidence_figure(task: AnyTask, owners: Mapping[str, Json]) -> Figure:
    learners = [model for model in owners if model not in ALL_BASELINES]
    colours = dict.fromkeys(owners, GREY) | dict(zip(learners, cycle(TWIN_COLOURS[:-1])))
    evidence = {
        model: np.array(each["models"][model]["evidence"]) for model, each in owners.items()
    }
    shortest = min(map(len, evidence.values()))
    level = np.array([values[:shortest] for values in evidence.values()])
    x = _along(
        task, np.arange(shortest), min(owners.values(), key=lambda each: each["trials_seen"])
    )
    curves = [
        Curve(x=x, values=[own], series=model)
        for model, own in zip(owners, level - np.median(level, axis=0), strict=True)
    ]
    spec = curve_chart(
        curves,
        x_title="Trial",
        y_title="Nats over the median model",
        colours=colours,
        x_domain=(0, task.phase_ends()[-1]),
        y_guides=[Guide(0)],
        width=320,
    )
    caption = (
        "Each line is a model's evidence so far, less that of the middle model, so the highest "
        "line is the best. Baselines are grey."
    )
    return Figure(name="evidence", title="Evidence for each model", caption=caption, spec=spec)


def _next_table(task: AnyTask, found: Json, best: str) -> list[Table]:
    if not found["playing"] or not (chances := found["models"][best].get("next")):
        return []
    layout, shares = task.layout, np.array(chances)
    rows: list[list[Scalar]] = [
        [option, f"{share:.0%}"] for option, share in zip(layout.options, shares, strict=False)
    ]
    if layout.kind != "choice":
        answers = readout_for(layout, task.readout).candidates
        likeliest, (low, high) = answers[shares.argmax()], layout.bounds
        if layout.kind == "angle":
            near = abs(signed(answers - likeliest)) <= np.radians(_NEAR_DEGREES)
            words = f"Within {_NEAR_DEGREES}° of {np.degrees(likeliest):.0f}°"
        else:
            near = abs(answers - likeliest) <= _NEAR_SHARE
            words = f"Within {_NEAR_SHARE * (high - low):.3g} of {layout.response(likeliest):.3g}"
        rows = [[words, f"{shares[near].sum():.0%}"], ["Elsewhere", f"{shares[~near].sum():.0%}"]]
    title = f"What {best} predicts for trial {found['trials_seen'] + 1}"
    return [Table(name="next-answer", title=title, header=["Answer", "Probability"], rows=rows)]
