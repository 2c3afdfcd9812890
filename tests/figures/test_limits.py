import re

import numpy as np
import pytest
from pydantic import Field
from statsmodels.stats.proportion import proportion_confint

from tests.support.figures import session_figures, small_analysis, small_dataset
from tests.support.samples import simulated_dataset
from yoked import api
from yoked.tasks import Schema
from yoked.tasks.charts.plots import within
from yoked.tasks.columns import column_limits, optional
from yoked.tasks.limits import NOT_NEGATIVE, SHARE, UNLIMITED
from yoked.tasks.session_curves import PARTICIPANT, running_intervals

# By what their axes say, so that the test does not rest on the limits that it checks.
LIMITS = {
    r"^Change in": (-1, 1),
    r"ccuracy$|^Share|^Probability": (0, 1),
    r"^Angle": (0, 90),
    r"ρ$": (-1, 1),
    r"\(ms\)$|loss$": (0, np.inf),
}


@pytest.mark.parametrize("task", ["plants", "seeds"])
def test_no_axis_or_interval_passes_what_its_measure_can_be(task):
    checked = 0
    for figure in [*small_analysis(task).figures.values(), *session_figures(task).values()]:
        axes = [node["encoding"].get("y", {}) for node in within(figure.spec) if "encoding" in node]
        y = next((each for each in axes if each.get("title")), {"title": ""})
        for words, (least, most) in LIMITS.items():
            if re.search(words, y["title"]):
                rows = figure.spec["datasets"]["rows"]
                drawn = [row[end] for row in rows for end in ("low", "high") if end in row]
                drawn += y.get("scale", {}).get("domain", [])
                assert all(least <= each <= most for each in drawn), figure
                checked += 1
                break
    assert checked > 10


@pytest.mark.parametrize("task", ["plants", "seeds"])
def test_an_axis_cuts_an_interval_only_where_its_measure_ends(task):
    for figure in small_analysis(task).figures.values():
        axes = [node["encoding"].get("y", {}) for node in within(figure.spec) if "encoding" in node]
        y = next((each for each in axes if each.get("field") == "low"), {})
        floor = y.get("scale", {}).get("domain", [-np.inf])[0]
        for words, (least, _) in LIMITS.items():
            if re.search(words, y.get("title", "")) and floor > least:
                lows = [row["low"] for row in figure.spec["datasets"]["rows"] if "low" in row]
                assert not any(low <= floor for low in lows), figure


def test_a_task_states_limits_with_its_columns():
    class Measures(Schema):
        share: float | None = optional("A share.", limits=SHARE)
        time: float | None = Field(default=None, ge=0)
        gain: float | None = optional("Any number.")

    assert column_limits(Measures) == {"share": SHARE, "time": NOT_NEGATIVE, "gain": UNLIMITED}
    assert Measures(share=1 + 1e-12).share > 1


def test_a_group_of_one_leaves_its_rate_open():
    figures = api.analyse(simulated_dataset(1), exclusions=False).figures
    for name, ends in (("learning-winter", (0, 1)), ("transfer", (-1, 1))):
        rows = figures[name].spec["datasets"]["rows"]
        own = [row for row in rows if row["part"] == "mean" and row["series"] == "People"]
        assert {(row["low"], row["high"]) for row in own} == {ends}


def test_a_running_rate_has_wilsons_interval():
    scores = np.array([1.0, 1, 0, 1, 0, 1, 1, 1])
    expected = [proportion_confint(right, n, method="wilson") for right, n in ((2, 2), (4, 5))]
    assert np.allclose(running_intervals(scores, 5, [1, 7]), expected)


@pytest.mark.parametrize(("task", "name"), [("plants", "learning-curves"), ("seeds", "learning")])
def test_one_persons_curve_has_a_band(task, name):
    figure = session_figures(task)[name]
    own = [row for row in figure.spec["datasets"]["rows"] if row.get("series") == PARTICIPANT]
    assert len(own) > len(small_dataset(task).sessions[1].trials) / 4
    for row in own:
        assert row["low"] - 1e-3 <= row.get("mean", row["y"]) <= row["high"] + 1e-3
        assert row["low"] < row["high"]
    assert "95% interval" in figure.caption
