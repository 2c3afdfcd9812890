"""Each tab knows whose session it holds."""

from tests.support.browser_lab import SHORT_TRIALS
from tests.support.browser_network import UPLOADS
from tests.support.studies import make_study, query
from yoked.sessions.clearing import clear_sessions
from yoked.sessions.preview import start_preview

FAIL_FIRST_READ = """const transaction = IDBDatabase.prototype.transaction;
IDBDatabase.prototype.transaction = function () {
    IDBDatabase.prototype.transaction = transaction;
    throw new DOMException("Lost", "UnknownError");
};"""


def stored_counts(lab):
    return [session.trials_stored for session in lab.sessions()]


def test_two_people_in_two_tabs_keep_their_own_answers(lab):
    first = lab.open_study().player().play(5)
    second = lab.visitor(first.browser).open().sees("same_person").reads("with 5 answers")
    second.press("same_person_no").begin().play(2).question()

    assert first.play(1).question()["index"] == 6
    assert first.reload().say_same_person().carry_on().play(1).question()["index"] == 7
    first.wait_for(lambda: stored_counts(lab) == [7, 2])

    third = lab.visitor(first.browser).open().sees("same_person")
    third.page.locator(".way-back", has_text="with 7 answers").get_by_role("button").click()
    assert third.carry_on().question()["index"] == 7
    first.sees("other_tab")
    assert second.screen == "trial"


def test_a_session_outlasts_a_wrong_click_and_either_store_failing(lab):
    player = lab.open_study().player().play(3)
    player.question()
    player.reload().sees("same_person").press("same_person_no").sees("consent")
    player.press("same_person_again")
    assert player.say_same_person().carry_on().question()["index"] == 3

    unlucky = lab.visitor(player.browser)
    unlucky.page.add_init_script(FAIL_FIRST_READ)
    assert unlucky.open().say_same_person().carry_on().question()["index"] == 3

    # A crash loses what localStorage had not yet flushed.
    player.browser.route(UPLOADS, lambda route: route.abort())
    unlucky.play(2).question()
    unlucky.page.close()
    player.stored()
    player.page.evaluate("localStorage.clear()")
    again = lab.visitor(player.browser).open().say_same_person().carry_on()
    assert again.question()["index"] == 5


def test_with_local_storage_full_a_second_tab_replays_nothing(lab):
    first = lab.open_study().visitor()
    first.browser.add_init_script("Storage.prototype.setItem = () => { throw new Error('Full'); }")
    first.take_over(lab.person().start()).question()
    first.browser.route(UPLOADS, lambda route: route.abort())
    first.play(3).question()
    second = lab.visitor(first.browser).open().sees("same_person")
    first.play(2).question()

    assert second.say_same_person().carry_on().question()["index"] == 5


def test_previews_keep_to_their_tabs_and_never_become_real(lab):
    real = lab.open_study().player()
    previews = {}
    for condition in ("same", "near", "far"):
        with lab.engine.begin() as connection:
            options = {"condition": condition, "phase": "a", "shortened": True}
            token = start_preview(connection, study=lab.study, **options)
        previews[condition] = lab.visitor(real.browser).open(f"{real.url}#token={token}")

    for condition, preview in previews.items():
        preview.sees("ready").reload().sees("ready").reads(f"Condition: {condition}")
    assert real.play(1).question()["index"] == 1
    lab.visitor(real.browser).open(preview.page.url).sees("session_gone")

    with lab.engine.begin() as connection:
        clear_sessions(connection, study=lab.study, kind="preview", actor="test")
    preview.reload().sees("session_gone").reload().sees("session_gone")
    assert [session.kind for session in lab.sessions()] == ["real"]


def test_whoever_was_finished_from_another_study_gets_their_code_on_returning(lab):
    player = lab.open_study().player(at=SHORT_TRIALS - 1)
    player.question()
    player.page.route(UPLOADS, lambda route: route.abort())
    player.play(1).fill_questionnaire().sees("saving").page.close()

    make_study(lab.engine, slug="other")
    elsewhere = lab.visitor(player.browser).open(f"{lab.server}/s/other")
    elsewhere.wait_for(lambda: lab.session().status == "finished")

    assert elsewhere.open().say_same_person().sees("exit_finished").code == "DONE"


def test_a_run_after_a_failed_check_is_flagged(lab):
    failer = lab.open_study().person()
    failer.consent()
    for attempt in (1, 2):
        failer.answer_checks(attempt=attempt, rightly=False)
    visitor = lab.visitor()
    visitor.open(f"{visitor.url}#token={failer.token}").sees("exit_failed_comprehension")

    again = lab.visitor(visitor.browser).open().sees("same_person").reads("now over")
    again.press("same_person_no").consent().sees("instructions")

    assert [event.session_id for event in lab.events("same_browser")] == [lab.sessions()[1].id]


def test_a_sona_student_who_only_consented_starts_again_and_others_are_led_back(lab):
    link = {"survey_code": "4711"}
    credit = "https://school.example/services/SonaAPI.svc/WebstudyCredit"
    recruiter = {"name": "sona", "sona_credit_url": f"{credit}?experiment_id=1&credit_token=SECRET"}
    lab.study = make_study(lab.engine, recruiter=recruiter, settings={"feedback_ms": 0})
    first = lab.visitor(link=link).open().consent().sees("instructions")

    lab.visitor(link=link).open().begin().question()

    first.read_instructions().practise().answer_checks().sees("session_gone").press("reload")
    first.consent().sees("took_part").reads("the browser in which you began")
    assert first.page.get_by_role("link").get_attribute("href") == "https://school.example/"
    assert "SECRET" not in first.page.content()
    assert query(lab.engine, "SELECT status FROM sessions") == [("running",)]
