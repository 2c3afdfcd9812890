"""Someone whose uploaded experiment crashes is owed for what they did."""

from decimal import Decimal

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from tests.support.accounts import sign_in_page
from tests.support.browser import PHONE
from tests.support.browser_axe import assert_accessible
from tests.support.experiments import make_hosted
from tests.support.hosted import Guest
from tests.support.recruiters import HERE, confirmation, press
from tests.support.studies import query
from tests.support.visits import pass_hours
from yoked.recruitment.asking import PastRequests
from yoked.recruitment.ledger import read_ledger
from yoked.recruitment.prolific_reviews import waiting_to_return
from yoked.recruitment.quotes import bonuses_owed, bonuses_to_send, submissions_to_approve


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


def crash(guest, at_ms=290_000):
    event = {"run": guest.run, "number": 0, "name": "crashed", "at_ms": at_ms, "detail": "Oh"}
    guest.send(events=[event]).raise_for_status()
    return guest


def code(engine):
    return query(engine, "SELECT participant FROM sessions")[0].participant


def listed(researcher):
    page = BeautifulSoup(researcher.get(HERE).text, "html.parser")
    return [cell.text for cell in page.select("#crashed td code")]


def form_for_time(researcher, session=1):
    page = BeautifulSoup(researcher.get(HERE).text, "html.parser")
    form = page.select_one(f'form[action$="/time/{session}"]')
    buttons = {button.text: button["value"] for button in form.select("button")}
    return form.select_one("[name=seen]")["value"], buttons


def mark(researcher, amount="0", *, button="Mark as paid", form=None):
    seen, buttons = form or form_for_time(researcher)
    fields = {"seen": seen, "paid": buttons[button], "as_bonus": amount}
    return researcher.post(f"{HERE}/time/1", data=fields)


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
    assert refusal.status_code == 409
    assert "not marked as paid after a crash: 1" in refusal.text


def test_they_can_be_approved_straight_after_their_bonus(
    engine, client, study, prolific, signed_in
):
    crash(Guest(client, study, link=prolific.send("stopped")).begin().record({"won": 40}))
    pass_hours(engine, 25)
    researcher = signed_in()
    press(researcher, "pay").raise_for_status()
    press(researcher, "approve", put_in=code(engine))
    assert listed(researcher) == []
    assert prolific.submissions["sub-stopped"]["status"] == "APPROVED"
    assert prolific.paid == {"stopped": [Decimal("0.40")]}


def owed(engine, study):
    with engine.connect() as connection:
        return [line.due for line in bonuses_owed(read_ledger(connection, study)).lines]


def test_a_bonus_for_their_time_is_not_taken_for_that_of_their_points(
    engine, client, study, prolific, signed_in
):
    crash(Guest(client, study, link=prolific.send("stopped")).begin().record({"won": 40}))
    prolific.paid["stopped"] = [Decimal("1.50")]
    researcher = signed_in()
    researcher.post(f"{HERE}/reconcile").raise_for_status()
    page = researcher.get(HERE).text
    assert ("Prolific shows 1.50 in all" in page, "Prolific disagrees" in page) == (True, False)
    pass_hours(engine, 25)
    assert (listed(researcher), to_send(engine, study)) == (["stopped"], [])

    form = form_for_time(researcher)
    for _ in range(2):
        mark(researcher, "1.5", form=form).raise_for_status()
    assert (listed(researcher), owed(engine, study)) == ([], [Decimal("0.40")])
    (logged,) = query(engine, "SELECT detail FROM audit_log WHERE detail LIKE '%their time%'")
    assert logged.detail.endswith("as paid for their time, with a bonus of 1.50.")
    assert "marked as paid for their time" in researcher.get(f"{HERE}/confirm?action=approve").text
    returns = researcher.get(f"{HERE}/confirm?action=return").text
    assert ("marked as paid" in returns, "Pay for their time first" in returns) == (True, False)

    press(researcher, "pay").raise_for_status()
    researcher.post(f"{HERE}/reconcile").raise_for_status()
    assert prolific.paid == {"stopped": [Decimal("1.50"), Decimal("0.40")]}
    assert query(engine, "SELECT status, total FROM payment_batches") == [("paid", Decimal("0.40"))]
    assert (listed(researcher), owed(engine, study)) == ([], [])


def test_points_earned_after_the_bonus_was_paid_are_pointed_out(
    engine, client, study, prolific, signed_in
):
    guest = crash(Guest(client, study, link=prolific.send("twice")).begin().record({"won": 40}))
    pass_hours(engine, 25)
    researcher = signed_in()
    press(researcher, "pay").raise_for_status()
    crash(guest.begin().record({"won": 150}))
    pass_hours(engine, 25)
    researcher.post(f"{HERE}/reconcile").raise_for_status()
    assert "Their bonus is 1.50, but Prolific shows 0.40." in researcher.get(HERE).text
    assert listed(researcher) == ["twice"]
    assert "Enter how much" not in researcher.get(HERE).text


@pytest.fixture
def stopped(engine, client, study, prolific, signed_in):
    """The researcher, a day after someone with a bonus of 0.40 has crashed."""
    guest = crash(Guest(client, study, link=prolific.send("stopped")).begin().record({"won": 40}))
    pass_hours(engine, 25)
    researcher = signed_in()
    researcher.post(f"{HERE}/reconcile").raise_for_status()
    researcher.guest = guest
    return researcher


def to_send(engine, study):
    with engine.connect() as connection:
        return [line.due for line in bonuses_to_send(read_ledger(connection, study)).lines]


def test_the_bonus_waits_until_prolific_shows_what_was_marked(engine, study, prolific, stopped):
    mark(stopped, "1.50")
    assert "shows 0.00 in all, which is less than the 1.50 marked" in stopped.get(HERE).text
    assert to_send(engine, study) == []
    prolific.paid["stopped"] = [Decimal("1.50")]
    assert "Prolific disagrees" not in stopped.post(f"{HERE}/reconcile").text
    assert to_send(engine, study) == [Decimal("0.40")]


def to_paste(researcher):
    page = BeautifulSoup(researcher.get(f"{HERE}/batches/1").text, "html.parser")
    return [line for box in page.select("#bonus-list") for line in box.text.split()]


def test_a_list_that_was_pasted_offers_nobody_again(client, study, prolific, stopped):
    Guest(client, study, link=prolific.send("ordinary")).go_through([{"won": 100}])
    press(stopped, "list").raise_for_status()
    prolific.paid |= {"ordinary": [Decimal("1.00")], "stopped": [Decimal("0.40"), Decimal("1.50")]}
    stopped.post(f"{HERE}/reconcile").raise_for_status()
    assert to_paste(stopped) == []
    mark(stopped, "1.50").raise_for_status()
    assert to_paste(stopped) == []


def test_a_list_is_whole_or_held_back(engine, client, study, prolific, stopped):
    Guest(client, study, link=prolific.send("ordinary")).go_through([{"won": 100}])
    press(stopped, "list").raise_for_status()
    mark(stopped, "1.50")
    assert to_paste(stopped) == []
    refusal = stopped.post(f"{HERE}/batches/1", data={"paid": "true"})
    assert (refusal.status_code, batches(engine)) == (409, [("uncertain", "1.40")])
    assert "Compare again" in refusal.text
    query(engine, "UPDATE studies SET status = 'closed'")
    assert "not explained: 1" in stopped.post(f"{HERE}/remove-identifiers").text
    prolific.paid["stopped"] = [Decimal("1.50")]
    stopped.post(f"{HERE}/reconcile")
    assert to_paste(stopped) == ["stopped,0.40", "ordinary,1.00"]


def test_a_payment_does_not_split_an_older_total(engine, study, prolific, stopped):
    prolific.paid["stopped"] = [Decimal("0.40")]
    stopped.post(f"{HERE}/reconcile")
    mark(stopped, "0.25").raise_for_status()
    assert to_send(engine, study) == []


def test_any_pay_for_time_is_named_before_an_approval(engine, study, prolific, stopped):
    prolific.paid["stopped"] = [Decimal("1.50")]
    stopped.guest.go_through([{"won": 40}])
    stopped.post(f"{HERE}/reconcile")
    mark(stopped, "1.50", button="Save the amount only").raise_for_status()
    assert "a bonus of 1.50 for their time" in stopped.get(f"{HERE}/confirm?action=approve").text


def test_a_nul_in_a_trial_stops_neither_pay_nor_erasure(client, study, prolific, signed_in):
    guest, researcher = Guest(client, study, link=prolific.send("nul")).begin(), signed_in()
    (trial,) = guest.as_trials([{}])
    assert guest.send(trial | {"data": '{"typed": "a\0b"}'}).json()["set_aside"] == 0
    crash(guest)
    assert listed(researcher) == ["nul"]
    guest.request("POST", "/api/session/withdraw").raise_for_status()
    assert listed(researcher) == ["nul"]


def test_a_list_stands_when_they_begin_again_and_earn_less(engine, prolific, stopped):
    press(stopped, "list").raise_for_status()
    stopped.guest.go_through([{"won": 20}])
    assert to_paste(stopped) == ["stopped,0.40"]
    prolific.paid["stopped"] = [Decimal("0.40")]
    stopped.post(f"{HERE}/reconcile")
    assert batches(engine) == [("paid", "0.40")]


def test_explaining_a_total_does_not_pay_for_their_time(engine, study, prolific, stopped):
    prolific.paid["stopped"] = [Decimal("0.40")]
    stopped.post(f"{HERE}/reconcile")
    mark(stopped, "0", button="Save the amount only").raise_for_status()
    assert (listed(stopped), owed(engine, study)) == (["stopped"], [])
    prolific.paid["stopped"].append(Decimal("1.50"))
    mark(stopped, "1.50").raise_for_status()
    assert "Prolific disagrees" not in stopped.post(f"{HERE}/reconcile").text
    assert (listed(stopped), owed(engine, study)) == ([], [])


def test_money_beyond_the_mark_is_asked_about(engine, study, prolific, stopped):
    mark(stopped, "1.50")
    prolific.paid["stopped"] = [Decimal("1.50"), Decimal("0.25")]
    assert "Prolific shows 1.75 in all" in stopped.post(f"{HERE}/reconcile").text
    assert (owed(engine, study), to_send(engine, study)) == ([Decimal("0.40")], [])
    mark(stopped, "1.75", button="Save the amount").raise_for_status()
    assert (listed(stopped), to_send(engine, study)) == ([], [Decimal("0.40")])


def test_a_second_crash_is_owed_for_too(engine, study, prolific, stopped):
    old_tab = form_for_time(stopped)
    mark(stopped, "1.50")
    crash(stopped.guest.begin().record({"won": 100}), at_ms=100_000)
    pass_hours(engine, 25)
    assert mark(stopped, "1.50", form=old_tab).status_code == 409
    prolific.paid["stopped"] = [Decimal("1.50"), Decimal("1.00")]
    assert "Include its 1.50" in stopped.post(f"{HERE}/reconcile").text
    assert (listed(stopped), minutes(engine, study), to_send(engine, study)) == (["stopped"], 2, [])
    mark(stopped, "2.50").raise_for_status()
    assert (listed(stopped), to_send(engine, study)) == ([], [Decimal("1.00")])


def test_a_crash_before_any_trial_changes_nothing(engine, client, study, prolific, signed_in):
    crash(Guest(client, study, link=prolific.send("unlucky")).begin()).go_through([{"won": 100}])
    prolific.paid["unlucky"] = [Decimal("1.00")]
    assert "experiment crashed" not in signed_in().post(f"{HERE}/reconcile").text
    assert owed(engine, study) == []


def test_unmarked_pay_for_time_does_not_settle_a_list(engine, prolific, stopped):
    press(stopped, "list").raise_for_status()
    prolific.paid["stopped"] = [Decimal("1.50")]
    page = stopped.post(f"{HERE}/reconcile").text
    assert "Prolific shows 1.50 in all, and batch 1 lists 0.40." in page
    assert "is held back" in stopped.get(f"{HERE}/batches/1").text
    assert to_paste(stopped) == []
    mark(stopped, "1.50")
    stopped.post(f"{HERE}/reconcile")
    assert to_paste(stopped) == ["stopped,0.40"]
    assert query(engine, "SELECT status FROM payment_batches") == [("uncertain",)]
    assert "0.00 beyond the pay for their time" in stopped.get(f"{HERE}/batches/1").text


def batches(engine):
    return query(engine, "SELECT status, total::text FROM payment_batches ORDER BY id")


def test_their_bonus_is_confirmed_before_their_time_is_paid(engine, prolific, stopped):
    press(stopped, "pay").raise_for_status()
    stopped.post(f"{HERE}/reconcile")
    assert batches(engine) == [("paid", "0.40")]
    prolific.paid["stopped"].append(Decimal("1.50"))
    query(engine, "UPDATE payment_batches SET changed_at = now() - interval '1 hour'")
    assert "shows 1.90 in all, and batch 1 lists 0.40" in stopped.post(f"{HERE}/reconcile").text
    assert stopped.post(f"{HERE}/batches/1", data={"paid": "false"}).status_code == 409


def test_their_part_of_an_unpaid_list_stays_paid(engine, client, study, prolific, stopped):
    Guest(client, study, link=prolific.send("ordinary")).go_through([{"won": 100}])
    press(stopped, "list").raise_for_status()
    prolific.paid["stopped"] = [Decimal("0.40")]
    stopped.post(f"{HERE}/batches/1", data={"paid": "false"}).raise_for_status()
    assert batches(engine) == [("not_paid", "1.40"), ("paid", "0.40")]
    assert to_send(engine, study) == [Decimal("1.00")]


def test_beginning_again_does_not_settle_an_unpaid_list(engine, stopped):
    press(stopped, "list").raise_for_status()
    stopped.guest.begin().record({"won": 1})
    stopped.post(f"{HERE}/reconcile").raise_for_status()
    assert batches(engine) == [("uncertain", "0.40")]


def test_an_unknown_total_is_not_said_to_be_short(prolific, stopped):
    prolific.reports_bonuses = False
    mark(stopped, "1.50")
    assert "which is less than" not in stopped.post(f"{HERE}/reconcile").text


def test_an_approval_that_prolific_drops_leaves_them_owed(engine, prolific, stopped):
    prolific.queue = []
    press(stopped, "approve", put_in=code(engine)).raise_for_status()
    assert listed(stopped) == []
    query(engine, "UPDATE prolific_requests SET asked_at = now() - interval '1 hour'")
    query(engine, "UPDATE reconciliations SET reconciled_at = now() - interval '1 hour'")
    assert listed(stopped) == [], "Until Prolific is asked, it may well have approved them."
    stopped.post(f"{HERE}/reconcile")
    assert listed(stopped) == ["stopped"]


def minutes(engine, study):
    query(engine, "UPDATE sessions SET consented_at = last_seen_at - interval '1 hour'")
    with engine.connect() as connection:
        return read_ledger(connection, study)[0].unpaid_minutes


def test_their_minutes_include_earlier_page_loads_only(engine, client, study, prolific):
    def work_until(guest, minute):
        (trial,) = guest.begin().as_trials([{}])
        assert guest.send(trial | {"onset_ms": 60_000 * minute}).json()["set_aside"] == 0
        return guest

    guest = Guest(client, study, link=prolific.send("reloaded"))
    crash(work_until(work_until(guest, 29), 0.5), at_ms=50_000)
    crash(work_until(Guest(client, study, link=prolific.send("another")), 3))
    assert minutes(engine, study) == 30
    crash(guest.begin(), at_ms=3_000_000)
    assert minutes(engine, study) == 30, "They did no trial in that one."
    work_until(guest, 10)
    assert minutes(engine, study) == 30


def test_their_minutes_end_at_the_crash(engine, study, stopped):
    query(engine, "UPDATE sessions SET consented_at = last_seen_at - interval '2 minutes'")
    assert "<td>2</td>" in stopped.get(HERE).text, "No more than the server saw pass."
    stopped.guest.post("runs").raise_for_status()
    assert minutes(engine, study) == 5
    stopped.guest.request("POST", "/api/session/withdraw").raise_for_status()
    assert minutes(engine, study) == 5


def test_a_second_tab_neither_overwrites_a_mark_nor_approves(engine, prolific, stopped):
    approval = confirmation(stopped, "approve", put_in=code(engine))
    form = form_for_time(stopped)
    mark(stopped, "1.50")
    assert mark(stopped, "2", form=form).status_code == 409
    assert stopped.post(f"{HERE}/approve", data=approval).status_code == 409
    assert prolific.submissions["sub-stopped"]["status"] == "AWAITING REVIEW"


@pytest.mark.parametrize("withdraws", [False, True])
@pytest.mark.parametrize("won", [100, 150, 200])
def test_pay_for_time_is_told_apart_when_they_began_again(
    engine, study, prolific, stopped, won, withdraws
):
    prolific.paid["stopped"] = [Decimal("1.50")]
    stopped.guest.go_through([{"won": won}])
    if withdraws:
        stopped.guest.request("POST", "/api/session/withdraw").raise_for_status()
    page = stopped.post(f"{HERE}/reconcile").text
    assert ("They began again." in page, "Prolific disagrees" in page) == (True, True)
    assert to_send(engine, study) == []
    query(engine, "UPDATE studies SET status = 'closed'")
    assert stopped.post(f"{HERE}/remove-identifiers").status_code == 409
    mark(stopped, "1.50").raise_for_status()
    assert to_send(engine, study) == [Decimal(won) / 100]
    assert stopped.post(f"{HERE}/approve", data=confirmation(stopped, "approve")).is_error


def test_erasure_keeps_what_they_are_owed(engine, study, stopped):
    stopped.guest.request("POST", "/api/session/withdraw").raise_for_status()
    assert query(engine, "SELECT count(*) FROM events") == [(0,)]
    assert (listed(stopped), owed(engine, study)) == (["stopped"], [Decimal("0.40")])


def test_the_check_after_a_restore_names_them(stopped):
    page = stopped.get(f"{HERE}/confirm?action=check").text
    assert "owed for their time after a crash: <code>stopped</code>" in page


def test_a_mark_clears_the_list_at_any_recruiter_and_can_be_undone(engine, client, signed_in):
    study = make_hosted(engine)
    crash(Guest(client, study).begin().record({}))
    Guest(client, study).begin().record({})
    researcher = signed_in()
    assert len(waiting := listed(researcher)) == 1
    assert researcher.post(f"{HERE}/time/2/undo").status_code == 404
    for amount in ("-1", "1,50", "0.001", "NaN"):
        assert mark(researcher, amount).status_code == 422
    mark(researcher).raise_for_status()
    assert listed(researcher) == []
    researcher.post(f"{HERE}/time/1/undo").raise_for_status()
    assert listed(researcher) == waiting


@pytest.mark.slow
def test_a_hurried_researcher_marks_them_in_a_small_window(
    new_browser, engine, client, server, study, prolific, signed_in
):
    for name in ("first", "second"):
        crash(Guest(client, study, link=prolific.send(name)).begin().record({"won": 40}))
    prolific.paid["first"] = [Decimal("1.50")]
    signed_in().post(f"{HERE}/reconcile").raise_for_status()
    page = new_browser(base_url=server, **PHONE).new_page()
    sign_in_page(page, engine, server)
    page.goto(HERE)
    page.get_by_label("Bonus paid for the time").first.fill("0.25")
    page.get_by_role("button", name="Save the amount only").dblclick()
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    expect(page.locator("#crashed td code")).to_have_text(["first", "second"])
    page.get_by_label("Bonus paid for the time").first.fill("1.5")
    page.get_by_role("button", name="Mark as paid").first.dblclick()
    expect(page.locator("#crashed td code")).to_have_text(["second"])
    page.get_by_text("Others whose experiment crashed: 1").click()
    assert_accessible(page)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.get_by_role("button", name="Undo").dblclick()
    expect(page.locator("#crashed td code")).to_have_text(["first", "second"])
