import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from tests.support.holton import holton_dataset
from tests.support.plant_players import TASK
from tests.support.samples import simulated_dataset, with_twins
from yoked.analysis.methods import twins_in_words
from yoked.analysis.panels import session_panels, study_panels
from yoked.papers.holton.task import HoltonTask
from yoked.reports.analysis import analyse
from yoked.reports.results import Results
from yoked.tasks.plants.settings import PlantSettings

ONE_PASS = {name: {"passes": 1} for name in ("rich", "lazy")}
WILD = {name: {"learning_rate": 1} for name in ("rich", "lazy")} | {
    "live": {"learning_rate": 1, "init_scale": 10}
}


@cache
def sample():
    return analyse(simulated_dataset(30))


def panels_of(people):
    return study_panels(sample().task, sample().twins, people)


def figures(panels):
    return {figure.name: figure.spec for panel in panels for figure in panel.figures}


def rows(spec, **wanted):
    return [row for row in spec["datasets"]["rows"] if wanted.items() <= row.items()]


def test_the_first_sample_gives_the_papers_statistics():
    analysis = analyse(holton_dataset())
    tests = analysis.tables["tests"].filter(learner="human")
    found = {
        name: (df, round(value, 2))
        for name, df, value in tests.select("name", "df", "statistic").iter_rows()
    }
    assert found == {
        "transfer_anova": (148, 18.69),
        "transfer_same_vs_far": (99, 6.12),
        "transfer_near_vs_far": (98, 3.85),
        "transfer_same_vs_near": (99, 1.99),
        "interference_near_vs_far": (86, 2.45),
        "transfer_lumpers_vs_splitters": (39, 2.73),
        "generalisation_lumpers_vs_splitters": (39, 1.87),
        "summer_accuracy_lumpers_vs_splitters": (39, -1.95),
        "onset_recall_lumpers_vs_splitters": (39, -1.93),
    }
    for name, alternative in tests.select("name", "alternative").iter_rows():
        between_conditions = name.endswith(("_far", "_near"))
        assert alternative == ("greater" if between_conditions else "two-sided")
    counts = {row[0]: row[1:] for row in analysis.panels[0].tables[0].rows}
    assert counts["Analysed"] == [151, 51, 50, 50]
    assert (counts["Excluded: at chance"][0], counts["Excluded: took notes"][0]) == (49, 2)


def test_a_figure_shows_the_mean_of_the_table():
    people = sample().tables["participants"].filter("included", condition="far")
    *_, far = rows(figures(sample().panels)["transfer"], part="mean", facet="People")
    assert (far["y"], far["n"]) == pytest.approx((people["transfer"].mean(), len(people)), rel=1e-3)


def test_histograms_account_for_every_trial():
    bars = rows(figures(sample().panels)["transfer-errors"], part="bar", facet="Far")
    assert sum(bar["y"] for bar in bars) == pytest.approx(1, abs=1e-3)


def test_every_twin_in_a_figure_is_named_with_whose_it_is():
    for spec in figures(sample().panels).values():
        labels = {row.get(field) or "" for row in rows(spec) for field in ("series", "facet")}
        for label in labels:
            assert "twin" not in label or label.endswith(("(Yoked's)", "(Holton et al.)"))


def test_figures_stay_small_for_three_thousand_people():
    specs = figures(panels_of(sample().people * 100))
    assert max(len(rows(spec)) for spec in specs.values()) < 1_600


def test_with_nobody_every_panel_says_what_it_waits_for():
    panels = panels_of([])
    assert panels
    assert all(panel.waiting_for and not panel.figures for panel in panels)


@pytest.mark.parametrize("chosen", [slice(0, 1), slice(1, 2), slice(0, 4), slice(2, None, 3)])
def test_a_tiny_or_lopsided_sample_is_drawn_and_names_what_is_short(chosen):
    panels = {panel.name: panel for panel in panels_of(sample().people[chosen])}
    assert panels["transfer"].figures
    assert "Still short" in panels["transfer"].waiting_for
    json.dumps(figures(panels.values()), allow_nan=False)


@pytest.mark.parametrize(
    ("settings", "twins"),
    [
        ({"conditions": ["same"], "onset_repeats": 0, "held_out_plants": 0}, {}),
        ({"conditions": ["far", "near"], "near_shift_deg": 0}, ONE_PASS),
        ({"plants_per_task": 3, "blocks_a": 1, "blocks_b": 1, "blocks_retest": 1}, {}),
        ({}, WILD),
    ],
)
def test_unusual_designs_have_results_and_session_charts(settings, twins):
    dataset = simulated_dataset(6, settings=settings, twins=twins)
    analysis = analyse(dataset, exclusions=False)
    session = dataset.sessions[0].data
    person = with_twins(dataset.task, session, analysis.twins)
    panels = [*analysis.panels, *session_panels(dataset.task, session, person, dataset.twins)]
    assert ("differs from the published one" in panels[1].note) == bool(settings)
    assert any(test.published for panel in panels for test in panel.comparisons) != bool(settings)
    of_twins = [test for panel in panels for test in panel.comparisons if test.learner != "human"]
    changed = [twin for twin in analysis.twins if twin.name in twins]
    assert all("changed its settings" in twin.description for twin in changed)
    assert not any(test.published for test in of_twins if test.learner.split("/")[0] in twins)
    assert {"transfer", "learning-curves"} <= set(figures(panels))
    json.dumps(figures(panels), allow_nan=False)


def test_with_one_block_of_b_nobody_is_said_to_have_failed_it():
    dataset = simulated_dataset(9, settings={"blocks_b": 1}, twins=ONE_PASS)
    analysis = analyse(dataset, exclusions=False)
    panels = {panel.name: panel for panel in analysis.panels}
    counts = [row[:3] for row in panels["interference"].tables[1].rows]
    assert counts == [["Near", 0, 3], ["Far", 0, 3]]
    tests = analysis.tables["tests"].filter(learner="human", name="interference_near_vs_far")
    assert tests["n"].to_list() == [6]
    assert "profiles" not in panels
    assert dict(panels["design"].tables[0].rows)["profile"] == "B is taught for one block only."


def test_a_condition_with_one_rule_is_not_waited_for_in_interference():
    dataset = simulated_dataset(6, settings={"near_shift_deg": 0}, twins=ONE_PASS)
    panels = {panel.name: panel for panel in analyse(dataset, exclusions=False).panels}
    assert [row[0] for row in panels["interference"].tables[1].rows] == ["Far"]
    assert not panels["interference"].waiting_for


def test_a_sessions_charts_keep_their_shape_as_trials_arrive():
    dataset = simulated_dataset(2)
    task, session = dataset.task, dataset.sessions[1].data
    shapes = set()
    for done in (0, 1, 2, 119, 120, 121, 122, 241, 360, 384):
        twin_is_behind = with_twins(task, session.first(max(done - 3, 0)))
        specs = figures(session_panels(task, session.first(done), twin_is_behind, dataset.twins))
        json.dumps(specs, allow_nan=False)
        curves = specs["learning-curves"]
        assert len(rows(curves, series="Participant")) == min(done, 360)
        assert len(rows(curves, series="Live twin (Yoked's)")) == min(max(done - 3, 0), 360)
        live = ("learning-curves", "latest-answers", "winter-answers")
        shapes.add(json.dumps([{**specs[name], "datasets": None} for name in live]))
    assert len(shapes) == 1
    drawn = sorted((row["x"], row["y"]) for row in rows(curves, series="Participant"))
    assert np.array(drawn)[:, 1] == pytest.approx(session.trials["accuracy"][:360], abs=1e-3)


def test_the_methods_give_the_studys_own_settings():
    task = HoltonTask(PlantSettings(conditions=("near",), near_shift_deg=45, blocks_b=1))
    methods = task.methods() + twins_in_words(task, task.twins({"rich": {"width": 7}}))
    for phrase in ("by 45° (Near)", "task B for 1 block (12 trials)", "width 7,"):
        assert phrase in methods
    assert "Far" not in methods


def test_a_study_with_one_group_waits_for_no_other():
    dataset = simulated_dataset(3, settings={"conditions": ["far"]}, twins=ONE_PASS)
    alone = analyse(dataset, exclusions=False)
    only_far_is_run = Results(
        task=TASK, twins=alone.twins, people=alone.people, title="", recruited=["far"]
    )
    for results in (alone, replace(only_far_is_run, exclusions=False)):
        assert [
            panel.waiting_for
            for panel in results.panels
            if panel.waiting_for and panel.name != "fitted-twins"
        ] == []
    all_are_run = replace(only_far_is_run, exclusions=False, recruited=None)
    assert "Still short: Same, Near" in all_are_run.panels[2].waiting_for


def test_the_papers_anova_is_not_set_beside_one_on_two_of_its_groups():
    dataset = simulated_dataset(6, settings={"conditions": ["near", "far"]}, twins=ONE_PASS)
    tests = analyse(dataset, exclusions=False).tables["tests"].filter(learner="human")
    published = dict(tests["name", "published"].rows())
    assert published["transfer_anova"] is None
    assert published["transfer_near_vs_far"].startswith("Discovery")


def test_with_more_than_three_shifts_the_measures_are_drawn_against_the_shift():
    conditions = ["same", "far", {"name": "mid", "shift_deg": 90}, "near"]
    dataset = simulated_dataset(8, settings={"conditions": conditions}, twins=ONE_PASS)
    analysis = analyse(dataset, exclusions=False)
    [rows] = figures(analysis.panels)["transfer-by-shift"]["datasets"].values()
    drawn = {row["x"]: row["y"] for row in rows if row.get("series") == "People"}
    means = analysis.tables["participants"]["condition", "transfer"].group_by("condition").mean()
    shifts = {"same": 0, "near": 30, "mid": 90, "far": 180}
    assert drawn == pytest.approx({shifts[name]: mean for name, mean in means.rows()}, abs=1e-3)
    assert "interference-by-shift" in figures(analysis.panels)
