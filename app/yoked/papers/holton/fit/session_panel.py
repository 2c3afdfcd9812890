"""One person's place from rich to lazy, the forecast, and then the outcome."""

from collections.abc import Sequence

from yoked.papers.holton.fit import caveats, grid
from yoked.papers.holton.fit.columns import FITTED, PlantFit
from yoked.printing import capitalised
from yoked.tasks import Figure, Panel, Table, Twin
from yoked.tasks.charts import Guide, Sample, histogram_chart
from yoked.tasks.records import Person, Scalar

_NOTE = (
    "The fitted twin is the network whose settings best explain this person's answers in tasks A "
    "and B. No answer from the retest enters the fit, so the twin can forecast the retest. This "
    "analysis is Yoked's own, and is not in the paper."
)
_AWAITED = "When the retest has ended"


def fit_panel(person: Person, twins: Sequence[Twin]) -> Panel:
    name, title = "fitted-twin", "The fitted twin"
    record = person.twins.get(FITTED.key)
    fit = PlantFit.model_validate(record.summary.measures if record else {})
    if record is None or fit.laziness is None:
        waiting = "The twin is fitted once task B has ended."
        return Panel(name=name, title=title, note=_NOTE, waiting_for=waiting)
    place = Figure(
        name="fitted-place",
        title="Place from rich to lazy",
        caption="Each bar is the probability of that place, and the dashes mark the mean. "
        "Rich networks share one rule among plants, and lazy ones learn each plant apart.",
        spec=histogram_chart(
            [Sample(values=record.summary.detail["laziness_shares"], series=FITTED.label)],
            binned=True,
            edges=grid.LAZINESS_EDGES.tolist(),
            x_title=grid.AXIS_TITLE,
            y_title="Probability",
            colours={twin.label: twin.colour for twin in twins},
            x_guides=[Guide(fit.laziness)],
            width=320,
        ),
    )
    return Panel(
        name=name,
        title=title,
        note=f"{_NOTE} {caveats.WORDS[fit.forecast_caveat]}" if fit.forecast_caveat else _NOTE,
        figures=[place],
        tables=[_forecast_table(fit, person.summary.measures.get("profile")), _settings_table(fit)],
    )


def _forecast_table(fit: PlantFit, profile: Scalar) -> Table:
    rows: list[list[Scalar]] = []
    if fit.forecast is not None:
        unknown = "Neither" if fit.forecast_caveat == "did_not_learn_b" else _AWAITED
        rows += [
            ["Forecast when task B ended", f"{fit.forecast:.0%} likely to be a lumper"],
            ["Outcome", capitalised(str(profile)) if profile else unknown],
        ]
    rows += [
        [
            f"Retest log-likelihood, {model}",
            _AWAITED if nats is None else f"{nats:z.2f} nats a trial".replace("-", "−"),
        ]
        for model, nats in (("twin", fit.retest_loglik), ("baseline", fit.retest_loglik_baseline))
    ]
    return Table(name="forecast", title="The retest", header=["Prediction", "Value"], rows=rows)


def _settings_table(fit: PlantFit) -> Table:
    interval = f"95% interval {fit.laziness_low:.2f} to {fit.laziness_high:.2f}"
    return Table(
        name="fitted-settings",
        title="Fitted settings",
        header=["Setting", "Value"],
        rows=[
            ["Place from rich (0) to lazy (1)", f"{fit.laziness:.2f} ({interval})"],
            ["Size of the starting weights", f"{fit.init_scale:.2g}"],
            ["Learning rate", f"{fit.learning_rate:.2g}"],
            ["Winter bias, clockwise", f"{fit.bias_deg:z.0f}°".replace("-", "−")],
        ],
    )
