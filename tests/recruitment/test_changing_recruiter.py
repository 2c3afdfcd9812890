"""A study's way in and way back must keep working for the people who have used it."""

import pytest

from tests.support.studies import Person, make_study
from yoked.errors import FieldError
from yoked.recruitment.checklist import run_checklist
from yoked.recruitment.launch import revise_study
from yoked.studies.validation import parse_spec

ADDRESS = "https://lab.example"
SONA = {"name": "sona", "codes": {"finished": "DONE1"}}
CREDIT_URL = (
    "https://lab.example/services/SonaAPI.svc/WebstudyCredit?experiment_id=1&credit_token=t"
)
PROLIFIC = {"name": "prolific", "codes": {"finished": "DONE2"}}


def recruit_on(engine, study, recruiter):
    spec = parse_spec(study.version.spec.model_dump() | {"recruiter": recruiter})
    options = {"based_on": 1, "new_design": False, "public_url": ADDRESS, "actor": "test"}
    with engine.begin() as connection:
        return revise_study(connection, study=study, spec=spec, **options)


@pytest.mark.parametrize("recruiter", [PROLIFIC, SONA | {"person_parameter": "id"}])
def test_the_link_cannot_change_under_someone_who_would_need_it_to_reload(
    engine, client, recruiter
):
    study = make_study(engine, recruiter=SONA)
    person = Person(client, study, link={"survey_code": "12"}).start()
    with pytest.raises(FieldError, match="people still under way: 1"):
        recruit_on(engine, study, recruiter)
    person.play().finish()
    assert recruit_on(engine, study, recruiter).version.number == 2


def test_the_recruiter_cannot_change_while_its_people_are_owed_credit(engine, client):
    study = make_study(engine, recruiter=SONA | {"sona_credit_url": CREDIT_URL})
    Person(client, study, link={"survey_code": "12"}).complete()
    with pytest.raises(FieldError, match="credits not granted: 1"):
        recruit_on(engine, study, PROLIFIC)


@pytest.mark.parametrize(
    ("way_back", "level"),
    [
        ({"sona_credit_url": CREDIT_URL}, "passes"),
        ({"codes": {"finished": "DONE1"}}, "warns"),
        ({"redirects": {"finished": f"{ADDRESS}/webstudy_credit.aspx?survey_code=XXXX"}}, "blocks"),
    ],
)
def test_only_the_server_side_address_earns_sona_credit(way_back, level):
    recruiter = {"name": "sona"} | way_back
    spec = parse_spec({"slug": "s", "title": "S", "task": "plants", "recruiter": recruiter})
    levels = {check.name: check.level for check in run_checklist(spec, public_url=ADDRESS)}
    assert levels["completion"] == level


def pay_in_dollars(engine, study):
    document = study.version.spec.model_dump()
    spec = parse_spec(document | {"pay": document["pay"] | {"currency": "USD"}})
    options = {"based_on": 1, "new_design": False, "public_url": ADDRESS, "actor": "test"}
    with engine.begin() as connection:
        return revise_study(connection, study=study, spec=spec, **options)


@pytest.mark.parametrize("pay", [{"reward": 5}, {"bonus_per_point": "0.01", "bonus_cap": 2}])
def test_the_currency_cannot_change_once_someone_has_begun_for_pay(engine, client, pay):
    study = make_study(engine, pay=pay)
    Person(client, study).start()
    with pytest.raises(FieldError, match="begun for pay in GBP"):
        pay_in_dollars(engine, study)


def test_the_currency_can_change_after_an_unpaid_pilot(engine, client):
    study = make_study(engine)
    Person(client, study).start()
    assert pay_in_dollars(engine, study).version.spec.pay.currency == "USD"
