from urllib.parse import parse_qsl

import pytest

from tests.support.studies import Person, make_study
from yoked.recruitment.links import entry_link, identify, unfillable_placeholders, way_out_for
from yoked.sessions.identities import Identity
from yoked.studies.recruiting import RecruiterSettings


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


@pytest.mark.parametrize(
    "query",
    [
        "PROLIFIC_PID=a1&amp;SESSION_ID=b2&amp;amp;STUDY_ID=c3",
        "PROLIFIC_PID=a1&SESSION_ID=b2&STUDY_ID=c3?from=mail",
        "from=mail?PROLIFIC_PID=a1&SESSION_ID=b2&STUDY_ID=c3).",
        "prolific_pid=a1%26session_id%3Db2&STUDY_ID=c3%20",
    ],
)
def test_a_mangled_link_says_who_is_visiting(engine, query):
    version = make_study(engine, recruiter={"name": "prolific"}).version
    identity = identify(version, dict(parse_qsl(query)))
    assert (identity.person_id, identity.submission_id, identity.project_id) == ("a1", "b2", "c3")


@pytest.mark.parametrize(
    ("recruiter", "written", "filled"),
    [
        ("prolific", "id={{%PROLIFIC_PID%}}&s={{%SESSION_ID%}}&t={{%STUDY_ID%}}", "id=a1&s=b2&t="),
        ("prolific", "id=%7B%7B%25PROLIFIC_PID%25%7D%7D&who={participant}", "id=a1&who=p-7"),
        ("sona", "survey_code=XXXX&id=%SURVEY_CODE%", "survey_code=a1&id=a1"),
        ("sona", "survey_code=[SURVEY_CODE]", "survey_code=a1"),
        ("connect", "id={{participantId}}", "id=a1"),
        ("open", "q=%C3%A9%20caf%C3%A9&code=XXXX1", "q=%C3%A9%20caf%C3%A9&code=XXXX1"),
    ],
)
def test_a_way_out_carries_the_persons_ids(recruiter, written, filled):
    url = f"https://survey.example/?{written}"
    settings = RecruiterSettings(name=recruiter, redirects={"finished": url})
    identity = Identity(recruiter=recruiter, person_id="a1", submission_id="b2")
    assert way_out_for(settings, "finished", identity, "p-7").url.partition("?")[2] == filled
    assert unfillable_placeholders(settings, url) == []


@pytest.mark.parametrize(
    "placeholder", ["{{%PROLIFIC_PID%}}", "${e://Field/id}", "%WORKER_ID%", "{{name}}"]
)
def test_a_placeholder_that_cannot_be_filled_is_found(placeholder):
    url = f"https://survey.example/?id={placeholder}&code=XXXX"
    assert unfillable_placeholders(RecruiterSettings(name="sona"), url) == [
        placeholder,
        "code=XXXX",
    ]


def test_finishers_and_decliners_are_led_on_with_their_own_id(engine, client):
    survey = "https://survey.example/{}?id="
    redirects = {
        way: survey.format(way) + "{{%PROLIFIC_PID%}}" for way in ("finished", "no_consent")
    }
    study = make_study(engine, recruiter={"name": "prolific", "redirects": redirects})
    link = {"PROLIFIC_PID": "a1", "SESSION_ID": "b2"}
    assert survey.format("no_consent") + "a1" in client.get("/s/study", params=link).text
    finisher = Person(client, study, link=link).complete()
    assert finisher.state["exit"]["url"] == survey.format("finished") + "a1"
