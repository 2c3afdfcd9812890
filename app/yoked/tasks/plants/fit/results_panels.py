"""Where a sample's fitted twins lie, and how well they foretold the retest."""

from collections.abc import Sequence

import numpy as np

from yoked.stats.forecasts import area_under_curve, brier_score, proportion
from yoked.stats.t_tests import paired_t
from yoked.tasks.charts import GREY, MEANS_KEY, Guide, Sample, means_chart, themed
from yoked.tasks.charts.theme import part, quantity, short, tooltip
from yoked.tasks.panels import Figure, Panel, Table
from yoked.tasks.plants.fit import caveats, grid
from yoked.tasks.plants.results.cohorts import Cohort, condition_means_chart, mean_text, twin_cohort
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.plants.twin_specs import FITTED
from yoked.tasks.records import Json, Learner, Scalar

_BASELINE = "Baseline"
_CALIBRATION_BINS = 4
_FORECAST_AXIS = "Forecast probability of lumping"


def fit_panels(settings: PlantSettings, learners: Sequence[Learner]) -> list[Panel]:
    twins = twin_cohort(settings, learners, FITTED.key)
    if not twins.size:
        waiting = (
            "These results and the forecasts appear once everyone analysed has a fitted twin. "
            "The worker fits them; yoked analyse does so with --fit."
        )
        return [Panel(name="fitted-twins", title="Fitted twins", waiting_for=waiting)]
    return [_retest_panel(twins), _forecast_panel(settings, learners, twins)]


def _retest_panel(twins: Cohort) -> Panel:
    scores = {
        condition.capitalize(): (
            twins.values("retest_loglik", condition),
            twins.values("retest_loglik_baseline", condition),
        )
        for condition in twins.by_condition
    }
    places = Figure(
        name="fitted-places",
        title="Place from rich to lazy",
        caption="Each dot is one person's posterior mean, which leans towards the middle. Places "
        "compare within a condition, not across conditions.",
        spec=condition_means_chart([twins], "laziness", y_title=grid.AXIS_TITLE, y_domain=(0, 1)),
    )
    colours = {twins.label: twins.colour, _BASELINE: GREY}
    likelihoods = Figure(
        name="fitted-likelihood",
        title="Predicting the retest's winter answers",
        caption="Higher is better, and guessing scores 0. The baseline expects answers around the "
        "true location, with some guesses.",
        spec=means_chart(
            [
                Sample(values=values, group=condition, series=series)
                for condition, pair in scores.items()
                for series, values in zip(colours, pair, strict=True)
            ],
            y_title="Log-likelihood (nats a trial)",
            colours=colours,
            y_guides=[Guide(0)],
        ),
    )
    table = Table(
        name="retest-likelihood",
        title="Retest log-likelihood, nats a trial: mean ± half its 95% interval",
        header=["Condition", twins.label, _BASELINE, "Difference"],
        rows=[
            [condition, *map(mean_text, (own, baseline, np.subtract(own, baseline).tolist()))]
            for condition, (own, baseline) in scores.items()
        ],
    )
    return Panel(
        name="fitted-twins",
        title="Fitted twins",
        note="Each person's twin is the network that best explains their answers in A and B. It "
        f"then predicts a retest whose answers it has never seen. {MEANS_KEY}",
        figures=[places, likelihoods],
        tables=[table],
        comparisons=[
            test
            for condition, pair in scores.items()
            for test in twins.compare(
                f"retest_loglik_vs_baseline_{condition.lower()}",
                f"retest log-likelihood in {condition}, twin − baseline",
                paired_t(*pair),
            )
        ],
    )


def _forecast_panel(settings: PlantSettings, learners: Sequence[Learner], twins: Cohort) -> Panel:
    name, title = "forecasts", "Forecasts of who will lump"
    if not settings.has_profiles:
        return Panel(name=name, title=title, note=caveats.WORDS["no_profile"])
    lumpers, splitters = (_forecasts(learners, profile) for profile in ("lumper", "splitter"))
    if not lumpers and not splitters:
        waiting = "This needs someone in Near who has finished, is included and learned rule B."
        return Panel(name=name, title=title, waiting_for=waiting)
    note = "Each forecast rests on tasks A and B alone, and is judged by the retest."
    by_outcome = Figure(
        name="forecasts-by-outcome",
        title="Forecasts, by outcome",
        caption=MEANS_KEY,
        spec=means_chart(
            [
                Sample(values=lumpers, group="Lumpers", series=twins.label),
                Sample(values=splitters, group="Splitters", series=twins.label),
            ],
            y_title=_FORECAST_AXIS,
            y_domain=(0, 1),
            colours={twins.label: twins.colour},
            width=190,
        ),
    )
    calibration = Figure(
        name="forecasts-calibration",
        title="Calibration",
        caption="People are grouped by forecast, in steps of 0.25. Calibrated forecasts lie on the "
        "diagonal. Lines are 95% intervals.",
        spec=_calibration_chart(lumpers, splitters, twins.colour),
    )
    return Panel(
        name=name,
        title=title,
        note=f"{note} {caveats.WORDS['untested_design']}"
        if caveats.is_untested(settings)
        else note,
        figures=[by_outcome, calibration],
        tables=[_score_table(lumpers, splitters)],
        waiting_for="" if lumpers and splitters else "The AUC needs a lumper and a splitter.",
    )


def _forecasts(learners: Sequence[Learner], profile: str) -> list[float]:
    return [
        forecast
        for learner in learners
        if learner.summary.measures.get("profile") == profile
        and (fit := learner.twins.get(FITTED.key))
        and isinstance(forecast := fit.measures.get("forecast"), float)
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
