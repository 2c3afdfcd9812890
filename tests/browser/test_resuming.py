"""Reloads, other tabs, other browsers and other people."""

import pytest

from tests.support.browser_lab import SHORT_DIAL_TRIALS, SHORT_TRIALS, prolific_link
from tests.support.browser_network import API, FINISH, UPLOADS, Gate
from tests.support.browser_plants import angle_for
from tests.support.studies import catch_up, query
from yoked.studies.store import edit_study, set_status

LINK = prolific_link()


def cut_uploads(player):
    player.question()
    player.page.route(UPLOADS, lambda route: route.abort())


def test_a_second_tab_takes_over_with_all_that_the_first_had_recorded(lab):
    first = lab.open_study(recruiter="prolific").player(link=LINK)
    first.question()
    first.browser.route(UPLOADS, lambda route: route.abort())
    first.play(3).question()

    second = lab.visitor(first.browser, link=LINK).open().carry_on()
    first.sees("other_tab").reads("another tab")
    first.page.keyboard.press("ArrowLeft")
    first.confirm()
    assert second.question()["index"] == 3

    second.play(1).question()
    first.browser.unroute(UPLOADS)
    first.press("other_tab_continue")
    second.sees("other_tab")
    assert first.carry_on().question()["index"] == 4
    first.wait_for(lambda: lab.trial_indices() == [0, 1, 2, 3])
    assert not lab.set_aside()


def test_consenting_in_two_tabs_gives_one_session_in_one_of_them(lab):
    first = lab.open_study(recruiter="prolific").visitor(link=LINK).open().sees("consent")
    second = lab.visitor(first.browser, link=LINK).open().sees("consent")
    first.browser.route(UPLOADS, lambda route: route.abort())
    first.begin().play(2).question()

    second.consent().carry_on()

    first.sees("other_tab")
    assert second.question()["index"] == 2
    assert len(lab.sessions()) == 1


def test_going_back_and_forward_again_resumes_at_the_next_trial(lab):
    player = lab.open_study(recruiter="prolific").player(link=LINK)
    player.play(2).question()

    player.page.go_back()
    player.page.go_forward()

    assert player.carry_on().question()["index"] == 2


def test_a_reload_on_any_screen_keeps_the_session_and_its_place(lab):
    player = lab.open_study(recruiter="prolific").visitor(link=LINK).open()

    player.sees("consent").reload().consent()
    player.sees("instructions").reload().read_instructions()
    player.sees("practice").reload().read_instructions().practise()
    player.answer_checks(rightly=False).reads("Not quite").reload()
    player.read_instructions().practise().reads("Tries left: 1").answer_checks()
    player.sees("ready").reload().sees("ready").press("ready_start")
    condition = lab.session().condition

    player.play(5).question()
    points = player.points
    assert player.reload().carry_on().question()["index"] == 5
    assert player.points == points
    player.play(SHORT_DIAL_TRIALS - 5).sees("interlude").reload().carry_on().play(2).question()
    assert player.reload().carry_on().question()["index"] == SHORT_DIAL_TRIALS + 2
    player.play_to_the_end().sees("questionnaire").reload()

    player.page.on("dialog", lambda leaving: leaving.accept())
    player.browser.route(FINISH, lambda route: route.abort())
    player.fill_questionnaire(age="52").sees("saving").reload().sees("saving")
    player.browser.unroute(FINISH)
    player.sees("exit_finished").reload().sees("exit_finished")

    assert player.code == "DONE"
    assert lab.session().condition == condition
    assert lab.trial_indices() == list(range(SHORT_TRIALS))
    assert [trial["trial_index"] for trial in lab.trials() if trial["shown_twice"]] == [5, 32]
    assert lab.answers()[0]["age"] == 52


def test_a_long_break_before_a_reload_is_recorded_and_flagged(lab):
    player = lab.open_study(recruiter="prolific").player(at=SHORT_TRIALS - 1, link=LINK)
    player.question()
    player.wait_for(lambda: lab.events("resumed"))
    query(lab.engine, "UPDATE sessions SET last_seen_at = now() - interval '20 minutes'")

    player.reload().carry_on().play(1).fill_questionnaire().sees("exit_finished")

    catch_up(lab.engine)
    assert lab.events("returned")[-1].value >= 20 * 60_000
    assert "long_gap" in str(query(lab.engine, "SELECT flags FROM assessments"))


def test_an_answer_stands_after_a_reload_during_its_feedback(lab):
    player = lab.open_study(recruiter="prolific", settings={"feedback_ms": 10_000}).player(
        link=LINK
    )
    cut_uploads(player)
    player.play(1).until("document.querySelector('.star:not([hidden])') !== null")

    assert player.reload().carry_on().question()["index"] == 1

    player.page.unroute(UPLOADS)
    (trial,) = player.wait_for(lab.trials)
    assert trial["response_rad"] == pytest.approx(angle_for(0), abs=0.01)


def test_the_same_link_in_an_empty_browser_resumes_and_a_stale_one_overwrites_nothing(lab):
    stale = lab.open_study(recruiter="prolific").player(at=4, link=LINK)
    gate = Gate(stale.browser, UPLOADS)
    stale.play(2, aim=lambda _: 1).question()

    empty = lab.visitor(link=LINK).open().carry_on()
    assert empty.question()["index"] == 4
    empty.play(3, aim=lambda _: 2).wait_for(lambda: len(lab.trials()) == 7)
    before = lab.trials()
    gate.open()
    stale.wait_for(lambda: len(lab.set_aside()) == 2)

    assert lab.trials() == before
    assert before[4]["shown_twice"]
    assert lab.session().done_twice
    assert stale.reload().carry_on().question()["index"] == 7


def test_people_inside_finish_under_their_own_version_across_an_edit_and_an_upgrade(lab):
    player = lab.open_study(recruiter="prolific").player(at=20, link=LINK)
    player.play(2).question()
    changes = {"settings": {"blocks_retest": 3}, "texts": {"confirm": "Plant it"}}
    with lab.engine.begin() as connection:
        spec = lab.study.version.spec.model_copy(update=changes)
        edited = edit_study(connection, study=lab.study, spec=spec)
        set_status(connection, study=edited, status="paused")

    player.reload().carry_on().reads("Confirm")
    player.browser.route("**/static/**", lambda route: route.fulfill(status=404))
    player.browser.route(API, lambda route: route.fulfill(status=502))
    player.play(5).question()
    player.browser.unroute(API)
    player.play_to_the_end().fill_questionnaire().sees("exit_finished")

    assert lab.trial_indices() == list(range(SHORT_TRIALS))
    assert lab.session().version_id == lab.study.version.id


def test_a_second_person_gets_their_own_session_and_the_first_ones_trials_still_arrive(lab):
    first = lab.open_study().player(at=SHORT_TRIALS - 3)
    cut_uploads(first)
    first.play(3).fill_questionnaire().sees("saving")
    first.page.close()

    second = lab.visitor(first.browser).open().sees("same_person")
    assert lab.session().participant not in second.page.content()
    second.press("same_person_no").begin()

    assert (second.question()["index"], second.points) == (0, 0)
    second.play(1).wait_for(lambda: len(lab.trials()) == SHORT_TRIALS + 1 and lab.answers())
    assert [(each.status, each.trials_stored) for each in lab.sessions()] == [
        ("finished", SHORT_TRIALS),
        ("running", 1),
    ]


def test_whoever_follows_a_finisher_is_asked_and_a_second_run_is_flagged(lab):
    first = lab.open_study().player(at=SHORT_TRIALS - 1)
    first.play(1).fill_questionnaire().sees("exit_finished")
    assert first.reload().say_same_person().sees("exit_finished").code == "DONE"
    first.page.close()

    again = lab.visitor(first.browser).open().say_same_person().sees("exit_finished")
    assert again.code == "DONE"
    assert again.button("withdraw").is_visible()

    second = lab.visitor(first.browser).open().sees("same_person").press("same_person_no")
    second.begin().question()
    catch_up(lab.engine)
    assert [event.session_id for event in lab.events("same_browser")] == [lab.sessions()[1].id]


def test_two_recruited_people_at_one_computer_are_told_apart_by_their_links(lab):
    first = lab.open_study(recruiter="prolific").player(at=3, link=LINK)
    first.question()

    lab.visitor(first.browser, link=prolific_link("other", "1")).open().sees("consent")

    assert first.reload().carry_on().question()["index"] == 3


def test_a_browser_drops_the_trials_that_it_holds_for_an_erased_session(lab):
    person = lab.open_study().person().start()
    player = lab.visitor().take_over(person)
    gate = Gate(player.browser, UPLOADS)
    player.play(3).question()

    person.post("withdraw").raise_for_status()
    gate.open()

    player.sees("exit_withdrawn")
    assert not lab.trials()
    assert [key.split("/")[0] for key in player.stored()] == ["token"]
