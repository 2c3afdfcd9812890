import pytest

from tests.support.network_learners import network_learner
from tests.support.samples import with_twins
from yoked.analysis.panels import session_panels
from yoked.papers.holton.fit import results_panels
from yoked.papers.holton.fit.columns import FITTED
from yoked.papers.holton.task import HoltonTask
from yoked.reports.figures import render_figure
from yoked.tasks import Cohorts
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.records import Person, Summary, TwinRecord

TASK = HoltonTask(PlantSettings())
A_ENDS, B_ENDS, RETEST_ENDS, _ = TASK.phase_ends()


def session_panel(condition, trials):
    person = network_learner(TASK, condition, 4, init_scale=0.003, learning_rate=0.15)
    session, twins = person.first(trials), TASK.twins({})
    panels = session_panels(TASK, session, with_twins(TASK, session, twins), twins)
    return next(panel for panel in panels if panel.name == "fitted-twin")


def learner(profile, forecast, loglik=1.0):
    fit = {"forecast": forecast, "laziness": 0.5, "retest_loglik_baseline": 0.5}
    return Person(
        participant="simulated",
        condition="near",
        summary=Summary({"profile": profile}),
        twins={
            FITTED.key: TwinRecord(
                trials_seen=RETEST_ENDS, summary=Summary(fit | {"retest_loglik": loglik})
            )
        },
    )


def fit_panels(settings, people):
    task = HoltonTask(settings)
    return results_panels.fit_panels(Cohorts(task, task.twins({}), people))


def cells(table):
    return {row[0]: row[1] for row in table.rows}


@pytest.mark.parametrize("trials", [0, A_ENDS, B_ENDS - 1])
def test_the_session_page_waits_for_the_end_of_b(trials):
    panel = session_panel("near", trials)
    assert "task B" in panel.waiting_for
    assert not panel.tables


def test_the_session_page_shows_the_forecast_and_then_the_outcome():
    during, after = (
        cells(session_panel("near", trials).tables[0]) for trials in (B_ENDS + 7, RETEST_ENDS)
    )
    forecast = "Forecast when task B ended"
    assert during[forecast] == after[forecast]
    assert during[forecast].endswith("% likely to be a lumper")
    assert (during["Outcome"], after["Outcome"]) == ("When the retest has ended", "Lumper")


def test_in_far_the_session_page_places_the_person_and_says_why_there_is_no_forecast():
    panel = session_panel("far", RETEST_ENDS)
    assert "no forecast" in panel.note
    assert "Outcome" not in cells(panel.tables[0])
    assert b"Rich (0) to lazy (1)" in render_figure(panel.figures[0].spec, "svg")


def test_the_results_page_scores_the_forecasts_of_those_who_were_classed():
    sample = [
        learner("lumper", 0.9, 1.2),
        learner("lumper", 0.3, 0.8),
        learner("splitter", 0.4),
        learner("splitter", 0.1),
        learner(None, 0.99),
    ]
    retest, forecasts = fit_panels(TASK.settings, sample)
    scores = cells(forecasts.tables[0])
    assert scores["Lumpers / splitters"] == "2 / 2"
    assert scores["AUC"].startswith("0.75 (95% interval")
    assert (scores["Called rightly"], scores["Brier score (lower is better)"]) == ("75%", "0.17")
    bins = [row for row in forecasts.figures[1].spec["datasets"]["rows"] if row["part"] == "bin"]
    assert [(row["x"], row["y"], row["n"]) for row in bins] == [
        (0.1, 0, 1),
        (0.35, 0.5, 2),
        (0.9, 1, 1),
    ]
    [comparison] = retest.comparisons
    assert (comparison.inference.n, comparison.inference.difference) == (5, pytest.approx(0.5))
    for figure in (*retest.figures, *forecasts.figures):
        assert render_figure(figure.spec, "svg").startswith(b"<svg")


def test_the_results_page_says_what_is_missing():
    assert "--fit" in fit_panels(TASK.settings, [])[0].waiting_for
    assert "learned rule B" in fit_panels(TASK.settings, [learner(None, 0.5)])[1].waiting_for
    assert "a splitter" in fit_panels(TASK.settings, [learner("lumper", 0.5)])[1].waiting_for
    for settings, words in [({"near_shift_deg": 0}, "no forecast"), ({"blocks_a": 5}, "differs")]:
        assert words in fit_panels(PlantSettings(**settings), [learner("lumper", 0.5)])[1].note
