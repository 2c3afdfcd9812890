import pytest

from tests.support.studies import Person, catch_up, make_study, query
from yoked.recruitment.links import entry_link
from yoked.sessions.preview import start_preview
from yoked.studies.store import edit_study, get_study, set_status
from yoked.studies.validation import parse_spec

PROLIFIC = {"name": "prolific", "codes": {"finished": "DONE1", "failed_comprehension": "FAIL1"}}
LINK = {"PROLIFIC_PID": "12e345", "SESSION_ID": "abc", "STUDY_ID": "s1"}


def edit(engine, study, **changes):
    with engine.begin() as connection:
        spec = parse_spec(study.version.spec.model_dump() | changes)
        return edit_study(connection, study=study, spec=spec)


def test_opening_the_link_creates_nothing_and_hides_the_completion_code(engine, client):
    make_study(engine, recruiter=PROLIFIC)
    page = client.get("/s/study", params=LINK)
    assert page.status_code == client.head("/s/study").status_code == 200
    assert "DONE1" not in page.text
    assert query(engine, "SELECT * FROM sessions") == []


def test_consenting_twice_gives_one_session(engine, client):
    person = Person(client, make_study(engine))
    assert person.consent().json() == person.consent().json()
    assert query(engine, "SELECT status, consented_at IS NOT NULL FROM sessions") == [
        ("started", True)
    ]


def test_failing_the_checks_twice_screens_out_with_its_own_code(engine, client):
    person = Person(client, make_study(engine, recruiter=PROLIFIC), link=LINK)
    person.consent()
    person.answer_checks(rightly=False)
    assert person.answer_checks(rightly=False).json()["check_attempts_left"] == 1
    state = person.answer_checks(attempt=2, rightly=False).json()
    assert state["exit"]["url"] == "https://app.prolific.com/submissions/complete?cc=FAIL1"
    assert person.answer_checks(attempt=3).json()["status"] == "screened_out"


def test_the_same_prolific_link_resumes_in_another_browser(engine, client):
    study = make_study(engine, recruiter=PROLIFIC)
    first = Person(client, study, link=LINK).start().play(0, 3)
    second = Person(client, study, link=LINK).start()
    assert second.state["participant"] == first.state["participant"]
    assert list(second.state["responses"]) == ["0", "1", "2"]
    assert first.play(3, 4).session(engine).trials_stored == 4


def test_a_prolific_id_alone_neither_resumes_nor_starts_again(engine, client):
    study = make_study(engine, recruiter=PROLIFIC)
    Person(client, study, link=LINK).start()
    assert Person(client, study, link=LINK | {"SESSION_ID": "guess"}).consent().status_code == 409


def test_a_sona_code_does_not_take_over_a_session(engine, client):
    study = make_study(engine, recruiter={"name": "sona"})
    Person(client, study, link={"survey_code": "4711"}).start()
    assert Person(client, study, link={"survey_code": "4711"}).consent().status_code == 409


def test_before_the_check_a_sona_code_joins_but_gains_no_try_and_sees_no_answer(engine, client):
    study = make_study(engine, recruiter={"name": "sona"})
    student, guesser = (Person(client, study, link={"survey_code": "4711"}) for _ in range(2))
    student.consent()
    student.answer_checks(rightly=False)
    assert guesser.consent().json()["check_attempts_left"] == 1
    assert student.answer_checks(attempt=2).json()["status"] == "running"
    assert guesser.post("withdraw").status_code == 401


@pytest.mark.parametrize(("once", "status"), [(True, 409), (False, 200)])
def test_a_study_can_turn_away_people_from_other_studies(engine, client, once, status):
    Person(client, make_study(engine, recruiter=PROLIFIC), link=LINK).start()
    other = make_study(engine, slug="other", recruiter=PROLIFIC, once_across_studies=once)
    assert Person(client, other, link=LINK).consent().status_code == status


def test_an_unreplaced_placeholder_is_named(engine, client):
    study = make_study(engine, recruiter=PROLIFIC)
    assert "PROLIFIC_PID={{%PROLIFIC_PID%}}&" in entry_link("https://lab.example", study.version)
    reply = Person(client, study, link=LINK | {"SESSION_ID": "{{%SESSION_ID%}}"}).consent()
    assert (reply.status_code, "SESSION_ID" in reply.json()["detail"]) == (400, True)


@pytest.mark.parametrize("status", ["paused", "closed"])
def test_those_inside_finish_after_the_doors_shut(engine, client, status):
    study = make_study(engine)
    inside = Person(client, study).start()
    with engine.begin() as connection:
        set_status(connection, study=study, status=status)
    assert Person(client, study).consent().status_code == 409
    assert inside.play().finish().json()["status"] == "finished"


def test_a_session_keeps_its_settings_through_an_edit(engine, client):
    study = make_study(engine)
    inside = Person(client, study).start()
    edited = edit(engine, study, settings={}, title="Longer")
    assert edited.version.design != study.version.design
    assert inside.play().finish().json()["script"]["title"] == "A study"
    assert len(Person(client, edited).start().state["steps"]) == 384


def test_new_wording_keeps_the_design_but_needs_fresh_consent(engine, client):
    study = make_study(engine)
    edited = edit(engine, study, consent="Other terms.")
    assert edited.version.design == study.version.design
    assert Person(client, study).consent().status_code == 409


def test_a_preview_starts_at_any_phase_and_reports_nothing(engine, client):
    study = make_study(engine, status="draft", short=False, recruiter=PROLIFIC)
    with engine.begin() as connection:
        token = start_preview(
            connection, study=study, condition="far", phase="retest", shortened=True
        )
    person = Person(client, study, token=token)
    person.task = study.version.task.shortened()
    done = len(person.start().state["responses"])
    assert done == person.task.phase_ends()[1]
    state = person.play(done).finish().json()
    assert (state["kind"], state["exit"]["url"]) == ("preview", None)
    catch_up(engine)
    assert person.request("GET", "/api/session/twin").json()["ready"]


def test_a_setting_added_by_an_upgrade_does_not_make_the_next_edit_a_new_design(engine):
    study = make_study(engine)
    older = "UPDATE study_versions SET design = 'older', settings = settings::jsonb - 'feedback_ms'"
    query(engine, f"{older}, spec = spec::jsonb #- '{{settings,feedback_ms}}'")
    with engine.connect() as connection:
        study = get_study(connection, study.slug)
    assert edit(engine, study, title="Reworded").version.design == "older"
