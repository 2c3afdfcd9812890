import re
from functools import cache

import pytest
from playwright.sync_api import expect

from tests.support.accounts import api_token, sign_in_page
from tests.support.browser_axe import assert_accessible
from tests.support.rig import wait_until
from tests.support.samples import simulated_dataset
from tests.support.studies import Person, catch_up, make_study, query
from yoked import api
from yoked.datasets.importing import import_dataset
from yoked.sessions.erase import withdraw
from yoked.sessions.overrides import override_inclusion
from yoked.studies.store import edit_study

PAGE, API = "/admin/studies/study/results", "/api/studies/study/results"


@cache
def twelve_people():
    twins = {name: {"passes": 3} for name in ("rich", "lazy")}
    return simulated_dataset(12, settings={"blocks_b": 3}, twins=twins)


@pytest.fixture
def recruiting(engine):
    with engine.begin() as connection:
        import_dataset(connection, slug="study", dataset=twelve_people())
    query(engine, "UPDATE studies SET status = 'open'")
    catch_up(engine)


def comparisons(reply):
    return [test for panel in reply.json()["panels"] for test in panel["tests"]]


def counts(reply):
    return {row[0]: row[1] for row in reply.json()["panels"][0]["tables"][0]["rows"]}


def looks(engine):
    return query(engine, "SELECT actor, study FROM audit_log WHERE action = 'p_values'")


def test_the_dashboard_gives_the_tests_that_the_files_give(recruiting, engine, client):
    query(engine, "UPDATE studies SET status = 'closed'")
    token = {"authorization": f"Bearer {api_token(engine, 'viewer')}"}
    from_files = api.analyse(twelve_people()).tables["tests"].to_dicts()
    assert len(from_files) > 10
    assert comparisons(client.get(API, headers=token)) == list(map(pytest.approx, from_files))
    assert client.get(API).status_code == 401


def test_p_values_wait_behind_a_logged_request_while_recruiting(recruiting, engine, signed_in):
    researcher = signed_in("researcher")
    withheld = comparisons(researcher.get(API))
    telling = ("p", "statistic", "bayes_factor", "log10_bayes_factor", "bayes_factor_one_sided")
    assert {test[name] for test in withheld for name in telling} == {None}
    assert not looks(engine)
    assert signed_in("viewer").post(API).status_code == 403

    anova, t_test, *_ = comparisons(researcher.post(API))
    factor = f"{t_test['bayes_factor']:.3g} (one-sided {t_test['bayes_factor_one_sided']:.3g})"
    statistic = f"F(2, {anova['df']:g}) = {anova['statistic']:.2f}"
    assert 0 < anova["p"] < 1
    revealed = researcher.post(f"{PAGE}/panels").json()["html"]
    assert looks(engine) == [("researcher", "study")] * 2
    hidden = [researcher.get(address).text for address in (f"{PAGE}/panels", f"{API}/report", API)]
    for words in (statistic, factor, "could be chance", "; p = 0."):
        assert words in revealed
        assert not any(words in each for each in hidden)
    first_finding = researcher.get(API).json()["summary"]["findings"][1].partition(" (")[0]
    assert all(first_finding in each for each in hidden)

    for name, opening in {"svg": b"<svg", "png": b"\x89PNG", "pdf": b"%PDF"}.items():
        picture = researcher.get(f"{API}/figures/transfer.{name}")
        assert picture.content.startswith(opening)
        assert f"study-transfer.{name}" in picture.headers["content-disposition"]
    assert researcher.get(f"{API}/figures/summary.svg").content.startswith(b"<svg")
    assert researcher.get(f"{API}/figures/nothing.svg").status_code == 404


def test_simulated_results_can_still_be_read_after_playing_oneself(engine, client, signed_in):
    study, viewer = make_study(engine), signed_in("viewer")
    Person(client, study).start()
    for _ in range(2):
        Person.simulated(engine, client, study).start()
    assert counts(viewer.get(API))["Began"] == 1
    assert "?simulated=true" in viewer.get(PAGE).text
    reply = viewer.get(API, params={"simulated": True})
    assert (reply.json()["simulated"], counts(reply)["Began"]) == (True, 2)
    page = viewer.get(PAGE, params={"simulated": True}).text
    assert "are simulated" in page
    assert re.search(r'/report\?[^"]*simulated=true', page)


def test_results_follow_the_people_and_p_values_come_with_the_last(engine, client, signed_in):
    study = make_study(engine, targets={"near": 1})
    viewer = signed_in("viewer")
    Person.simulated(engine, client, study).complete()
    catch_up(engine)
    assert viewer.get(API).json()["simulated"]
    assert "are simulated" in viewer.get(PAGE).text

    person = Person(client, study).start()
    reply = viewer.get(API)
    assert (reply.json()["simulated"], reply.json()["p_withheld"]) == (False, True)
    assert (counts(reply)["Began"], counts(reply)["Not counted: still taking part"]) == (1, 1)
    person.play().finish(question_aids="pen").raise_for_status()
    assert counts(viewer.get(API))["Not counted: not yet measured"] == 1
    catch_up(engine)
    assert counts(viewer.get(API))["Excluded: took notes"] == 1
    assert counts(viewer.get(API, params={"exclusions": False}))["Analysed"] == 1

    session = person.session(engine)
    with engine.begin() as connection:
        override_inclusion(connection, session=session, included=True, reason="A mistaken click.")
    reply = viewer.get(API)
    assert (counts(reply)["Analysed"], reply.json()["p_withheld"]) == (1, False)


def test_an_erased_person_is_never_served_from_the_cache(engine, client, config, signed_in):
    person = Person(client, make_study(engine)).complete(question_aids="pen")
    catch_up(engine)
    viewer, session = signed_in("viewer"), person.session(engine)
    assert session.participant in viewer.get(f"{PAGE}/panels").text
    with engine.begin() as connection:
        withdraw(connection, session=session, ledger=config.erasure_ledger)
    assert session.participant not in viewer.get(f"{PAGE}/panels").text


def test_designs_are_shown_one_at_a_time_but_wordings_are_pooled(engine, client, signed_in):
    study = make_study(engine)
    for change in ({}, {"title": "Reworded"}, {"settings": {"near_shift_deg": 45}}):
        with engine.begin() as connection:
            spec = study.version.spec.model_copy(update=change)
            study = edit_study(connection, study=study, spec=spec)
        Person(client, study).start()
    viewer = signed_in("viewer")
    newest = viewer.get(API)
    assert list(newest.json()["designs"].values()) == [[3], [1, 2]]
    older = viewer.get(API, params={"design": list(newest.json()["designs"])[1]})
    assert (counts(newest)["Began"], counts(older)["Began"]) == (1, 2)
    assert "Versions 1, 2 (2)" in viewer.get(PAGE).text
    assert viewer.get(API, params={"design": "other"}).status_code == 404


def test_a_researcher_watches_the_page_change_and_then_asks_for_p(
    recruiting, engine, server, new_browser
):
    page = sign_in_page(new_browser().new_page(), engine, server)
    page.goto(f"{server}{PAGE}#panel-sample")
    flow = page.locator("[data-figure=sample-flow]")
    expect(flow).to_contain_text("Finished: 12")
    expect(page.locator("[data-drawn]")).to_have_count(2)
    page.locator("#panel-summary a[href='#panel-transfer']").first.click()
    transfer = page.get_by_role("region", name="Transfer: Tests on people")
    expect(transfer).to_contain_text("withheld")

    page.get_by_role("heading", name="Learning", exact=True).click()
    curves = page.locator("[data-figure=learning-winter] svg")
    before = curves.inner_html()
    curves.evaluate("svg => svg.dataset.kept = 'yes'")
    query(engine, "UPDATE sessions SET status = 'withdrawn' WHERE participant IN ('p0', 'p1')")
    expect(flow).to_contain_text("Finished: 10")
    wait_until(lambda: curves.inner_html() != before)
    expect(curves).to_have_attribute("data-kept", "yes")
    expect(page.locator(".result-more[open]")).to_have_count(3)
    expect(page.locator("#fold-learning > summary")).to_be_focused()
    expect(page.locator(".result-more:not([open]) svg")).to_have_count(0)

    page.get_by_role("button", name="Show p-values").click()
    expect(transfer).to_contain_text(re.compile(r"F\(2, \d\) = "))
    assert len(looks(engine)) == 1
    assert_accessible(page)


@pytest.mark.slow
def test_a_printout_is_whole_and_the_page_folds_again(recruiting, engine, server, new_browser):
    page = sign_in_page(new_browser().new_page(), engine, server)
    page.goto(server + PAGE)
    expect(page.locator("[data-drawn]")).to_have_count(1)
    from_folded = page.pdf()
    expect(page.locator(".result-panel details[open]")).to_have_count(0)
    page.get_by_role("button", name="Unfold or fold all").dblclick()
    expect(page.locator("[data-figure]:not([data-drawn])")).to_have_count(0)
    assert len(from_folded) == pytest.approx(len(page.pdf()), rel=0.01)
    page.get_by_role("button", name="Unfold or fold all").click()
    expect(page.locator(".result-more[open]")).to_have_count(0)


def test_no_twin_is_tested_until_everyone_has_it(recruiting, engine, signed_in):
    catch_up(engine, fitted=True)
    viewer = signed_in("viewer")
    whole = {(test["learner"], test["name"]) for test in comparisons(viewer.get(API))}
    assert {"fitted/as_seen", "rich/as_seen"} <= {learner for learner, _ in whole}
    query(
        engine,
        "DELETE FROM twins WHERE key IN ('fitted/as_seen', 'rich/as_seen') AND session_id = "
        "(SELECT min(session_id) FROM assessments WHERE exclusion_reason IS NULL)",
    )
    reply = viewer.get(API)
    tested = {test["learner"] for test in comparisons(reply)}
    assert tested >= {"human", "live/as_seen"}
    assert not tested & {"fitted/as_seen", "rich/as_seen"}
    waiting = {panel["name"]: panel["waiting_for"] for panel in reply.json()["panels"]}
    assert "Some twins are still to be trained" in reply.json()["summary"]["findings"][0]
    assert "the rich twin (as seen) for 1 of" in waiting["sample"]
    assert "the fitted twin (as seen) for 1 of" in waiting["sample"]
    assert "once everyone analysed has a fitted twin" in waiting["fitted-twins"]
    assert "forecasts" not in waiting
