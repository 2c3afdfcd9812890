"""A newcomer's first press."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from bs4 import BeautifulSoup

from tests.support.dashboard import fields_of, latest, session_url
from tests.support.studies import Person, catch_up, make_study, query
from yoked.comparing.work import advance_fits
from yoked.errors import ConflictError
from yoked.recruitment.launch import change_status

START, TOUR = "/admin/demonstration", "/admin/studies/demonstration"


@pytest.fixture
def me(signed_in):
    return signed_in()


def part(page, selector):
    return BeautifulSoup(page.text, "html.parser").select_one(selector)


def simulations(engine):
    sql = "SELECT args FROM procrastinate_jobs WHERE task_name = 'simulate' ORDER BY id"
    return [(row.args["participants"], row.args["paced"]) for row in query(engine, sql)]


def test_many_presses_make_one_demonstration_that_can_be_deleted_and_made_again(engine, me):
    assert "Start the demonstration" in me.get("/admin").text
    with ThreadPoolExecutor(3) as pool:
        pages = list(pool.map(lambda _: me.post(START), range(3)))
    assert {page.url.path for page in pages} == {TOUR}
    assert simulations(engine) == [(3, True), (36, False)]
    assert "no worker is running" in part(pages[0], "#tour-stalled").text
    assert part(pages[0], ".segments [aria-current]").text.startswith("Simulated")
    assert "Start the demonstration" not in me.get("/admin").text

    button = part(pages[0], "form[action$=delete] button")
    fields = fields_of(pages[0], "/delete") | {button["name"]: button["value"]}
    assert "Start the demonstration" in me.post(f"{TOUR}/delete", data=fields).text
    assert query(engine, "SELECT id FROM studies") == []
    assert me.post(START).url.path == TOUR


def test_no_real_person_can_be_let_in(engine, me):
    me.post(START)
    with engine.begin() as connection, pytest.raises(ConflictError, match="simulated people only"):
        study = latest(engine, "demonstration")
        change_status(
            connection, study=study, status="open", public_url="http://localhost", actor="test"
        )


def test_a_viewer_cannot_start_it_and_a_labs_own_study_of_that_name_is_left_alone(
    engine, me, signed_in
):
    viewer = signed_in("viewer")
    assert "Start the demonstration" not in viewer.get("/admin").text
    assert viewer.post(START).status_code == 403
    make_study(engine, slug="demonstration")
    assert "A study of your own" in me.post(START).text
    assert simulations(engine) == []
    assert part(me.get(TOUR), "#tour") is None


@pytest.mark.slow
def test_the_tour_leads_to_someone_who_is_playing_and_then_to_the_comparison(engine, client, me):
    me.post(START)
    study = latest(engine, "demonstration")
    hasty, steady, done = (Person.simulated(engine, client, study, seed=n) for n in range(3))
    hasty.start().play(0, 100)
    steady.start().play(0, 4)
    done.complete()
    query(engine, "UPDATE sessions SET consented_at = consented_at - interval '10 s'")
    catch_up(engine)

    page = me.get(TOUR)
    assert part(page, "#tour-watch a")["href"] == session_url(steady, engine)
    assert "0 of 1" in part(page, "#tour-compare").text
    advance_fits(engine, study_id=study.id)
    comparison = me.get(part(me.get(TOUR), "#tour-compare a")["href"])
    assert "These participants are simulated" in comparison.text

    query(engine, "UPDATE sessions SET last_seen_at = last_seen_at - interval '1 min'")
    query(engine, "DELETE FROM procrastinate_jobs")
    assert "Send three more" in part(me.get(TOUR), "#tour-watch button").text
