"""Every way out has its own page and code."""

from tests.support.browser import PHONE
from tests.support.browser_axe import assert_accessible
from tests.support.browser_lab import SHORT_TRIALS, prolific_link
from tests.support.studies import query
from yoked.sessions.preview import start_preview

LINK = prolific_link()


def test_declining_stores_nothing_and_leads_back_to_the_recruiter(lab):
    visitor = lab.open_study(recruiter="prolific").visitor(link=LINK).open()

    visitor.press("consent_decline").sees("exit_no_consent")

    assert visitor.code == "NO_CONSENT"
    assert visitor.page.get_by_role("link").get_attribute("href").endswith("?cc=NO_CONSENT")
    assert_accessible(visitor.page)
    assert not lab.sessions()


def test_failing_the_check_twice_ends_the_study_for_good(lab):
    visitor = lab.open_study(recruiter="prolific").visitor(link=LINK).open()
    visitor.consent().read_instructions().practise().answer_checks(rightly=False)

    visitor.reads("This answer was not right").press("check_reread").read_instructions()
    visitor.answer_checks(rightly=False).sees("exit_failed_comprehension")

    assert visitor.reload().sees("exit_failed_comprehension").code == "FAILED_COMPREHENSION"
    assert_accessible(visitor.page)


def test_a_phone_is_turned_away_but_gets_no_exit_code_for_a_session_begun_elsewhere(lab):
    phone = lab.open_study(recruiter="prolific").visitor(link=LINK, **PHONE).open()
    assert phone.sees("exit_unsuitable_device").code == "UNSUITABLE_DEVICE"

    lab.person(link=LINK).start()

    assert phone.reload().sees("wrong_device").code is None
    assert_accessible(phone.page)

    phone.withdraw().sees("exit_withdrawn")
    assert lab.session().status == "withdrawn"


def test_a_study_that_fills_says_so(lab):
    visitor = lab.open_study(max_enrolments=1, targets={"same": 1}).visitor().open().sees("consent")
    lab.person().start()
    assert visitor.consent().sees("exit_study_full").code == "STUDY_FULL"
    assert visitor.reload().sees("exit_study_full").code == "STUDY_FULL"


def test_a_study_that_is_not_open_says_why_and_gives_a_code_only_once_closed(lab):
    visitor = lab.open_study(recruiter="prolific").visitor(link=LINK)
    for status, code in {"draft": None, "paused": None, "closed": "STUDY_FULL"}.items():
        query(lab.engine, "UPDATE studies SET status = :status", status=status)
        assert visitor.open().sees(f"study_{status}").reads("This study").code == code
        assert_accessible(visitor.page)


def test_a_broken_link_and_a_second_go_are_explained(lab):
    lab.open_study(recruiter="prolific")
    visitor = lab.visitor(link=prolific_link("{{%PROLIFIC_PID%}}")).open()
    visitor.sees("link_problem").reads("PROLIFIC_PID was not filled in")
    assert_accessible(visitor.page)

    lab.person(link=LINK).start()
    again = lab.visitor(visitor.browser, link=prolific_link(submission="new")).open()
    again.consent().sees("took_part").reads("already taken part")
    assert again.page.get_by_role("link").get_attribute("href").endswith("?cc=STUDY_FULL")
    assert_accessible(again.page)


def test_withdrawing_asks_first_and_then_erases(lab):
    player = lab.open_study().player(at=5)

    player.place(1).press("withdraw").confirm()
    assert player.question()["index"] == 5
    assert lab.session().status == "running"

    assert player.withdraw().sees("exit_withdrawn").code == "WITHDRAWN"
    assert (lab.session().status, lab.trials()) == ("withdrawn", [])


def test_a_finisher_can_still_withdraw(lab):
    player = lab.open_study(meet_twin=False).player(at=SHORT_TRIALS - 1)
    player.play(1).fill_questionnaire().sees("exit_finished")
    assert not player.button("twin_meet").count()

    player.press("withdraw").reads("does not affect any code or payment").press("withdraw_confirm")

    assert player.sees("exit_withdrawn").code == "DONE"
    assert player.reload().say_same_person().sees("exit_withdrawn").code == "DONE"
    assert (lab.trials(), lab.answers()) == ([], [])


def test_a_withdrawal_confirmed_offline_outlasts_the_tab_and_no_trial_is_sent_after_it(lab):
    player = lab.open_study().player(at=2)
    player.question()
    player.go_offline()
    player.play(3).withdraw().sees("withdrawing").page.close()
    player.go_online()
    sent = []
    player.browser.on("request", lambda request: sent.append(request.url))

    again = lab.visitor(player.browser).open().say_same_person().sees("exit_withdrawn")

    assert (lab.session().status, lab.trials()) == ("withdrawn", [])
    assert not [url for url in sent if url.endswith("/trials")]
    assert [key.split("/")[0] for key in again.stored()] == ["token"]


def test_withdrawing_offline_in_one_tab_stops_the_session_in_another(lab):
    older = lab.open_study(recruiter="prolific").player(at=2, link=LINK)
    older.question()
    newer = lab.visitor(older.browser, link=LINK).open().carry_on()
    older.go_offline()

    older.sees("other_tab").withdraw().sees("withdrawing").page.close()

    newer.sees("withdrawing").go_online()
    newer.sees("exit_withdrawn")
    assert lab.session().status == "withdrawn"


def test_a_preview_is_marked_starts_at_consent_and_leaves_no_token_in_the_address(lab):
    visitor = lab.open_study(recruiter="prolific", status="draft").visitor()
    with lab.engine.begin() as connection:
        options = {"condition": "near", "phase": None, "shortened": True}
        token = start_preview(connection, study=lab.study, **options)

    visitor.open(f"{visitor.url}#token={token}").reads("Preview").begin().play(1)

    assert visitor.page.url == f"{visitor.url}#preview"
    assert (lab.session().kind, lab.session().condition) == ("preview", "near")
    assert_accessible(visitor.page)
