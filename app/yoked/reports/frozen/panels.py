"""What is frozen, as its file and its preview show it."""

from collections.abc import Mapping, Sequence

from yoked.printing import capitalised
from yoked.reports.frozen.record import Record
from yoked.reports.models.verdict import chance_text
from yoked.reports.wording import format_number
from yoked.stats.prediction import Interval
from yoked.tasks.charts import HUMAN_COLOUR, TWIN_COLOURS
from yoked.tasks.charts.theme import faceted, in_order, part, quantity, short, tooltip
from yoked.tasks.panels import Figure, Panel, Table
from yoked.tasks.records import Json, Scalar

SCORING = (
    "Each mean is to be set against the included people who begin after the freeze. Its interval "
    "is worked out again for the number of people that the study gets, from the frozen mean, SD "
    "and number simulated. A model's score is its mean interval score, in SDs of the people, over "
    "the predictions that all scored models make. Lower is better."
)


def interval_text(interval: Interval | None) -> str | None:
    return interval and "{} [{}, {}]".format(*(format_number(each, 3) for each in interval))


def predictions_panel(record: Record, *, drawn: bool = False) -> Panel:
    intervals = {
        (each.measure, each.cell, each.model): Interval(each.mean, each.low, each.high)
        for each in record.predictions
    }
    means: list[list[Scalar]] = [
        [
            f"{record.measures[measure]}, {capitalised(cell)}",
            *(interval_text(intervals.get((measure, cell, model))) for model in record.models),
        ]
        for measure, cell in dict.fromkeys(key[:2] for key in intervals)
    ]
    differences: list[list[Scalar]] = [
        [difference_title(record, *pair), *map(interval_text, own)]
        for pair in record.pairs
        if any(own := [record.difference(model, *pair) for model in record.models])
    ]
    chances = (record.recovery.get(model) for model in record.models)
    outlook: list[list[Scalar]] = [
        [
            "Finishers who are included",
            *(f"{record.included_shares[m]:.0%}" for m in record.models),
        ],
        [
            "Studies in which it comes first",
            *(None if c is None else chance_text(c) for c in chances),
        ],
    ]
    tables = [
        Table(name=name, title=title, header=[first, *record.models], rows=rows)
        for name, title, first, rows in (
            ("means", "Means, with 95% prediction intervals", "Mean", means),
            ("differences", "Differences that are to be tested", "Difference", differences),
            ("outlook", "If that model is true", "Share", outlook),
        )
        if rows
    ]
    assumed = list(record.assumptions.items())
    return Panel(
        name="predictions",
        title="Predictions",
        note="They come from simulated people. If a model is true, and real people's parameters "
        "are like theirs, then each interval has a chance of 95% of holding the study's value at "
        f"its targets. {SCORING}",
        figures=interval_figures(record, intervals, {}) if drawn else [],
        tables=[
            *tables,
            Table(name="assumptions", title="Assumptions", header=["About", "What"], rows=assumed),
        ],
    )


def difference_title(record: Record, measure: str, cells: Sequence[str]) -> str:
    return f"{record.measures[measure]}, {' − '.join(map(capitalised, cells))}"


def interval_figures(
    record: Record,
    intervals: Mapping[tuple[str, str, str], Interval],
    observed: Mapping[tuple[str, str], float],
) -> list[Figure]:
    """The keys are a measure and a cell, and then a model."""
    figures = []
    for measure in in_order(key[0] for key in intervals):
        rows: list[Json] = [
            {"part": "predicted", "facet": capitalised(cell), "model": model}
            | dict(zip(("x", "low", "high"), map(short, own), strict=True))
            for (name, cell, model), own in intervals.items()
            if name == measure
        ]
        rows += [
            {"part": "observed", "facet": capitalised(cell), "x": short(mean)}
            for (name, cell), mean in observed.items()
            if name == measure
        ]
        title = record.measures[measure]
        figures.append(
            Figure(
                name=f"frozen-{measure.replace('_', '-')}",
                title=title,
                caption="Each model's mean and 95% prediction interval."
                + " The blue line is the people's mean." * bool(observed),
                spec=_interval_chart(rows, title, record.models),
            )
        )
    return figures


def _interval_chart(rows: Sequence[Json], title: str, models: Sequence[str]) -> Json:
    x = quantity("x", title, None, axis={"tickCount": 3})
    drawn = [model for model in models if any(row.get("model") == model for row in rows)]
    y = {"field": "model", "type": "nominal", "title": None, "scale": {"domain": drawn}}
    hover = tooltip(x="Predicted", low="From", high="To")
    mark = {"color": TWIN_COLOURS[0], "opacity": 1}
    span = {"x": x | {"field": "low"}, "x2": {"field": "high"}, "y": y}
    layers = [
        part("predicted", {"type": "rule", "strokeWidth": 2, **mark}, span),
        part(
            "predicted", {"type": "circle", "size": 45, **mark}, {"x": x, "y": y, "tooltip": hover}
        ),
        part("observed", {"type": "rule", "strokeWidth": 2, "color": HUMAN_COLOUR}, {"x": x}),
    ]
    view = {"width": 120, "height": 20 * len(drawn) + 10, "layer": layers}
    return faceted(view, in_order(row["facet"] for row in rows), rows)
