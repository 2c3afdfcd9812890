"""Someone whom an experiment stops early is paid. The study says whether they are excluded."""

import pytest

from tests.hosted.timelines import stored, timeline
from tests.support.dashboard import latest, save
from tests.support.datasets import export, load
from tests.support.experiments import make_hosted
from tests.support.hosted import Guest, Visitor
from tests.support.studies import catch_up, make_study, query
from yoked import api
from yoked.errors import FieldError
from yoked.jobs.upkeep import search_for_overlooked
from yoked.recruitment.hosting import hosting_checks
from yoked.sessions.balance import count_places
from yoked.studies.store import edit_study

EARLY = {"trial_type": "ended-early", "end_message": "Sorry"}
SAYS_SO = "window.yoked?.record({ trial_type: 'ended-early' })"


def exclusions(engine, seen=None):
    search_for_overlooked(engine, seen)
    catch_up(engine)
    reasons = query(engine, "SELECT exclusion_reason FROM assessments ORDER BY session_id")
    return [row[0] for row in reasons]


def edited(engine, **changes):
    study = latest(engine)
    with engine.begin() as connection:
        spec = study.version.spec.model_copy(update=changes)
        return edit_study(connection, study=study, spec=spec)


@pytest.mark.parametrize("factors", [{}, {"pace": {"slow": {"minutes": 20}, "quick": {}}}])
def test_the_rule_changes_for_everyone_within_one_design(engine, client, signed_in, factors):
    study, researcher, seen = make_hosted(engine, factors=factors), signed_in(), {}
    Guest(client, study).go_through([{"response": "f"}, EARLY, {"trial_type": "late-changes"}])
    Guest(client, study).go_through([{"response": "ended-early"}])
    assert exclusions(engine, seen) == [None, None]
    assert "cut its timeline short in 1 of" in researcher.get("/admin/studies/study").text
    for rule, reason, usable in (("exclude", "ended_early", 1), ("include", None, 2)):
        save(researcher, {"early_ends": rule})
        assert exclusions(engine, seen) == [reason, None]
        version = latest(engine).version
        with engine.connect() as connection:
            places = count_places(connection, version=version).places.values()
        assert (version.design, sum(each.usable for each in places)) == (
            study.version.design,
            usable,
        )


def test_exports_and_imports_follow_the_latest_rule(engine, client, tmp_path):
    study = make_hosted(engine, consent="A NUL: \0, and its name: \\u0000.")
    Guest(client, study).go_through([{"response": "f"}, EARLY])
    edited(engine, early_ends="exclude", settings=study.version.spec.settings | {"minutes": 3})
    assert exclusions(engine) == ["ended_early"]
    folder = export(engine, tmp_path / "out")
    (design,) = api.load(folder).designs()
    assert "cut short was excluded" in design.task.methods()
    assert [each.verdict.included for each in api.analyse(design).sessions] == [False]
    load(engine, "again", folder)
    assert exclusions(engine) == ["ended_early"] * 2


@pytest.mark.parametrize(
    ("major", "ending", "rule", "blocks"),
    [
        (8, "jsPsych.abortExperiment()", "undecided", True),
        (7, "jsPsych.endExperiment()", "undecided", True),
        (8, SAYS_SO, "undecided", True),
        (8, "jsPsych.abortExperiment()", "include", False),
        (8, "0", "undecided", False),
        (7, "0", "undecided", False),
    ],
)
def test_an_experiment_that_can_end_early_needs_a_rule(engine, major, ending, rule, blocks):
    files = timeline(f"say('One', {{on_finish: () => {ending}}})", major=major)
    spec = make_hosted(engine, files, early_ends=rule).version.spec
    with engine.connect() as connection:
        found = [c.name for c in hosting_checks(connection, spec) if c.level == "blocks"]
    assert found == ["early_ends"] * blocks


def test_no_other_task_has_the_rule(engine):
    with pytest.raises(FieldError, match="Only an uploaded experiment"):
        make_study(engine, early_ends="exclude")


@pytest.mark.slow
def test_a_screen_out_that_only_skips_trials_can_say_so(engine, server, new_browser):
    rest = "{timeline: [say('Two')], conditional_function: () => false}, say('Bye')"
    files = timeline(f"say('One', {{on_finish: () => {SAYS_SO}}}), {rest}")
    visitor = Visitor(new_browser(), server, make_hosted(engine, files, early_ends="exclude"))
    assert visitor.enter().answer("One", "a").answer("Bye", "b").sees("exit_finished").code
    assert [row["response"] for row in stored(engine) if "response" in row] == ["a", "b"]
    assert exclusions(engine) == ["ended_early"]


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
    study = make_hosted(engine, files, early_ends="exclude")
    visitor = Visitor(new_browser(), server, study).enter().answer("One", "a")
    assert visitor.sees("exit_finished").code == "DONE"
    assert (stored(engine)[0]["response"], stored(engine)[1:]) == ("a", added)
    assert exclusions(engine) == ["ended_early" if added else None]
