"""A paid study from first to last, as its researcher runs it."""

import pytest
from playwright.sync_api import expect

from tests.support.accounts import PASSWORD, sign_in_page
from tests.support.browser_axe import assert_accessible
from tests.support.browser_plants import PlantPlayer
from tests.support.dashboard import latest
from tests.support.recruiters import HERE
from tests.support.studies import Person, catch_up, make_study, query
from yoked.accounts.invitations import first_account_link

SETTINGS = {
    "consent": "You may stop at any time.",
    "settings.blocks_a": "2",
    "settings.blocks_b": "2",
    "settings.blocks_retest": "1",
    "settings.onset_repeats": "1",
    "settings.feedback_ms": "0",
    "targets.same": "0",
    "targets.near": "1",
    "targets.far": "1",
    "recruiter.codes.finished": "C0MPLETE",
    "pay.reward": "3.00",
    "pay.bonus_per_point": "0.10",  # So that even a player who guesses reaches the cap.
    "pay.bonus_cap": "0.50",
}


@pytest.fixture
def config(config, prolific):
    return prolific.configure(config)


class Researcher:
    def __init__(self, page):
        self.page = page
        page.on("dialog", lambda dialog: dialog.accept())

    def press(self, name):
        self.page.get_by_role("button", name=name).first.click()
        return self

    def follow(self, name):
        self.page.get_by_role("link", name=name).first.click()
        return self

    def fill(self, fields):
        for name, value in fields.items():
            self.page.locator(f"[name='{name}']").fill(value)
        return self

    def reads(self, words):
        expect(self.page.locator("body")).to_contain_text(words)
        assert_accessible(self.page)
        return self


def aim_at_the_truth(engine):
    steps = query(engine, "SELECT steps FROM schedules ORDER BY session_id DESC")[0].steps
    return lambda index: steps[index]["location_rad"]


@pytest.mark.slow
def test_from_a_new_server_to_a_balanced_paid_sample(new_browser, engine, client, server, prolific):
    page = new_browser(base_url=server).new_page()
    researcher = Researcher(page)
    with engine.begin() as connection:
        first_link = first_account_link(connection, public_url=server)
    page.goto(first_link)
    researcher.fill({"name": "lab", "password": PASSWORD}).press("Create the account")
    researcher.follow("New study").fill({"title": "Plants"})
    expect(page.locator("#slug")).to_have_value("plants")
    researcher.press("Create the draft")
    page.locator("[name='recruiter.name']").select_option("prolific")
    researcher.press("Save changes").follow("Open…").reads("no way to tell Prolific")
    expect(page.get_by_role("button", name="Open the study")).to_be_disabled()
    researcher.follow("Design")
    page.get_by_text("More settings of the task").click()
    researcher.fill(SETTINGS).press("Save changes")
    researcher.follow("Open…").press("Open the study")
    researcher.follow("Collect").follow("Recruitment").reads("places at Prolific to 2 in all")
    pasted = page.locator(".copyable code").inner_text()
    study = latest(engine, "plants")

    # The first takes notes, and so is paid but does not count.
    noter = Person(client, study, link=prolific.send("noter")).complete(question_aids="pen")
    catch_up(engine)
    researcher.reads("places at Prolific to 3 in all")
    for name in ("first", "second"):
        link = pasted
        for parameter, value in prolific.send(name).items():
            link = link.replace(f"{{{{%{parameter}%}}}}", value)
        player = PlantPlayer(new_browser(), server, study).open(link).begin()
        player.play_to_the_end(aim=aim_at_the_truth(engine))
        assert player.fill_questionnaire().sees("exit_finished").code == "C0MPLETE"
        catch_up(engine)
    player.press("twin_meet").reads("twin")
    researcher.reads("Every target is met")

    researcher.press("Compare with Prolific").reads("Compared with Prolific")
    researcher.follow("Approve submissions").reads("9.00 GBP").press("Approve 3 people")
    researcher.follow("Make a list").press("Make the list").reads("first,0.50")
    researcher.press("It was not paid")
    researcher.follow("Pay bonuses").reads("Pay 1.50 GBP to 3 people?")
    page.get_by_role("button", name="Pay 1.50 GBP").dblclick(delay=60)
    researcher.reads("Prolific is paying 1.50 GBP")
    assert {each["status"] for each in prolific.submissions.values()} == {"APPROVED"}
    assert {name: list(map(str, paid)) for name, paid in prolific.paid.items()} == {
        name: ["0.50"] for name in ("noter", "first", "second")
    }

    researcher.press("Compare with Prolific").reads("Prolific shows every bonus in it")
    query(engine, "INSERT INTO restores DEFAULT VALUES")
    page.reload()
    researcher.follow("Check them against the recruiter").reads("after a restore")
    page.get_by_label("I have checked").check()
    researcher.press("Unlock paying")

    noter.post("withdraw")
    researcher.press("Close").follow("Collect").follow("Recruitment").press(
        "Remove the identifiers"
    )
    researcher.reads("Removed the identifiers of 3 people")
    page.goto("/admin/audit")
    researcher.reads("1.50 GBP to 3 people")
    usable = query(engine, "SELECT condition FROM sessions WHERE status = 'finished' ORDER BY 1")
    assert usable == [("far",), ("near",)]


def test_a_hurried_researcher_drafts_adds_places_and_asks_for_returns_in_a_small_window(
    new_browser, engine, client, server, prolific
):
    fields = {"title": "<b>Plants</b>", "pay": {"reward": "3.00"}, "targets": {"near": 2}}
    make_study(engine, recruiter={"name": "prolific"}, **fields)
    page = sign_in_page(
        new_browser(viewport={"width": 390, "height": 700}).new_page(), engine, server
    )
    researcher = Researcher(page)

    def twice(role, name, words):
        page.get_by_role(role, name=name).dblclick(delay=60)
        researcher.reads(words)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390

    page.goto(server + HERE)
    researcher.follow("Create it on Prolific").reads("Create “<b>Plants</b>” on Prolific?")
    twice("button", "Create the draft on Prolific", "The draft is on Prolific")
    Person(client, latest(engine), link=prolific.send("leaver", study="draft1")).start().post(
        "withdraw"
    )
    prolific.send("stranger", study="draft1")
    twice("button", "Compare with Prolific", "Compared with Prolific")
    twice("link", "Add places on Prolific", "Add 2 places for 8.40 GBP?")
    twice("button", "Add 2 places", "Prolific now has 4 places")
    twice("link", "Ask them to return", "Ask 1 person")
    page.get_by_label("Put in").check()
    researcher.press("Ask 1 person").reads("Ask 2 people")
    twice("button", "Ask 2 people", "to return their submissions: 2")

    assert len(prolific.studies) == 2
    assert [id_ for id_, _ in prolific.asked_to_return] == ["sub-leaver", "sub-stranger"]
