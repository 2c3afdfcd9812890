"""A design with a night in it: who may come back when, what they are owed, and what is kept."""

import re
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from bs4 import BeautifulSoup

from tests.support.dashboard import save
from tests.support.datasets import export, load, table
from tests.support.studies import Person, catch_up, make_study, query
from tests.support.visits import NIGHT, pass_hours
from tests.twins.lab import folder  # noqa: F401
from yoked import api
from yoked.analysis.training import train
from yoked.recruitment.checklist import run_checklist
from yoked.recruitment.ledger import read_ledger
from yoked.recruitment.quotes import bonuses_owed
from yoked.recruitment.sona import without_credit
from yoked.sessions.balance import count_places, time_out_silent
from yoked.sessions.preview import start_preview
from yoked.studies.recruiting import PaySettings
from yoked.studies.store import set_status
from yoked.web.dashboard.study_form.estimate import estimate_of

PROLIFIC = {
    "name": "prolific",
    "codes": {"finished": "LAST"},
    "visit_codes": ["FIRST"],
    "later_study_ids": ["study-two"],
}
PAY = {"reward": "2", "bonus_per_point": "0.01", "bonus_cap": "9"}


def overnight(engine, **fields):
    return make_study(engine, short=False, settings=NIGHT, **fields)


def link(person, submission="one"):
    return {"PROLIFIC_PID": person, "SESSION_ID": submission, "STUDY_ID": f"study-{submission}"}


def after_first_visit(client, study, **options):
    person = Person(client, study, **options).start().play()
    person.finish().raise_for_status()
    return person


def come_back(person):
    """Plays the second visit, up to its questionnaire."""
    person.post("visits").raise_for_status()
    return person.start().play(12)


def test_the_second_visit_opens_and_closes_by_the_servers_clock(engine, client):
    study = overnight(engine, recruiter=PROLIFIC)
    person = Person(client, study, link=link("p")).start().play(0, 11)
    assert (len(person.state["steps"]), person.state["visits"]) == (12, 2)
    assert person.finish().status_code == 409
    assert "FIRST" not in person.request("GET", "/api/session").text
    person.play(11)
    assert person.send({"trial_index": 12, "response_rad": 1}).json()["set_aside"] == 1
    wait = person.finish().json()["wait"]
    assert (wait["stage"], wait["code"], wait["url"][-8:]) == ("early", "FIRST", "cc=FIRST")
    for hours, stage in ((11.9, "early"), (24.2, "lapsed")):
        pass_hours(engine, hours)
        state = person.post("visits").json()
        assert (state["status"], state["wait"]["stage"], state["steps"]) == ("waiting", stage, [])
    assert query(engine, "SELECT count(*) FROM trials") == [(12,)]


def test_a_wait_holds_a_place_until_it_lapses_and_a_first_visit_counts_as_enrolled(engine, client):
    study = overnight(engine, targets={"near": 1}, max_enrolments=2)
    after_first_visit(client, study)
    for hours, free in ((20, 0), (20, 1)):
        pass_hours(engine, hours)
        with engine.begin() as connection:
            time_out_silent(connection)
            balance = count_places(connection, version=study.version)
        assert (balance.free, balance.enrolled) == (free, 1)


def test_someone_comes_back_to_a_closed_study_and_their_delay_is_exported(engine, client, tmp_path):
    study = overnight(engine, recruiter=PROLIFIC)
    first = after_first_visit(client, study, link=link("p"))
    with engine.begin() as connection:
        set_status(connection, study=study, status="closed")
    pass_hours(engine, 20)
    again = Person(client, study, link=link("p", "two"))
    body = {"token": again.token, "link": again.link}
    again.request("POST", "/api/studies/study/resume", body).raise_for_status()
    again.post("runs")
    come_back(again)
    assert first.post("finish", {"answers": {}, "visit": 1}).json()["status"] == "running"
    assert again.finish().json()["exit"]["code"] == "LAST"
    for hours, submission, status in ((0, "two", 200), (200, "two", 404), (0, "one", 200)):
        pass_hours(engine, hours)
        other = Person(client, study, link=link("p", submission))
        body = {"token": other.token, "link": other.link}
        assert other.request("POST", "/api/studies/study/resume", body).status_code == status
    catch_up(engine)
    out = export(engine, tmp_path / "out")
    waited = table(out, "trials").drop_nulls("waited_hours")
    assert waited["trial_index", "waited_hours"].rows() == [(12, pytest.approx(20, abs=0.1))]
    assert "long_gap" not in (table(out, "participants")["flags"][0] or "")
    load(engine, "again", out)
    assert table(export(engine, tmp_path / "again", slug="again"), "trials").equals(
        table(out, "trials")
    )


def test_the_delay_runs_to_the_first_trial_and_not_to_the_button(engine, client, tmp_path):
    person = after_first_visit(client, overnight(engine))
    pass_hours(engine, 13)
    person.post("visits").raise_for_status()
    pass_hours(engine, 47)
    person.start().play(12).finish().raise_for_status()
    catch_up(engine)
    out = export(engine, tmp_path / "out")
    assert table(out, "trials")["waited_hours"][12] == pytest.approx(60, abs=0.1)
    assert "late_visit" in table(out, "participants")["flags"][0]


def test_a_last_trial_that_stayed_in_the_browser_does_not_restart_the_wait(engine, client):
    person = Person(client, overnight(engine)).start()
    for at, response in enumerate(person.responses):
        response |= {"run": 1, "onset_ms": 3_000 * at}
    person.play(0, 11)
    pass_hours(engine, 20)
    assert person.play(11).finish().json()["wait"]["stage"] == "due"


def test_a_computer_that_slept_during_a_visit_does_not_shorten_the_wait(engine, client):
    person = Person(client, overnight(engine)).start()
    for at, response in enumerate(person.responses):
        response |= {"run": 1, "onset_ms": 3_000 * at}
    person.play(0, 9)
    pass_hours(engine, 20)
    for at in (9, 10, 11):
        pass_hours(engine, 3 / 3600)
        person.play(at, at + 1)
    assert person.finish().json()["wait"]["stage"] == "early"


def test_whoever_withdraws_after_a_visit_keeps_its_pay_and_is_not_invited(
    engine, client, signed_in
):
    study = overnight(engine, recruiter=PROLIFIC)
    names = ("early", "due", "midway", "finished")
    early, due, midway, finished = (after_first_visit(client, study, link=link(n)) for n in names)
    early.post("withdraw")
    assert early.state["exit"]["url"].endswith("cc=FIRST")
    pass_hours(engine, 20)
    come_back(midway)
    come_back(finished).finish()
    beginner = Person(client, study, link=link("beginner")).start().play(0, 5)
    states = [each.post("withdraw").json() for each in (due, midway, finished, beginner)]
    assert [each["earned"] for each in states] == ["visit", "visit", "study", None]
    assert (due.state["exit"]["code"], due.state["exit"]["url"]) == ("FIRST", None)
    assert signed_in().get("/admin/studies/study/invitations").text.split() == ["finished"]


def test_the_monitor_says_when_each_window_opens_or_closes(engine, client, signed_in):
    person, researcher = after_first_visit(client, overnight(engine)), signed_in()
    stages = ((0, "from", "opens_at"), (20, "until", "closes_at"), (20, "since", "closes_at"))
    for hours, word, edge in stages:
        pass_hours(engine, hours)
        page = BeautifulSoup(researcher.get("/admin/studies/study").text, "html.parser")
        shown = page.select_one(".roster .help time")
        assert shown.parent.text.startswith(word)
        moment = getattr(person.session(engine), edge).replace(microsecond=0)
        assert datetime.fromisoformat(shown["datetime"]) == moment


def test_a_visit_ends_for_someone_who_left_after_its_last_trial(engine, client):
    study = overnight(engine)
    Person(client, study).start().play()
    Person(client, study).start().play(0, 11)
    pass_hours(engine, 20)
    with engine.begin() as connection:
        time_out_silent(connection)
    found = query(engine, "SELECT status, opens_at < now() FROM sessions ORDER BY id")
    assert found == [("waiting", True), ("timed_out", None)]


def test_trials_of_a_visit_whose_beginning_a_restore_undid_are_stored(engine, client):
    person = after_first_visit(client, overnight(engine))
    trial = {"trial_index": 12, "response_rad": 1}
    assert person.send(trial).json()["set_aside"] == 1
    query(engine, "DELETE FROM set_aside")
    pass_hours(engine, 20)
    assert person.send(trial).json()["set_aside"] == 0
    assert query(engine, "SELECT status, visit, trials_stored FROM sessions") == [
        ("running", 2, 13)
    ]


def test_an_arm_without_the_wait_finishes_with_the_first_visits_code(engine, client):
    factors = {"delay": {"night": {}, "none": {"phases": [{"name": "a", "sets": ["a", "b"]}]}}}
    study = overnight(engine, recruiter=PROLIFIC, factors=factors)
    people = [after_first_visit(client, study, link=link(name)) for name in ("p", "q")]
    ways = [(person.state["exit"] or person.state["wait"])["code"] for person in people]
    assert {person.state["status"] for person in people} == {"waiting", "finished"}
    assert ways == ["FIRST", "FIRST"]
    assert [person.post("withdraw").json()["exit"]["code"] for person in people] == ways


AT_ONCE = [{k: v for k, v in each.items() if k != "wait_hours"} for each in NIGHT["phases"]]
FIRST_VISITS_WORTH = [{"name": "a", "sets": ["a", "b"], "blocks": 1}]


@pytest.mark.parametrize(("phases", "extra"), [(AT_ONCE, Decimal("1.50")), (FIRST_VISITS_WORTH, 0)])
def test_the_same_trials_earn_the_same_with_or_without_the_wait(
    engine, client, signed_in, phases, extra
):
    factors = {"delay": {"night": {}, "none": {"phases": phases}}}
    pay = {"reward": "2", "later_reward": "1.50"}
    study = overnight(engine, recruiter=PROLIFIC, factors=factors, pay=pay)
    people = [after_first_visit(client, study, link=link(name)) for name in ("p", "q")]
    waiter, other = sorted(people, key=lambda person: person.state["status"] != "waiting")
    pass_hours(engine, 20)
    come_back(waiter).finish().raise_for_status()
    with engine.connect() as connection:
        owed = {line.participant: line.due for line in read_ledger(connection, study)}
    assert owed == {waiter.state["participant"]: 0, other.state["participant"]: extra}
    listed = signed_in().get("/admin/studies/study/recruitment/confirm?action=list").text
    assert ("1.50 for later trials" in listed) == bool(extra)
    spec = study.version.spec
    assert estimate_of(spec, study.version.task).cost == 150 * (2 + Decimal("1.50") + 2 + extra)
    unset = spec.model_copy(update={"pay": PaySettings(reward=2)})
    checks = run_checklist(unset, public_url="https://x")
    assert [each.level for each in checks if each.name == "equal_pay"] == ["blocks"] * bool(extra)


def test_a_sona_code_alone_opens_nothing_and_credit_is_due_after_the_first_visit(engine, client):
    url = "https://x.test/services/SonaAPI.svc/WebstudyCredit?experiment_id=1&credit_token=t"
    study = overnight(engine, recruiter={"name": "sona", "sona_credit_url": url})
    after_first_visit(client, study, link={"survey_code": "1234"})
    pass_hours(engine, 20)
    guesser = Person(client, study, link={"survey_code": "1234"})
    body = {"token": guesser.token, "link": guesser.link}
    assert guesser.request("POST", "/api/studies/study/resume", body).status_code == 404
    assert guesser.consent().status_code == 409
    with engine.connect() as connection:
        assert [row.person_id for row in without_credit(connection, study)] == ["1234"]


def test_a_bonus_is_owed_once_no_more_can_be_earned(engine, client, signed_in):
    study = overnight(engine, recruiter=PROLIFIC, pay=PAY)
    names = ("finishes", "lapses", "withdraws", "breaks-off")
    people = {name: after_first_visit(client, study, link=link(name)) for name in names}
    query(engine, "UPDATE sessions SET points = 50")

    def owed():
        with engine.connect() as connection:
            ledger = read_ledger(connection, study)
        assert all(line.finished and not line.was_turned_away for line in ledger)
        return {line.payee: line.due for line in bonuses_owed(ledger).lines}

    def invited():
        return signed_in().get("/admin/studies/study/invitations").text.split()

    assert (owed(), invited()) == ({}, [])
    assert people["withdraws"].post("withdraw").json()["exit"]["code"] == "FIRST"
    pass_hours(engine, 20)
    assert invited() == ["finishes", "lapses", "breaks-off"]
    assert "3 may begin their next visit now" in signed_in().get("/admin/studies/study").text
    come_back(people["finishes"]).finish().raise_for_status()
    people["breaks-off"].post("visits")
    assert sorted(invited()) == ["breaks-off", "finishes", "lapses"]
    earned = Decimal(people["finishes"].state["points"]) / 100
    half = Decimal("0.50")
    assert owed() == {"finishes": earned, "withdraws": half}
    pass_hours(engine, 20)
    assert owed() == {"finishes": earned, "lapses": half, "withdraws": half}
    assert sorted(invited()) == ["breaks-off", "finishes"]
    pass_hours(engine, 24)
    assert owed()["breaks-off"] == half


@pytest.mark.parametrize(
    ("study_id", "status"), [("study-two", 200), ("study-one", 404), ("made-up", 404), ("", 404)]
)
def test_a_persons_id_leads_back_only_from_a_later_visits_study(engine, client, study_id, status):
    study = overnight(engine, recruiter=PROLIFIC)
    after_first_visit(client, study, link=link("p"))
    pass_hours(engine, 20)
    other = Person(client, study, link=link("p", "two") | {"STUDY_ID": study_id})
    body = {"token": other.token, "link": other.link}
    assert other.request("POST", "/api/studies/study/resume", body).status_code == status
    assert other.consent().is_success == (status == 200)


def test_a_study_that_lacks_the_later_id_loses_nobody(engine, client, signed_in):
    study, researcher = overnight(engine, recruiter=PROLIFIC | {"later_study_ids": []}), signed_in()
    first = after_first_visit(client, study, link=link("p"))
    pass_hours(engine, 20)
    assert 'id="before-inviting"' in researcher.get("/admin/studies/study").text
    other = Person(client, study, link=link("p", "two"))
    refusal = other.consent()
    assert refusal.status_code == 409
    assert "the link that you were shown" in refusal.json()["detail"]
    # With that, the page would show the code for giving the place back.
    assert "link" not in refusal.json().get("problems", {})
    save(researcher, {"recruiter.later_study_ids": "study-two"})
    assert 'id="before-inviting"' not in researcher.get("/admin/studies/study").text
    assert other.consent().json()["participant"] == first.state["participant"]


def test_a_recruited_study_needs_the_id_of_each_later_visits_study(engine):
    spec = overnight(engine, recruiter=PROLIFIC).version.spec
    for ids, levels in (((), ["blocks"]), (("study-two",), [])):
        recruiter = spec.recruiter.model_copy(update={"later_study_ids": ids})
        checks = run_checklist(
            spec.model_copy(update={"recruiter": recruiter}), public_url="https://x"
        )
        assert [check.level for check in checks if check.name == "later_studies"] == levels


def test_a_recruited_study_needs_a_code_of_its_own_for_each_visit(engine):
    spec = overnight(engine, recruiter=PROLIFIC).version.spec
    for codes, blocked in (((), True), (("LAST",), True), (("FIRST",), False)):
        recruiter = spec.recruiter.model_copy(update={"visit_codes": codes})
        checks = run_checklist(
            spec.model_copy(update={"recruiter": recruiter}), public_url="https://x"
        )
        assert any(check.name == "visit_codes" for check in checks) == blocked


def test_a_sona_study_with_a_wait_needs_its_credit_url(engine):
    spec = overnight(engine, recruiter={"name": "sona"}).version.spec
    assert "visit_credit" in {check.name for check in run_checklist(spec, public_url="https://x")}


def test_previews_and_simulated_people_do_not_wait(engine, client):
    study = overnight(engine)
    assert Person.simulated(engine, client, study).complete().state["status"] == "finished"
    with engine.begin() as connection:
        tokens = [
            start_preview(connection, study=study, condition="near", phase=phase, shortened=False)
            for phase in ("a", "retest")
        ]
    assert after_first_visit(client, study, token=tokens[0]).state["wait"]["stage"] == "due"
    assert Person(client, study, token=tokens[1]).complete().state["status"] == "finished"


def test_the_model_in_the_docs_forgets_by_the_real_delay(engine, client, folder, tmp_path):  # noqa: F811
    page = (Path(__file__).parents[2] / "docs/visits.md").read_text()
    code = re.search(r"```py\n(.*?)```", page, re.DOTALL)[1]
    (folder / "fading.py").write_text(f"import numpy as np\n{code}")
    person = after_first_visit(client, overnight(engine))
    pass_hours(engine, 30)
    come_back(person).finish().raise_for_status()
    dataset = api.with_twins(api.load(export(engine, tmp_path / "out")), own={"model": "fading"})
    session = dataset.sessions[0].data
    lessons = api.twin_lessons(dataset, session.participant, "own")
    assert lessons.elapsed_hours == pytest.approx(30 * (np.arange(len(lessons)) == 12), abs=0.1)
    twin = dataset.twins[-1]
    for trials in (11, 12, 13, 24):
        live = train(dataset.task, twin, session.first(trials), summarise=False, kept_as=1)
    fresh = train(dataset.task, twin, session, summarise=False)
    assert list(live.answers["response_rad"]) == list(fresh.answers["response_rad"])
    before, after = (
        api.twin_module(dataset, session.participant, "own", trials=n).model.weights
        for n in (12, 13)
    )
    of_a = np.unique(session.trials["plant"][:12])
    assert after[..., of_a] == pytest.approx(before[..., of_a] * 0.5 ** (30 / 24), rel=0.01)
