"""An uploaded experiment's trials and points arrive, however it is interrupted or ends."""

import pytest

from tests.hosted.timelines import THREE, stored, timeline
from tests.support.browser_network import Gate
from tests.support.experiments import make_hosted
from tests.support.hosted import Visitor
from tests.support.studies import query

slow = pytest.mark.slow


@slow
def test_the_code_waits_for_trials_that_were_made_offline(engine, server, new_browser):
    visitor = Visitor(new_browser(), server, make_hosted(engine, timeline(THREE))).enter()
    visitor.answer("One", "a").wait_for(lambda: stored(engine))
    visitor.go_offline()
    visitor.answer("Two", "b").answer("Three", "c").sees("saving")
    assert (visitor.code, len(stored(engine))) == (None, 1)
    visitor.page.on("dialog", lambda dialog: dialog.accept())
    visitor.page.close()
    visitor.go_online()
    assert (
        Visitor(visitor.browser, server, visitor.study)
        .open()
        .say_same_person()
        .sees("exit_finished")
    )
    assert [row["response"] for row in stored(engine)] == ["a", "b", "c"]


@slow
def test_trials_that_a_restore_lost_are_sent_again(engine, server, new_browser):
    visitor = Visitor(new_browser(), server, make_hosted(engine, timeline(THREE))).enter()
    visitor.answer("One", "a").wait_for(lambda: stored(engine))
    query(engine, "DELETE FROM trials; UPDATE sessions SET trials_stored = 0, trials_reached = 0")
    visitor.answer("Two", "b").answer("Three", "c").sees("exit_finished")
    assert [row["response"] for row in stored(engine)] == ["a", "b", "c"]


@slow
@pytest.mark.parametrize("may_restart", [False, True])
def test_a_reload(engine, server, new_browser, may_restart):
    study = make_hosted(engine, timeline(THREE), settings={"may_restart": may_restart})
    visitor = Visitor(new_browser(), server, study).enter().answer("One", "a")
    visitor.frame.get_by_text("Two").wait_for()
    visitor.page.on("dialog", lambda dialog: dialog.accept())
    visitor.reload().say_same_person()
    if not may_restart:
        assert visitor.sees("no_restart").code is None
        assert len(stored(engine)) == 1
        return
    visitor.reads("it will begin again").start()
    visitor.answer("One", "b").answer("Two", "c").answer("Three", "d").sees("exit_finished")
    runs = query(engine, "SELECT data->>'run' FROM trials ORDER BY trial_index")
    assert [(run, row["response"]) for (run,), row in zip(runs, stored(engine), strict=True)] == [
        ("1", "a"), ("2", "b"), ("2", "c"), ("2", "d")
    ]  # fmt: skip


@slow
def test_a_second_tab_leaves_the_experiment_running(engine, server, new_browser):
    visitor = Visitor(new_browser(), server, make_hosted(engine, timeline(THREE))).enter()
    visitor.answer("One", "a").wait_for(lambda: stored(engine))
    second = Visitor(visitor.browser, server, visitor.study).open().say_same_person()
    assert second.sees("kept_in_other_tab").code is None
    visitor.page.bring_to_front()
    visitor.answer("Two", "b").answer("Three", "c").sees("exit_finished")
    assert [row["response"] for row in stored(engine)] == ["a", "b", "c"]


@slow
def test_a_tab_that_is_replaced_as_it_begins_does_not_keep_the_session(engine, server, new_browser):
    first = Visitor(new_browser(), server, make_hosted(engine, timeline(THREE)))
    first.open().sees("consent").press("consent_agree").sees("ready")
    gate = Gate(first.page, "**/api/session/experiment")
    first.start().wait_for(lambda: gate.held)
    second = Visitor(first.browser, server, first.study).open().say_same_person().sees("ready")
    with first.sees("other_tab").page.expect_request_finished():
        gate.open()

    second.reload().say_same_person().start()
    second.answer("One", "a").answer("Two", "b").answer("Three", "c").sees("exit_finished")
    assert [row["response"] for row in stored(engine)] == ["a", "b", "c"]


@slow
@pytest.mark.parametrize(
    ("trials", "options", "points"),
    [
        (
            """say('One', {data: {won: 1}}), say('Two'), say('Thanks', {choices: 'NO_KEYS',
            on_start() { jsPsych.data.get().values()[0].won = 5 }})""",
            "",
            5,
        ),
        (
            "say('One'), say('Two')",
            "{on_finish() { jsPsych.data.addProperties({won: 7}); setTimeout(() => {}, 1) }}",
            7,
        ),
    ],
    ids=["before a last page", "a total before a timer"],
)
def test_points_that_are_set_after_their_trial_are_paid(
    engine, server, new_browser, trials, options, points
):
    study = make_hosted(engine, timeline(trials, options), settings={"points_column": "won"})
    visitor = Visitor(new_browser(), server, study).enter().answer("One", "a").answer("Two", "b")
    visitor.press("ending_continue").sees("exit_finished")
    assert stored(engine)[-1]["trial_type"] == "late-changes"
    assert query(engine, "SELECT points FROM sessions") == [(points,)]


@slow
@pytest.mark.parametrize("ending", ["redirect", "thanks", "closed", "late"])
def test_the_usual_endings_lead_to_the_code(engine, server, faulty_browser, other_host, ending):
    url, asked = other_host
    files = {
        "redirect": timeline("say('One')", f"{{on_finish() {{ location = '{url}/done' }}}}"),
        "thanks": timeline("say('One'), say('Thanks', {choices: 'NO_KEYS'})", major=7),
        "closed": timeline("say('One'), say('Thanks', {choices: 'NO_KEYS'})"),
        "late": timeline("say('One')", "{on_finish: () => jsPsych.data.addProperties({bonus: 3})}"),
    }[ending]
    visitor = Visitor(faulty_browser, server, make_hosted(engine, files)).enter().answer("One", "a")
    if ending == "thanks":
        visitor.press("ending_continue")
    if ending == "closed":
        visitor.wait_for(lambda: any("last-page" in key for key in visitor.stored()))
        visitor.page.on("dialog", lambda dialog: dialog.accept())
        visitor.reload().say_same_person()
    assert (visitor.sees("exit_finished").code, asked) == ("DONE", [])
    late = [{"trial_type": "late-changes", "changes": {"bonus": 3}}] * (ending == "late")
    assert (stored(engine)[0]["response"], stored(engine)[1:]) == ("a", late)
