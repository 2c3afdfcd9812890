"""No trial is lost or doubled, whatever the network does. `tests/runner` has the finer rules."""

import json

import pytest

from tests.support.browser_lab import SHORT_TRIALS
from tests.support.browser_network import (
    API,
    FINISH,
    UPLOADS,
    Gate,
    drop_first_replies,
    fail_a_third,
)
from tests.support.studies import query
from yoked.sessions.messages import Rescue

EVERY_TRIAL = list(range(SHORT_TRIALS))


def test_there_is_no_code_until_the_last_trial_is_stored(lab):
    player = lab.open_study().player(at=SHORT_TRIALS - 1)
    gate = Gate(player.browser, UPLOADS)

    player.play(1).fill_questionnaire().sees("saving").reads("Answers still to send: 1")
    assert "DONE" not in player.page.content()
    assert lab.session().status == "running"

    gate.open()
    assert player.sees("exit_finished").code == "DONE"
    assert lab.trial_indices() == EVERY_TRIAL


@pytest.mark.parametrize("hanging", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_third_of_requests_failing_loses_nothing(lab, hanging):
    player = lab.open_study().visitor()
    faults = fail_a_third(player.browser, API, seed=1, hanging=hanging)

    player.open().begin().play_to_the_end().fill_questionnaire().sees("exit_finished")

    assert faults
    assert ("hang" in faults) == hanging
    assert lab.trial_indices() == EVERY_TRIAL
    assert not lab.set_aside()


def test_trials_played_offline_outlive_the_tab_and_drain_in_small_batches(lab):
    player = lab.open_study(short=False).player()
    player.question()
    player.go_offline()
    player.play(30).question()
    player.reads("No connection")
    player.page.close()
    assert not lab.trials()

    player.go_online()
    uploads = []
    player.browser.on("request", lambda sent: sent.url.endswith("/trials") and uploads.append(sent))
    again = lab.visitor(player.browser).open().say_same_person().carry_on()

    assert again.question()["index"] == 30
    again.wait_for(lambda: lab.trial_indices() == list(range(30)))
    assert max(len(upload.post_data_json["trials"]) for upload in uploads) <= 25


def test_a_lost_reply_gives_one_session_one_row_and_one_completion(lab):
    player = lab.open_study().visitor()
    dropped = drop_first_replies(player.browser, API)

    player.open().begin().play_to_the_end().fill_questionnaire().sees("exit_finished")

    assert {url.rsplit("/")[-1] for url, _ in dropped} >= {"sessions", "checks", "trials", "finish"}
    session = lab.session()
    assert (session.check_attempts, session.trials_stored) == (1, SHORT_TRIALS)
    assert session.points == sum(trial["points"] for trial in lab.trials())
    assert len(lab.answers()) == 1
    assert not lab.set_aside()


def test_a_refused_trial_blocks_no_other_and_leaves_in_a_rescue_file(lab):
    player = lab.open_study().player(at=28)

    def refuse_trial_29(route):
        if any(trial["trial_index"] == 29 for trial in route.request.post_data_json["trials"]):
            return route.fulfill(status=413, json={"detail": "Too large."})
        return route.continue_()

    player.question()
    player.browser.route(UPLOADS, refuse_trial_29)
    player.play_to_the_end().fill_questionnaire(age="40").sees("saving")
    player.wait_for(lambda: lab.trial_indices() == [*range(29), *range(30, SHORT_TRIALS)])
    with player.page.expect_download() as download:
        player.press("rescue_download")

    rescue = Rescue(**json.loads(download.value.path().read_text()))
    assert player.code is None
    assert [trial["trial_index"] for trial in rescue.trials] == [29]
    assert rescue.answers["age"] == 40
    carrier = lab.person(token=rescue.token)
    carrier.send(*rescue.trials)
    carrier.post("finish", {"answers": rescue.answers}).raise_for_status()
    assert lab.trial_indices() == EVERY_TRIAL


def test_trials_that_a_restored_server_lacks_are_played_again_and_marked(lab):
    player = lab.open_study().player(at=SHORT_TRIALS - 2)
    gate = Gate(player.browser, FINISH)
    player.play(2).fill_questionnaire().wait_for(lambda: gate.held)
    query(lab.engine, "DELETE FROM trials WHERE trial_index = 3")

    gate.open()
    assert player.carry_on().question()["index"] == 3
    player.play(1).sees("exit_finished")

    assert lab.trial_indices() == EVERY_TRIAL
    assert lab.trials()[3]["shown_twice"]


def test_awkward_text_and_identifiers_are_stored_as_typed(lab):
    question = {"key": "remarks", "prompt": "<b>Any</b> remarks?"}
    link = {"PROLIFIC_PID": "12e345", "SESSION_ID": "1", "tracking": "x" * 2_001}
    lab.open_study(recruiter="prolific", title="</script><i>Study", questionnaire=[question])
    player = lab.visitor(link=link).open().reads("</script><i>Study").begin()
    player.play_to_the_end().sees("questionnaire").reads("<b>Any</b> remarks?")
    typed = "=1+1 \"a\" 'b'\n植物 🌱 \0 <script>alert(1)</script> "

    # The last character is half of an emoji, which only a script or a bad paste can leave.
    player.page.locator("textarea").evaluate("(box, text) => box.value = text + '\\ud83c'", typed)
    player.fill_questionnaire().sees("exit_finished")

    assert lab.answers()[0]["remarks"] == typed + "\ufffd"
    assert query(lab.engine, "SELECT person_id FROM recruiter_identities") == [("12e345",)]
