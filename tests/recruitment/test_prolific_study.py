"""The study's own entry at Prolific: its draft, its places, and who holds them."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.dashboard import fields_of, latest
from tests.support.recruiters import HERE, STUDY_ID, press
from tests.support.studies import Person, make_study, query

DRAFT = {"description": "A game.", "minutes": 25, "places": 2, "version": 1}
CODES = {"finished": "DONE1", "no_consent": "NOPE1", "failed_comprehension": "CODE-CHECK"}


@pytest.fixture
def config(config, prolific):
    return prolific.configure(config)


@pytest.fixture
def study(engine):
    recruiter = {"name": "prolific", "codes": CODES}
    fields = {"pay": {"reward": "4.35"}, "targets": {"near": 2}, "devices": ["desktop", "phone"]}
    return make_study(engine, recruiter=recruiter, **fields)


@pytest.fixture
def researcher(signed_in, study):
    return signed_in()


def fail_the_check(client, study, link):
    person = Person(client, study, link=link)
    person.consent()
    for attempt in (1, 2):
        person.answer_checks(attempt=attempt, rightly=False)


def test_the_draft_has_the_studys_link_reward_and_codes_and_is_made_once(
    engine, researcher, prolific
):
    assert "unpublished there" in researcher.post(f"{HERE}/draft", data=DRAFT).text
    assert "on Prolific already" in researcher.post(f"{HERE}/draft", data=DRAFT).text

    recruiter = latest(engine).version.spec.recruiter
    draft = prolific.studies[recruiter.prolific_study_id]
    assert (len(prolific.studies), draft["status"], draft["reward"]) == (2, "UNPUBLISHED", 435)
    assert "/s/study?PROLIFIC_PID={{%PROLIFIC_PID%}}&" in draft["external_study_url"]
    assert draft["device_compatibility"] == ["desktop", "mobile"]
    actions = {
        code["code"]: [a["action"] for a in code["actions"]] for code in draft["completion_codes"]
    }
    assert set(actions) == set(recruiter.codes.values())
    assert actions.pop("DONE1") == ["MANUALLY_REVIEW"]
    assert list(actions.values()) == [["REQUEST_RETURN"]] * 5
    assert "CODE-CHECK" not in actions


def test_a_draft_whose_reply_is_lost_keeps_its_codes_and_is_not_made_again_unasked(
    engine, researcher, prolific
):
    prolific.trouble = "fail"
    assert "enter its ID in Settings" in researcher.post(f"{HERE}/draft", data=DRAFT).text
    prolific.trouble = None
    assert "has been edited since" in researcher.post(f"{HERE}/draft", data=DRAFT).text
    again = DRAFT | {"version": 2}
    assert "Look on Prolific first" in researcher.post(f"{HERE}/draft", data=again).text

    codes = {code["code"] for code in prolific.studies["draft1"]["completion_codes"]}
    assert codes == set(latest(engine).version.spec.recruiter.codes.values())
    researcher.post(f"{HERE}/draft", data=again | {"none_exists": True}).raise_for_status()
    assert len(prolific.studies) == 3


def test_a_draft_in_another_currency_says_so_at_once(researcher, prolific):
    prolific.currency = "USD"
    assert "but Prolific pays in USD" in researcher.post(f"{HERE}/draft", data=DRAFT).text


def test_those_turned_away_count_as_places_which_one_press_adds(
    client, study, researcher, prolific
):
    fail_the_check(client, study, prolific.send("failer"))
    assert "to <strong>3</strong> in all" in researcher.get(HERE).text
    prolific.send("decliner", study_code="NOPE1")
    fail_the_check(client, study, prolific.send("returner", "RETURNED"))

    page = researcher.get(f"{HERE}/places")
    assert "Add 2 places for 8.40 GBP?" in page.text
    assert "Places held by people who did not finish: 2." in page.text
    seen = {"digest": fields_of(page, "/places")["digest"]}
    assert (
        "Prolific has 4 places, which is enough"
        in researcher.post(f"{HERE}/places", data=seen).text
    )
    assert "this request added none" in researcher.post(f"{HERE}/places", data=seen).text
    assert prolific.studies[STUDY_ID]["total_available_places"] == 4


def test_those_turned_away_are_asked_once_to_return_and_no_finisher_is(
    engine, client, study, researcher, prolific
):
    fail_the_check(client, study, prolific.send("failer"))
    Person(client, study, link=prolific.send("finisher")).complete().post("withdraw")
    Person(client, study, link=prolific.send("unsent")).start()
    long_ago = datetime(2026, 3, 1, tzinfo=UTC)
    prolific.send("decliner", study_code="NOPE1", started_at=long_ago.isoformat())
    prolific.send("lost", study_code="DONE1")
    prolific.send("stranger")

    page = researcher.post(f"{HERE}/reconcile").text
    assert f"{long_ago + timedelta(days=21):%Y-%m-%d}" in page
    press(researcher, "return").raise_for_status()
    assert press(researcher, "return").status_code == 409

    assert prolific.asked_to_return == [
        ("sub-failer", "Did not pass the comprehension check."),
        ("sub-decliner", "Did not consent to take part."),
    ]
    listed = researcher.get(f"{HERE}/confirm?action=return").text
    assert "finisher</code>" not in listed
    assert "lost</code>" not in listed
    assert "decliner" not in str(query(engine, "SELECT * FROM prolific_requests, audit_log"))


def test_once_identifiers_are_removed_no_finisher_is_taken_for_a_stranger(
    engine, client, study, researcher, prolific
):
    Person(client, study, link=prolific.send("finisher")).complete()
    query(
        engine,
        "UPDATE study_versions SET spec = jsonb_set(spec::jsonb, :path, :id)",
        path=["recruiter", "prolific_study_id"],
        id=f'"{STUDY_ID}"',
    )
    researcher.post(f"{HERE}/reconcile")
    query(engine, "DELETE FROM recruiter_identities")

    page = researcher.post(f"{HERE}/reconcile").text

    assert "Ask them to return" not in page
    assert "Prolific has 2 places, which is enough" in page
    assert "nobody on this list" in researcher.get(f"{HERE}/confirm?action=return").text


def test_nothing_is_done_to_a_listing_that_leads_to_another_study(
    client, study, researcher, prolific
):
    fail_the_check(client, study, prolific.send("failer"))
    prolific.studies[STUDY_ID]["external_study_url"] = "https://lab.example/s/older?PROLIFIC_PID=1"
    assert "leads to older, and not to study" in researcher.get(f"{HERE}/places").text
