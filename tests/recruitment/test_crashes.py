"""Someone whose uploaded experiment crashes is owed for what they did."""

from decimal import Decimal

import pytest
from bs4 import BeautifulSoup

from tests.support.experiments import make_hosted
from tests.support.hosted import Guest
from tests.support.recruiters import HERE, press
from tests.support.studies import query
from tests.support.visits import pass_hours
from yoked.recruitment.asking import PastRequests
from yoked.recruitment.ledger import read_ledger
from yoked.recruitment.prolific_reviews import waiting_to_return
from yoked.recruitment.quotes import bonuses_owed, submissions_to_approve


@pytest.fixture
def config(config, prolific):
    return prolific.configure(config)


@pytest.fixture
def study(engine):
    return make_hosted(
        engine,
        settings={"points_column": "won", "may_restart": True},
        recruiter={"name": "prolific"},
        pay={"reward": "3", "bonus_per_point": "0.01", "bonus_cap": "2"},
    )


def crash(guest):
    event = {"run": guest.run, "number": 0, "name": "crashed", "at_ms": 1, "detail": "Oops"}
    guest.send(events=[event]).raise_for_status()
    return guest


def listed(researcher):
    page = BeautifulSoup(researcher.get(HERE).text, "html.parser")
    return [cell.text for cell in page.select("#crashed td code")]


def test_only_those_who_worked_and_were_stopped_are_owed(
    engine, client, study, prolific, signed_in
):
    def begin(name):
        return Guest(client, study, link=prolific.send(name)).begin()

    crash(begin("stopped").record({"won": 40}))
    crash(begin("did-nothing"))
    begin("wandered-off").record({"won": 40})
    crash(begin("began-again").record({"won": 40})).begin().record({"won": 1})
    researcher = signed_in()
    researcher.post(f"{HERE}/reconcile").raise_for_status()
    assert listed(researcher) == ["stopped"]
    with engine.connect() as connection:
        ledger = read_ledger(connection, study)
        (entry,) = submissions_to_approve(ledger, PastRequests(connection, study)).entries
    assert (entry.payee, entry.included) == ("stopped", False)
    assert (waiting_to_return(ledger, None).count, bonuses_owed(ledger).entries) == (3, [])
    assert "Pay for their time first" in researcher.get(f"{HERE}/confirm?action=return").text

    pass_hours(engine, 25)
    with engine.connect() as connection:
        owed = bonuses_owed(read_ledger(connection, study)).lines
    assert [(line.payee, line.due) for line in owed] == [("stopped", Decimal("0.40"))]
    prolific.submissions["sub-stopped"]["status"] = "APPROVED"
    researcher.post(f"{HERE}/reconcile").raise_for_status()
    assert listed(researcher) == []
    assert "but approved on Prolific" not in researcher.get(HERE).text


def test_their_identifiers_are_not_removed_unawares(engine, client, study, prolific, signed_in):
    crash(Guest(client, study, link=prolific.send("stopped")).begin().record({}))
    pass_hours(engine, 25)
    query(engine, "UPDATE sessions SET status = 'timed_out'")
    query(engine, "UPDATE studies SET status = 'closed'")
    refusal = signed_in().post(f"{HERE}/remove-identifiers")
    assert (refusal.status_code, "people to pay after a crash: 1" in refusal.text) == (409, True)


def test_they_can_be_approved_straight_after_their_bonus(
    engine, client, study, prolific, signed_in
):
    crash(Guest(client, study, link=prolific.send("stopped")).begin().record({"won": 40}))
    pass_hours(engine, 25)
    researcher = signed_in()
    press(researcher, "pay").raise_for_status()
    press(researcher, "approve", put_in=query(engine, "SELECT participant FROM sessions")[0][0])
    assert prolific.submissions["sub-stopped"]["status"] == "APPROVED"
    assert prolific.paid == {"stopped": [Decimal("0.40")]}
