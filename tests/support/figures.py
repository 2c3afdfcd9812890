"""Figures of every shape, and measures of them as they are drawn."""

from dataclasses import replace
from functools import cache
from xml.etree import ElementTree

from tests.support.samples import simulated_dataset, with_twins
from yoked import api
from yoked.analysis.panels import session_panels
from yoked.reports.models.charts import bars_chart, confusion_chart, scatter_chart
from yoked.reports.models.standings import Lead
from yoked.tasks import Figure
from yoked.tasks.charts import Curve, Guide, Sample, curve_chart, means_chart
from yoked.tasks.panels import figures_of

POINTS_PER_MM = 72 / 25.4
MARKUP = '<img src=x onerror="alert(1)"> & $5 or $6'
LONG = "A name that somebody has made far longer than any designer of a chart expected"

_QUICK = {
    "plants": {"settings": {"blocks_b": 3}, "twins": {n: {"passes": 3} for n in ("rich", "lazy")}},
    "seeds": {"settings": {"training_repetitions": 2, "navigation_trials": 4}},
}


@cache
def small_dataset(task):
    """So few people that intervals are wide."""
    return simulated_dataset(6, task=task, kind="simulated", title=MARKUP, **_QUICK[task])


@cache
def small_analysis(task):
    return api.analyse(small_dataset(task), exclusions=False)


@cache
def session_figures(task):
    dataset = small_dataset(task)
    twins, data = [each for each in dataset.twins if not each.fitted], dataset.sessions[1].data
    person = with_twins(dataset.task, data, twins)
    return figures_of(session_panels(dataset.task, data, person, twins))


def awkward_figures():
    """With long words everywhere, and with specs that a lab might write without our builders."""
    names = [LONG, "one_word_that_is_far_too_long_to_fit_on_any_line_of_a_narrow_chart", MARKUP]
    models = [f"model_number_{at}" for at in range(8)]
    rows = [{"a": a, "b": a * a, "c": a % 3, "who": f"Group {a % 4}"} for a in range(12)]
    x, y = ({"field": name, "type": "quantitative"} for name in "ab")
    plain = {"mark": "point", "encoding": {"x": x, "y": y, "color": {"field": "who"}}}
    own = {"data": {"values": rows}, "config": {"axis": {"labelFontSize": 6}}}
    specs = {
        "curves": curve_chart(
            [Curve(x=[0, 9], values=[[0, 1]], series=name, facet=name) for name in names],
            x_title=LONG,
            y_title=LONG,
            x_domain=(0, 9),
            x_guides=[Guide(0, "Training"), Guide(1, "First test"), Guide(8.5, "Second test")],
        ),
        "means": means_chart(
            [Sample(values=[1, 2, 4], group=f"Condition {at}") for at in range(8)], y_title="Score"
        ),
        "bars": bars_chart(dict.fromkeys([*names, "short"], Lead(1, 0.5, 9)), title=LONG),
        "confusion": confusion_chart({true: dict.fromkeys(models, 0.125) for true in models}),
        "scatter": scatter_chart(dict.fromkeys(models[:5], ((0.001, 0.002), (0.02, 0.03)))),
        "own-plain": own | plain | {"width": 700, "title": LONG},
        "own-columns": own | plain | {"encoding": plain["encoding"] | {"column": {"field": "who"}}},
        "own-beside": own | {"hconcat": [plain, plain, plain]},
        "own-repeat": own
        | {
            "repeat": ["a", "b", "c"],
            "spec": {
                "mark": "line",
                "encoding": {"x": x, "y": y | {"field": {"repeat": "repeat"}}},
            },
        },
    }
    blank = Figure(name="", title=LONG, spec={})
    return {name: replace(blank, name=name, spec=spec) for name, spec in specs.items()}


def svg_measures(content):
    """Its width in millimetres, and its smallest type in points."""
    root = ElementTree.fromstring(content)
    width_mm, units = float(root.get("width").removesuffix("mm")), root.get("viewBox").split()[2]
    texts = root.iterfind(".//{*}text")
    smallest = min(float(each.get("font-size").removesuffix("px")) for each in texts)
    return width_mm, smallest * width_mm * POINTS_PER_MM / float(units)


def assert_figures_fit(page):
    """Opens every fold, and waits until each figure lies within the window with legible type."""
    page.evaluate("document.querySelectorAll('details').forEach((fold) => (fold.open = true))")
    page.wait_for_selector("[data-figure] svg", state="attached")
    page.wait_for_function(f"() => !({_FAULTS})().length", timeout=40_000, polling=250)


_FAULTS = """() => [...document.querySelectorAll("[data-figure]")].filter((frame) => {
  const shown = [...frame.querySelectorAll("svg")].filter((svg) => svg.checkVisibility());
  if (shown.length !== 1) return true;
  const page = document.documentElement, box = shown[0].getBoundingClientRect();
  const sizes = [...shown[0].querySelectorAll("text")].map((text) => {
    const { a, b } = text.getScreenCTM();
    return parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b);
  });
  return Math.min(...sizes) < 9.99 || box.right > page.clientWidth
    || frame.scrollWidth > frame.clientWidth || page.scrollWidth > page.clientWidth;
})"""
