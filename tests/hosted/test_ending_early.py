"""Someone whom an experiment screens out is paid, and stays out of the results."""

import pytest

from tests.hosted.timelines import stored, timeline
from tests.support.experiments import make_hosted
from tests.support.hosted import Guest, Visitor
from tests.support.studies import catch_up, query

EARLY = {"trial_type": "ended-early", "end_message": "Sorry"}


def exclusions(engine):
    catch_up(engine)
    return [row[0] for row in query(engine, "SELECT exclusion_reason FROM assessments ORDER BY 1")]


@pytest.mark.parametrize(("excluding", "reason"), [(True, "ended_early"), (False, None)])
def test_an_early_end_excludes_unless_it_is_the_usual_one(engine, client, excluding, reason):
    study = make_hosted(engine, settings={} if excluding else {"exclude_early_ends": False})
    Guest(client, study).go_through([{"response": "f"}, EARLY, {"trial_type": "late-changes"}])
    Guest(client, study).go_through([{"response": "ended-early"}])
    assert exclusions(engine) == [reason, None]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("major", "call", "rest", "added"),
    [
        (8, "abortExperiment", "say('Two')", [EARLY]),
        (7, "endExperiment", "say('Two')", [EARLY]),
        (8, "abortExperiment", "", []),
    ],
    ids=["jsPsych 8", "jsPsych 7", "in the last trial"],
)
def test_a_timeline_that_is_cut_short(engine, server, new_browser, major, call, rest, added):
    files = timeline(
        f"say('One', {{on_finish: () => jsPsych.{call}('Sorry')}}), {rest}", major=major
    )
    visitor = Visitor(new_browser(), server, make_hosted(engine, files)).enter().answer("One", "a")
    assert visitor.sees("exit_finished").code == "DONE"
    assert (stored(engine)[0]["response"], stored(engine)[1:]) == ("a", added)
    assert exclusions(engine) == ["ended_early" if added else None]
