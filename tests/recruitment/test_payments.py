import re
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from tests.support.dashboard import fields_of
from tests.support.recruiters import HERE, STUDY_ID, TOKEN, confirmation, press
from tests.support.rig import wait_until
from tests.support.studies import Person, catch_up, make_study, query
from yoked.recruitment import prolific_api, prolific_bonuses
from yoked.recruitment.ledger import bonus_for
from yoked.studies.recruiting import PaySettings
from yoked.studies.store import edit_study
from yoked.studies.validation import parse_spec

PAY = {"reward": "3.00", "bonus_per_point": "0.01", "bonus_cap": "1.50"}
POINTS = {"a1": 30, "b2": 107, "c3": 999}
BONUSES = {"a1": [Decimal("0.30")], "b2": [Decimal("1.07")], "c3": [Decimal("1.50")]}


@pytest.fixture
def config(config, prolific):
    return prolific.configure(config)


@pytest.fixture
def study(engine):
    return make_study(engine, recruiter={"name": "prolific"}, pay=PAY)


@pytest.fixture
def people(engine, client, study, prolific):
    people = {name: Person(client, study, link=prolific.send(name)).complete() for name in POINTS}
    for name, person in people.items():
        sql = "UPDATE sessions SET points = :points WHERE id = :id"
        query(engine, sql, points=POINTS[name], id=person.session(engine).id)
    return people


@pytest.fixture
def researcher(signed_in, people):
    researcher = signed_in()
    researcher.post(f"{HERE}/reconcile").raise_for_status()
    return researcher


def settle(researcher, *, paid, batch=1):
    return researcher.post(f"{HERE}/batches/{batch}", data={"paid": paid})


def age_batches(engine):
    query(engine, "UPDATE payment_batches SET created_at = now() - interval '1 hour'")


def batches(engine):
    rows = query(engine, "SELECT status, total FROM payment_batches ORDER BY id")
    return [(status, str(total)) for status, total in rows]


@pytest.mark.parametrize(
    ("points", "bonus"), [(0, "0.00"), (5, "0.01"), (115, "0.12"), (2675, "2.68"), (10**6, "3.00")]
)
def test_a_bonus_is_exact_rounds_half_up_and_is_capped(points, bonus):
    assert str(bonus_for(points, PaySettings(bonus_per_point="0.001", bonus_cap=3))) == bonus


def test_the_confirmation_shows_the_total_and_each_person_is_paid_once(
    engine, researcher, prolific
):
    page = researcher.get(f"{HERE}/confirm?action=pay").text
    assert "Pay 2.87 GBP to 3 people?" in page
    assert re.findall(r"<dd>([\d.]+)", page) == ["2.87", "0.95", "0.19", "4.01"]
    seen = confirmation(researcher, "pay")
    assert researcher.post(f"{HERE}/pay", data=seen).status_code == 200
    assert researcher.post(f"{HERE}/pay", data=seen).status_code == 409
    assert press(researcher, "pay").status_code == press(researcher, "list").status_code == 409
    assert prolific.paid == BONUSES
    logged = str(query(engine, "SELECT * FROM audit_log WHERE action = 'payment'"))
    assert "2.87 GBP to 3 people" in logged
    assert TOKEN not in logged + researcher.get(HERE).text


def test_the_excluded_and_the_withdrawn_are_paid_but_no_preview_or_simulation(
    engine, client, study, people, researcher, prolific
):
    query(engine, "UPDATE sessions SET override_included = false")
    people["b2"].post("withdraw")
    Person.simulated(engine, client, study).complete()
    Person(client, study, link=prolific.send("d4", "ACTIVE")).start().play(0, 20)
    press(researcher, "pay")
    assert prolific.paid == BONUSES


def test_two_people_pressing_pay_pay_once(researcher, prolific):
    prolific.queue = []
    seen = confirmation(researcher, "pay")
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: researcher.post(f"{HERE}/pay", data=seen), range(4)))
    assert sorted(reply.status_code for reply in replies) == [200, 409, 409, 409]
    prolific.work()
    assert prolific.paid == BONUSES


def test_someone_who_finishes_after_the_confirmation_stops_it(client, study, researcher, prolific):
    seen = confirmation(researcher, "pay")
    Person(client, study, link=prolific.send("d4")).complete()
    assert researcher.post(f"{HERE}/pay", data=seen).status_code == 409
    assert prolific.paid == {}


@pytest.mark.parametrize("trouble", ["hang", "fail"])
def test_a_payment_without_an_answer_is_uncertain_and_never_repeated(
    researcher, prolific, monkeypatch, trouble
):
    monkeypatch.setattr(prolific_api, "TIMEOUT_SECONDS", 3)
    prolific.trouble, prolific.queue = trouble, []
    assert "may or may not have been paid" in press(researcher, "pay").text
    assert "Uncertain" in researcher.get(HERE).text
    assert press(researcher, "pay").status_code == 409
    assert "ten minutes" in researcher.post(f"{HERE}/batches/1", data={"paid": "false"}).text
    assert researcher.post(f"{HERE}/batches/1", data={"paid": "true"}).status_code == 200
    prolific.work()
    assert prolific.paid == BONUSES


def test_a_batch_that_prolific_shows_as_paid_cannot_be_called_unpaid(engine, researcher, prolific):
    prolific.trouble = "fail"
    press(researcher, "pay")
    age_batches(engine)
    assert "it was paid. Prolific shows every bonus" in settle(researcher, paid=False).text
    assert press(researcher, "pay").status_code == 409
    assert (prolific.paid, batches(engine)) == (BONUSES, [("paid", "2.87")])


def test_an_accepted_batch_is_paid_only_as_far_as_prolific_shows(engine, researcher, prolific):
    prolific.queue = []
    press(researcher, "pay")
    prolific.queue.pop(0)()
    prolific.queue = None
    assert "Queued at Prolific" in researcher.post(f"{HERE}/reconcile").text
    age_batches(engine)
    settle(researcher, paid=False).raise_for_status()
    press(researcher, "pay")
    researcher.post(f"{HERE}/reconcile")
    assert prolific.paid == BONUSES
    assert batches(engine) == [("not_paid", "2.87"), ("paid", "0.30"), ("paid", "2.57")]


def test_a_list_wrongly_called_paid_can_be_put_right(engine, researcher, prolific):
    press(researcher, "list")
    settle(researcher, paid=True)
    assert settle(researcher, paid=False).status_code == 409, "Prolific may still be paying it"
    query(engine, "UPDATE payment_batches SET changed_at = now() - interval '1 hour'")
    assert "Prolific shows less than this" in researcher.post(f"{HERE}/reconcile").text
    settle(researcher, paid=False).raise_for_status()
    press(researcher, "pay")
    assert prolific.paid == BONUSES


def test_what_was_paid_by_hand_lessens_a_debt_by_just_that(researcher, prolific):
    prolific.paid |= {"a1": [Decimal("0.30")], "b2": [Decimal("0.05")]}
    assert "Prolific shows 0.05 as paid" in researcher.get(f"{HERE}/confirm?action=pay").text
    press(researcher, "pay")
    assert prolific.paid == BONUSES | {"b2": [Decimal("0.05"), Decimal("1.02")]}


def test_silence_about_bonuses_is_not_taken_for_none(people, researcher, prolific):
    prolific.reports_bonuses = False
    assert "not known how much" in researcher.get(f"{HERE}/confirm?action=pay").text
    assert press(researcher, "pay").status_code == press(researcher, "list").status_code == 409
    press(researcher, "pay", put_in=[people["b2"].state["participant"]])
    assert list(prolific.paid) == ["b2"]


def test_the_rejected_and_the_unknown_are_marked_and_anyone_can_be_left_out(
    people, researcher, prolific
):
    prolific.submissions["sub-a1"]["status"] = "REJECTED"
    del prolific.submissions["sub-b2"]
    researcher.post(f"{HERE}/reconcile")
    page = researcher.get(f"{HERE}/confirm?action=list").text
    for words in ("List 1.50 GBP for 1 person", "Rejected on Prolific", "no such submission"):
        assert words in page
    a1, c3 = (people[name].state["participant"] for name in ("a1", "c3"))
    assert ">a1,0.30<" in press(researcher, "list", put_in=[a1], left_out=[c3]).text


def test_a_ticked_box_pays_nobody_and_whoever_is_left_out_stays_out(people, researcher, prolific):
    ticked = {"now_out": people["a1"].state["participant"]}
    page = researcher.post(f"{HERE}/pay", data=confirmation(researcher, "pay") | ticked)
    assert ("Pay 2.57 GBP to 2 people?" in page.text, prolific.paid) == (True, {})
    prolific.submissions["sub-a1"]["status"] = "REJECTED"
    researcher.post(f"{HERE}/pay", data=fields_of(researcher.get(page.url), "/pay"))
    assert list(prolific.paid) == ["b2", "c3"]


def test_a_list_leaves_out_what_was_just_paid_by_hand(researcher, prolific):
    prolific.paid["a1"].append(Decimal("0.30"))
    assert ">b2,1.07\nc3,1.50<" in press(researcher, "list").text


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"currency": "USD"}, "Prolific pays this study&#39;s in USD"),
        ({"currency": None}, "tick the box"),
        ({"trouble": "cents"}, "2.87 in all for 0.02"),
        ({"trouble": "gap"}, "list of submissions broke off"),
        ({"trouble": "short"}, "listed 2 submissions, but says that there are 3"),
    ],
)
def test_nothing_is_paid_on_a_doubtful_answer(engine, researcher, prolific, fault, words):
    seen = confirmation(researcher, "pay")
    vars(prolific).update(fault)
    assert words in researcher.post(f"{HERE}/pay", data=seen).text
    assert (prolific.paid, batches(engine)) == ({}, [])


def test_the_rate_shown_is_the_one_that_each_person_was_offered(engine, study, researcher):
    raised = parse_spec(
        study.version.spec.model_dump() | {"pay": PAY | {"bonus_per_point": "0.05"}}
    )
    with engine.begin() as connection:
        edit_study(connection, study=study, spec=raised)
    assert "were offered: 0.01 a point up to 1.50." in researcher.get(HERE).text
    assert "107 × 0.01" in researcher.get(f"{HERE}/confirm?action=list").text


def test_approval_is_not_offered_again_while_prolific_works_on_it(engine, researcher, prolific):
    prolific.queue = []
    seen = confirmation(researcher, "approve")
    assert "Approve submissions" not in researcher.post(f"{HERE}/approve", data=seen).text
    assert researcher.post(f"{HERE}/approve", data=seen).status_code == 409
    assert len(prolific.approvals) == 3
    query(engine, "UPDATE prolific_requests SET asked_at = now() - interval '1 hour'")
    assert "Approve submissions" in researcher.post(f"{HERE}/reconcile").text


def test_a_quota_samples_children_are_followed_but_no_other_study(
    client, study, researcher, prolific
):
    prolific.studies["parent"] = prolific.studies[STUDY_ID].copy()
    prolific.studies["sibling"] = prolific.studies["parent"] | {"parent": "parent"}
    prolific.studies["unrelated"] = prolific.studies["parent"].copy()
    prolific.studies[STUDY_ID]["parent"] = "parent"
    for name in ("sibling", "unrelated"):
        Person(client, study, link=prolific.send(name, study=name)).complete()
    prolific.send("of_unrelated", study="unrelated")
    press(researcher, "pay")
    assert set(prolific.paid) == {*BONUSES, "sibling"}
    assert "match no session" not in researcher.get(HERE).text


def test_a_hung_prolific_holds_nothing_that_participants_need(client, study, researcher, prolific):
    link, prolific.frozen = prolific.send("d4"), True
    with ThreadPoolExecutor(17) as pool:
        presses = [pool.submit(researcher.post, f"{HERE}/reconcile") for _ in range(17)]
        try:
            wait_until(lambda: prolific.waiting == sum(not each.done() for each in presses) == 1)
            assert researcher.app.state.engine.pool.checkedout() == 0
            assert Person(researcher, study, link=link).complete().state["status"] == "finished"
            press(researcher, "list").raise_for_status()
        finally:
            prolific.frozen = False
    refused = [each.result().text for each in presses if each.result().status_code == 409]
    assert len(refused) == 16
    assert "still answering an earlier request" in refused[0]


def test_a_refused_payment_can_be_made_later(researcher, prolific):
    prolific.trouble = "refuse"
    page = press(researcher, "pay").text
    assert "No. balance: Not enough funds. Batch 1 was not paid." in page
    assert "See how things stand" in page
    prolific.trouble, prolific.busy_replies = None, 1
    press(researcher, "pay").raise_for_status()
    assert prolific.paid == BONUSES


def test_many_bonuses_go_in_several_batches(researcher, prolific, monkeypatch):
    monkeypatch.setattr(prolific_bonuses, "MAX_BATCH", 2)
    press(researcher, "pay")
    assert [len(lines) for lines in prolific.set_up.values()][-2:] == [2, 1]
    assert prolific.paid == BONUSES


def test_people_on_a_pasted_list_are_not_paid_through_the_api_as_well(researcher, prolific):
    assert "a1,0.30\nb2,1.07\nc3,1.50<" in press(researcher, "list").text
    assert press(researcher, "pay").status_code == 409
    researcher.post(f"{HERE}/batches/1", data={"paid": "false"})
    press(researcher, "pay")
    assert prolific.paid == BONUSES


def test_after_a_restore_paying_waits_for_a_check(engine, people, researcher, prolific):
    prolific.paid["a1"].append(Decimal("0.30"))
    query(engine, "INSERT INTO restores DEFAULT VALUES")
    assert "Paying is locked" in researcher.get(HERE).text
    assert {press(researcher, action).status_code for action in ("list", "pay", "approve")} == {409}

    found = {"already_paid": people["a1"].session(engine).id}
    assert researcher.post(f"{HERE}/check", data=found).status_code == 422
    researcher.post(f"{HERE}/check", data=found | {"checked": "true"}).raise_for_status()
    press(researcher, "pay")
    assert prolific.paid == BONUSES


def test_disagreements_are_shown_and_only_finishers_approved(
    engine, client, study, researcher, prolific
):
    prolific.submissions["sub-a1"]["status"] = "TIMED-OUT"
    Person(client, study, link=prolific.send("unfinished")).start()
    leaver = Person(client, study, link=prolific.send("leaver", "RETURNED")).start()
    invented = prolific.send("stranger") | {"PROLIFIC_PID": "impostor"}
    Person(client, study, link=invented).complete()

    page = researcher.post(f"{HERE}/reconcile").text
    assert "Finished here, but timed out on Prolific" in page
    assert "Not finished here, but awaiting review on Prolific" in page
    assert "Prolific listed no such submission" in page
    assert "match no session here: 1" in page
    assert leaver.session(engine).status == "timed_out"
    assert "6.00 GBP" in researcher.get(f"{HERE}/confirm?action=approve").text
    press(researcher, "approve")
    approved = [id_ for id_, each in prolific.submissions.items() if each["status"] == "APPROVED"]
    assert approved == ["sub-b2", "sub-c3"]


def test_the_token_does_not_follow_a_link_to_another_host(researcher, prolific):
    prolific.next_page_host = "localhost"
    assert "the token stays here" in researcher.post(f"{HERE}/reconcile").text


def test_the_page_says_how_many_places_to_add_and_their_cost(engine, client, signed_in, prolific):
    pay = {"reward": "3.00", "fee_percent": "33.3"}
    study = make_study(
        engine, recruiter={"name": "prolific"}, pay=pay, targets={"near": 2}, max_enrolments=3
    )
    for name in ("a1", "b2"):
        Person(client, study, link=prolific.send(name)).complete(question_aids="pen")
    catch_up(engine)
    page = signed_in().get(HERE).text
    assert "to <strong>3</strong> in all" in page
    assert "<dd>4.00" in page
    assert "leaves the targets 1 short" in page


def test_identifiers_go_only_from_a_closed_study_and_not_unasked_with_debts(engine, researcher):
    remove = f"{HERE}/remove-identifiers"
    assert "Close the study first" in researcher.post(remove).text
    researcher.post("/admin/studies/study/status", data={"status": "closed"})
    assert "unpaid bonuses: 3" in researcher.post(remove).text
    press(researcher, "pay")
    assert "unsettled batches: 1" in researcher.post(remove).text
    researcher.post(f"{HERE}/reconcile")
    # A form's key is random, and now and then holds any two characters.
    page = re.sub(r'name="form_key" value="[\w-]+"', "", researcher.post(remove).text)
    assert "a1" not in page.split("<main")[1]
    assert query(engine, "SELECT * FROM recruiter_identities") == []
    assert query(engine, "SELECT count(*) FROM payments") == [(3,)]
