import pytest

from tests.support.studies import Person, make_study
from yoked.recruitment.links import entry_link


@pytest.mark.parametrize(
    ("recruiter", "query"),
    [
        ({"name": "open"}, ""),
        ({"name": "connect"}, ""),
        ({"name": "sona"}, "?survey_code=%SURVEY_CODE%"),
        ({"name": "sona", "person_parameter": "id"}, "?id=%SURVEY_CODE%"),
        (
            {"name": "prolific"},
            "?PROLIFIC_PID={{%PROLIFIC_PID%}}&SESSION_ID={{%SESSION_ID%}}&STUDY_ID={{%STUDY_ID%}}",
        ),
    ],
)
def test_the_link_to_paste(engine, recruiter, query):
    version = make_study(engine, recruiter=recruiter).version
    assert entry_link("https://lab.example", version) == f"https://lab.example/s/study{query}"


def test_connect_never_sends_a_screen_out_to_the_completion_url(engine, client):
    done = "https://connect.example/done?code=1"
    study = make_study(engine, recruiter={"name": "connect", "redirects": {"finished": done}})
    finisher = Person(client, study, link={"participantId": "A", "assignmentId": "1"}).complete()
    failer = Person(client, study, link={"participantId": "B", "assignmentId": "2"})
    failer.consent()
    for attempt in (1, 2):
        failer.answer_checks(attempt=attempt, rightly=False)
    assert (finisher.state["exit"]["url"], failer.state["exit"]["url"]) == (done, None)
