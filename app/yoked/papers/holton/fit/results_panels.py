"""Where a sample's fitted twins lie, and how well they foretold the retest."""

import numpy as np

from yoked.papers.holton.fit import caveats, grid
from yoked.papers.holton.fit.columns import FITTED
from yoked.printing import capitalised
from yoked.stats.forecasts import area_under_curve, brier_score, proportion
from yoked.stats.t_tests import paired_t
from yoked.tasks import Cohorts, Figure, Json, Panel, Table
from yoked.tasks.charts import GREY, Guide, Sample, themed
from yoked.tasks.charts.theme import part, quantity, short, tooltip
from yoked.tasks.cohorts import Cohort, by_condition, mean_text
from yoked.tasks.records import Scalar

_BASELINE = "Baseline"
_CALIBRATION_BINS = 4
_FORECAST_AXIS = "Forecast probability of lumping"


def fit_panels(sample: Cohorts) -> list[Panel]:
    if not (twins := sample.by_key.get(FITTED.key)):
        waiting = (
            "These results and the forecasts appear once everyone analysed has a fitted twin. "
            "The worker fits them; yoked analyse does so with --fit."
        )
        return [Panel(name="fitted-twins", title="Fitted twins", waiting_for=waiting)]
    return [_retest_panel(sample, twins), _forecast_panel(sample, twins)]


def _retest_panel(sample: Cohorts, twins: Cohort) -> Panel:
    colours, samples, rows, tests = {twins.label: twins.colour, _BASELINE: GREY}, [], [], []
    for condition in twins.conditions:
        own, baseline = (twins.values(f"retest_loglik{s}", condition) for s in ("", "_baseline"))
        group = capitalised(condition)
        for series, values in zip(colours, (own, baseline), strict=True):
            samples.append(Sample(values=values, group=group, series=series))
        rows.append([group, *map(mean_text, (own, baseline, own - baseline))])
        name, title = (
            "retest_loglik_vs_baseline",
            f"retest log-likelihood in {group}, twin − baseline",
        )
        tests += twins.report(f"{name}_{condition}", title, paired_t(own, baseline))
    places = sample.figure(
        "fitted-places",
        "Place from rich to lazy",
        by_condition([twins], "laziness"),
        "Each dot is one person's posterior mean, which leans towards the middle. Places compare "
        "within a condition, not across conditions.",
        y_title=grid.AXIS_TITLE,
        y_domain=(0, 1),
    )
    likelihoods = sample.figure(
        "fitted-likelihood",
        "Predicting the retest's winter answers",
        samples,
        "Higher is better, and guessing scores 0. The baseline expects answers around the true "
        "location, with some guesses.",
        y_title="Log-likelihood (nats a trial)",
        colours=colours,
        y_guides=[Guide(0)],
    )
    table = Table(
        name="retest-likelihood",
        title="Retest log-likelihood, nats a trial: mean ± half its 95% interval",
        header=["Condition", *colours, "Difference"],
        rows=rows,
    )
    return Panel(
        name="fitted-twins",
        title="Fitted twins",
        note="Each person's twin is the network that best explains their answers in A and B. It "
        "then predicts a retest whose answers it has never seen.",
        figures=[places, likelihoods],
        tables=[table],
        comparisons=tests,
    )


def _forecast_panel(sample: Cohorts, twins: Cohort) -> Panel:
    name, title = "forecasts", "Forecasts of who will lump"
    if "profile" in sample.task.absent_measures() or "near" not in twins.conditions:
        return Panel(name=name, title=title, note=caveats.WORDS["no_profile"])
    lumpers, splitters = (_forecasts(sample, profile) for profile in ("lumper", "splitter"))
    if not lumpers and not splitters:
        waiting = "This needs someone in Near who has finished, is included and learned rule B."
        return Panel(name=name, title=title, waiting_for=waiting)
    note = "Each forecast rests on tasks A and B alone, and is judged by the retest."
    outcomes = {"Lumpers": lumpers, "Splitters": splitters}
    samples = [Sample(values=own, group=who, series=twins.label) for who, own in outcomes.items()]
    chart: Json = {"y_title": _FORECAST_AXIS, "y_domain": (0, 1), "width": 190}
    by_outcome = sample.figure("forecasts-by-outcome", "Forecasts, by outcome", samples, **chart)
    calibration = Figure(
        name="forecasts-calibration",
        title="Calibration",
        caption="People are grouped by forecast, in steps of 0.25. Calibrated forecasts lie on the "
        "diagonal. Lines are 95% intervals.",
        spec=_calibration_chart(lumpers, splitters, twins.colour),
    )
    untested = caveats.is_untested(sample.settings)
    return Panel(
        name=name,
        title=title,
        note=f"{note} {caveats.WORDS['untested_design']}" if untested else note,
        figures=[by_outcome, calibration],
        tables=[_score_table(lumpers, splitters)],
        waiting_for="" if lumpers and splitters else "The AUC needs a lumper and a splitter.",
    )


def _forecasts(sample: Cohorts, profile: str) -> list[float]:
    return [
        forecast
        for person in sample.persons
        if person.summary.measures.get("profile") == profile
        and (fit := person.twins.get(FITTED.key))
        and isinstance(forecast := fit.summary.measures.get("forecast"), float)
    ]


def _score_table(lumpers: list[float], splitters: list[float]) -> Table:
    forecasts = np.array(lumpers + splitters)
    lumped = np.arange(len(forecasts)) < len(lumpers)
    rows: list[list[Scalar]] = [["Lumpers / splitters", f"{len(lumpers)} / {len(splitters)}", None]]
    if area := area_under_curve(lumpers, splitters):
        interval = f"95% interval {area.low:.2f} to {area.high:.2f}"
        rows.append(["AUC", f"{area.value:.2f} ({interval})", "0.50"])
    rows += [
        ["Called rightly", f"{((forecasts > 0.5) == lumped).mean():.0%}", "50%"],
        ["Brier score (lower is better)", f"{brier_score(forecasts, lumped):.2f}", "0.25"],
    ]
    return Table(
        name="forecast-scores",
        title="How good the forecasts have been",
        header=["Score", "Forecasts", "Even odds for all"],
        rows=rows,
    )


def _calibration_chart(lumpers: list[float], splitters: list[float], colour: str) -> Json:
    forecasts = np.array(lumpers + splitters)
    bins = (forecasts * _CALIBRATION_BINS).astype(int)
    rows: list[Json] = [{"part": "diagonal", "x": end, "y": end} for end in (0, 1)]
    for members in (bins == each for each in np.unique(bins)):
        share = proportion(int(members[: len(lumpers)].sum()), n := int(members.sum()))
        point = {
            "x": forecasts[members].mean(),
            "y": share.value,
            "low": share.low,
            "high": share.high,
        }
        rows.append({"part": "bin", "n": n} | {key: short(value) for key, value in point.items()})
    x = quantity("x", _FORECAST_AXIS, (0, 1), axis={"tickCount": 5})
    y = quantity("y", "Share who lumped", (0, 1))
    layers = [
        part(
            "diagonal",
            {"type": "line", "color": GREY, "strokeDash": [3, 3], "strokeWidth": 0.8},
            {"x": x, "y": y},
        ),
        part(
            "bin",
            {"type": "rule", "color": colour, "strokeWidth": 1.5},
            {"x": x, "y": {**y, "field": "low"}, "y2": {"field": "high"}},
        ),
        part(
            "bin",
            {"type": "circle", "color": colour, "size": 55, "opacity": 1},
            {"x": x, "y": y, "tooltip": tooltip(x="Mean forecast", y="Share who lumped", n="n")},
        ),
    ]
    return themed({"width": 190, "height": 190, "layer": layers}, rows)
