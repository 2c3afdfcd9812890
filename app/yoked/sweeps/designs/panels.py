"""A sweep of designs, as the dashboard, the report and the terminal show it."""

from collections.abc import Sequence
from dataclasses import replace

from yoked.printing import capitalised
from yoked.reports.models.charts import confusion_chart
from yoked.reports.models.verdict import ENOUGH_TO_TELL, chance_text
from yoked.reports.results import marked_simulated
from yoked.reports.wording import format_number
from yoked.sweeps.designs.findings import SIZES, DesignRecovery, Findings, Tried
from yoked.sweeps.designs.wording import assumptions, best_in_words
from yoked.tasks.charts import (
    MEANS_KEY,
    TWIN_COLOURS,
    Curve,
    Guide,
    Sample,
    curve_chart,
    means_chart,
    themed,
)
from yoked.tasks.charts.theme import INK, short
from yoked.tasks.cohorts import measure_limits
from yoked.tasks.panels import Figure, Panel, Table
from yoked.tasks.records import Json, Scalar

_MOST_DRAWN, _MOST_GAPS = 8, 10


def design_panels(findings: Findings) -> list[Panel]:
    assumed = Table(
        name="assumptions",
        title="Assumptions",
        header=["About", "What is assumed"],
        rows=list(assumptions(findings)),
    )
    if not findings.standings:
        note = "Too few simulated people have passed the exclusions to say anything."
        return [Panel(name="designs", title="The designs", note=note, tables=[assumed])]
    panels = [_ranking(findings, assumed), _disagreement(findings), _recovery(findings)]
    return [replace(each, figures=list(map(marked_simulated, each.figures))) for each in panels]


def _label(tried: Tried) -> str:
    return f"Design {tried.number}"


def _colours(findings: Findings) -> dict[str, str]:
    return dict(zip(findings.sweep.definition.models, TWIN_COLOURS, strict=False))


def _drawn(findings: Findings) -> list[Tried]:
    best = (each.tried for each in findings.standings[:_MOST_DRAWN])
    return sorted(best, key=lambda tried: tried.number)


def _only_some(findings: Findings) -> str:
    return f" Only the best {_MOST_DRAWN} designs are drawn." * (len(findings.tried) > _MOST_DRAWN)


def _ranking(findings: Findings, assumed: Table) -> Panel:
    def row(recovery: DesignRecovery) -> list[Scalar]:
        tried = recovery.tried
        chance, hardest = findings.hardest(tried, list(tried.design.targets.values()))
        return [
            _label(tried),
            tried.design.words,
            round(tried.design.minutes),
            f"{tried.included_share(findings.truths):.0%}",
            f"{chance_text(chance)} ({hardest})",
            recovery.people or "not shown",
            round(recovery.hours) if recovery.people else None,
        ]

    header = ["Design", "Settings", "Minutes", "Included", "Worst recovery at targets"]
    table = Table(
        name="designs",
        title="Best first",
        header=[*header, "People needed", "Their hours"],
        rows=list(map(row, findings.standings)),
    )
    best = findings.standings[0]
    note = (
        f"{_label(best.tried)} is best. {best_in_words(findings)} The people needed are the "
        f"included ones in each condition with whom every model reaches {ENOUGH_TO_TELL:.0%}, even "
        "if its lead is one standard error less than was simulated. Their hours count the "
        "excluded too."
    )
    return Panel(name="designs", title="The designs", note=note, tables=[table, assumed])


def _disagreement(findings: Findings) -> Panel:
    gaps = [(gap, tried) for tried in findings.tried for gap in tried.gaps()]
    widest = Table(
        name="gaps",
        title="The widest gaps between two models' predictions",
        header=["Design", "Condition", "Measure", "Highest", "Lowest", "Gap, in SDs"],
        rows=[
            [
                _label(tried),
                capitalised(gap.cell),
                tried.design.task.headlines()[gap.measure],
                *(
                    f"{model}: {format_number(tried.expected[gap.measure, gap.cell, model].mean)}"
                    for model in (gap.higher, gap.lower)
                ),
                format_number(gap.size, 1),
            ]
            for gap, tried in sorted(gaps, key=lambda pair: -pair[0].size)[:_MOST_GAPS]
        ],
    )
    leads: list[Json] = [
        {"design": _label(tried), "cell": capitalised(cell), "lead": short(lead)}
        for tried in findings.tried
        for cell in tried.people
        if (lead := tried.lead(cell)) is not None
    ]
    titles = {
        measure: tried.design.task.headlines()[measure]
        for tried in _drawn(findings)
        for measure, _, _ in tried.expected
    }
    figures = [_predicted(findings, measure, title) for measure, title in titles.items()]
    note = f"One model has nothing to disagree with.{_only_some(findings)}"
    if leads:
        most = max(leads, key=lambda each: each["lead"])
        note = (
            f"The models' answers differ most in {most['design']}, {most['cell']}. The widest "
            f"of many gaps tends to be too wide, by chance.{_only_some(findings)}"
        )
        heat = Figure(
            name="disagreement",
            title="The true model's lead, in nats a trial",
            caption="How much better it forecasts its own people's held-out answers than the next "
            "best model does, averaged over the true models.",
            spec=_heat_chart(leads),
        )
        figures.insert(0, heat)
    return Panel(
        name="disagreement",
        title="Where the models disagree",
        note=note,
        figures=figures,
        tables=[widest] if gaps else [],
    )


def _heat_chart(rows: Sequence[Json]) -> Json:
    place = {"type": "nominal", "sort": None, "title": None}
    slanted = {"axis": {"labelAngle": -45}}
    axes = {"x": {"field": "cell", **place, **slanted}, "y": {"field": "design", **place}}
    top = max(max(row["lead"] for row in rows), 1e-3)
    scale = {"scheme": "blues", "domain": [0, top], "clamp": True}
    shade = {"field": "lead", "type": "quantitative", "legend": None, "scale": scale}
    ink = {"condition": {"test": f"datum.lead > {0.55 * top}", "value": "#ffffff"}, "value": INK}
    words = {"text": {"field": "lead", "format": ".3f"}, "color": ink}
    layers = [
        {"mark": "rect", "encoding": axes | {"color": shade}},
        {"mark": {"type": "text", "fontSize": 11}, "encoding": axes | words},
    ]
    return themed({"width": {"step": 60}, "height": {"step": 26}, "layer": layers}, rows)


def _predicted(findings: Findings, measure: str, title: str) -> Figure:
    drawn = _drawn(findings)
    samples = [
        Sample(
            values=tried.values(model, cell, measure),
            group=str(tried.number),
            series=model,
            facet=capitalised(cell),
            limits=measure_limits(findings.sweep.version.task, measure),
        )
        for tried in drawn
        for name, cell, model in tried.expected
        if name == measure
    ]
    width = max(110, len(drawn) * (14 + 10 * len(drawn[0].models)))
    return Figure(
        name=f"predicted-{measure.replace('_', '-')}",
        title=title,
        caption=MEANS_KEY,
        spec=means_chart(
            samples, y_title=title, x_title="Design", colours=_colours(findings), width=width
        ),
    )


def _recovery(findings: Findings) -> Panel:
    curves = [
        Curve(
            x=SIZES,
            values=[[tried.recovery(model, size) for size in SIZES]],
            series=model,
            facet=_label(tried),
        )
        for tried in _drawn(findings)
        for model in findings.truths
        if model in tried.scores
    ]
    by_size = Figure(
        name="recovery",
        title="How often each model comes first when it is true",
        caption=f"The dashed line marks {ENOUGH_TO_TELL:.0%}.{_only_some(findings)}",
        spec=curve_chart(
            curves,
            x_title="Included in each condition",
            y_title="Share of studies",
            colours=_colours(findings),
            x_log=True,
            x_ticks=(5, 10, 20, 50, 100, 200),
            y_domain=(0, 1),
            y_guides=[Guide(ENOUGH_TO_TELL)],
        ),
    )
    tried, people, *_ = findings.standings[0]
    counts = people or list(tried.design.targets.values())
    size = f"with {people} people in each condition" if people else "at the study's targets"
    confusion = [
        Figure(
            name="confusion",
            title=f"{_label(tried)}, {size}",
            caption="The percentage of each row's studies in which each model comes first.",
            spec=confusion_chart({model: tried.winners(model, counts) for model in tried.scores}),
        )
        for _ in range(bool(tried.scores))
    ]
    note = (
        "Every model and baseline is fitted to each simulated person, as on the Compare page. A "
        "model comes first if it has the highest mean score on held-out answers. The chances allow "
        "for the error of the simulation itself, so they rise slowly past its own size."
    )
    return Panel(name="recovery", title="Recovery", note=note, figures=[by_size, *confusion])
