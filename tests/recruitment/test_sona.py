import pytest

from tests.support.recruiters import CREDIT_TOKEN
from tests.support.rig import wait_until
from tests.support.studies import Person, make_study, query
from yoked.errors import FieldError
from yoked.recruitment.sona import grant_due_credits
from yoked.studies.store import edit_study
from yoked.studies.validation import parse_spec


def sona_study(engine, url):
    return make_study(engine, recruiter={"name": "sona", "sona_credit_url": url})


def test_the_worker_grants_credit_once_to_finishers_who_never_see_the_token(
    engine, client, sona, worker
):
    study = sona_study(engine, sona.credit_url())
    Person(client, study, link={"survey_code": "22"}).start().play(0, 3)
    finisher = Person(client, study, link={"survey_code": "4711"}).complete()
    wait_until(lambda: query(engine, "SELECT * FROM sona_credits WHERE granted_at IS NOT NULL"))
    grant_due_credits(engine)
    assert sona.granted == ["4711"]
    assert CREDIT_TOKEN not in str(finisher.state) + client.get("/s/study?survey_code=1").text


def test_a_wrong_token_is_reported_and_can_be_put_right(engine, client, sona, signed_in):
    study = sona_study(engine, sona.credit_url("wrong"))
    Person(client, study, link={"survey_code": "4711"}).complete()
    grant_due_credits(engine)
    researcher, page = signed_in(), "/admin/studies/study/recruitment"
    assert "Wrong credit token." in researcher.get(page).text

    mended = {"recruiter": {"name": "sona", "sona_credit_url": sona.credit_url()}}
    with engine.begin() as connection:
        edit_study(
            connection, study=study, spec=parse_spec(study.version.spec.model_dump() | mended)
        )
    researcher.post(f"{page}/credits")
    grant_due_credits(engine)
    assert sona.granted == ["4711"]
    assert "Every finisher has been granted" in researcher.get(page).text


def test_credit_that_sona_confirmed_too_late_can_be_marked_and_a_test_gets_none(
    engine, client, sona, signed_in, monkeypatch
):
    study = sona_study(engine, sona.credit_url())
    late, test = (Person(client, study, link={"survey_code": n}).complete() for n in ("11", "22"))
    query(engine, "UPDATE sessions SET kind = 'test' WHERE id = :id", id=test.session(engine).id)
    sona.answers_late = True
    monkeypatch.setattr("yoked.recruitment.sona._TIMEOUT_SECONDS", 1)
    grant_due_credits(engine)
    researcher, page = signed_in(), "/admin/studies/study/recruitment"
    assert "may have granted it" in researcher.get(page).text

    marked = researcher.post(f"{page}/credits/{late.session(engine).id}")
    researcher.post(f"{page}/credits")
    grant_due_credits(engine)
    assert "Every finisher has been granted" in marked.text
    assert sona.granted == ["11"]


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        (
            "https://school.example/webstudy_credit.aspx?experiment_id=1&credit_token=a",
            "server-side",
        ),
        ("https://school.example/services/SonaAPI.svc/WebstudyCredit", "whole URL"),
        (
            "http://school.example/SonaAPI.svc/WebstudyCredit?experiment_id=1&credit_token=a",
            "https",
        ),
    ],
)
def test_the_wrong_kind_of_url_is_named(engine, url, cause):
    with pytest.raises(FieldError, match=cause):
        sona_study(engine, url)
