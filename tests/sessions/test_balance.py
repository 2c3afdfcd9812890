from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient

from tests.support.studies import Person, catch_up, make_study, query
from yoked.sessions.balance import count_places, time_out_silent
from yoked.sessions.overrides import override_inclusion
from yoked.sessions.preview import start_preview
from yoked.web.app import create_app


def places(engine, study):
    with engine.connect() as connection:
        return count_places(connection, version=study.version)


def fall_silent(engine, people):
    ids = [person.session(engine).id for person in people]
    sql = "UPDATE sessions SET last_seen_at = now() - interval '1 hour' WHERE id = ANY(:ids)"
    query(engine, sql, ids=ids)


def arrive_at_once(clients, study, count):
    people = [Person(clients[n % len(clients)], study, seed=n) for n in range(count)]
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(Person.start, people))


def test_two_hundred_at_once_on_two_servers_fill_the_places_exactly(config, engine, client):
    study = make_study(engine, targets={"same": 50, "near": 50, "far": 50})
    with TestClient(create_app(config)) as other:
        people = arrive_at_once([client, other], study, 200)
    assert Counter(p.state["status"] for p in people) == {"running": 150, "screened_out": 50}
    assert {p.running for p in places(engine, study).places.values()} == {50}


@pytest.mark.slow
def test_places_of_leavers_are_refilled_and_a_late_finisher_is_kept(engine, client):
    study = make_study(engine, targets={"near": 50, "far": 50})
    people = arrive_at_once([client], study, 100)
    leavers = [person for person in people if person.session(engine).condition == "far"][:15]
    fall_silent(engine, leavers)
    with engine.begin() as connection:
        time_out_silent(connection)
    assert leavers[0].session(engine).status == "timed_out"

    newcomers = [Person(client, study).start() for _ in range(16)]
    assert [person.session(engine).condition for person in newcomers] == ["far"] * 15 + [None]
    for person in {*people, *newcomers[:15]} - {*leavers}:
        person.play().finish()
    assert [p.usable for p in places(engine, study).places.values()] == [50, 50]
    assert leavers[0].play().finish().json()["status"] == "finished"
    assert places(engine, study).places["far"].usable == 51


def test_a_flood_holds_places_only_until_it_falls_silent(engine, client):
    study = make_study(engine, targets={"near": 2})
    flood = [Person(client, study).start() for _ in range(2)]
    assert Person(client, study).start().state["exit"]["outcome"] == "study_full"
    fall_silent(engine, flood)
    assert Person(client, study).start().state["status"] == "running"


def test_an_exclusion_frees_a_place_and_an_override_takes_it_back(engine, client):
    study = make_study(engine, targets={"near": 1}, max_enrolments=3)
    person = Person(client, study).complete(question_aids="pen")
    catch_up(engine)
    assert (places(engine, study).free, places(engine, study).enrolled) == (1, 1)
    with engine.begin() as connection:
        session = person.session(engine)
        override_inclusion(connection, session=session, included=True, reason="Only doodled.")
    assert places(engine, study).free == 0


def test_only_the_cap_turns_away_people_sent_by_a_recruiter(engine, client):
    study = make_study(engine, targets={"near": 1}, max_enrolments=3, recruiter={"name": "sona"})
    people = [Person(client, study, link={"survey_code": f"1{n}"}).start() for n in range(4)]
    assert [person.state["status"] for person in people] == ["running"] * 3 + ["screened_out"]


def test_unequal_targets_fill_at_the_same_rate(engine, client):
    study = make_study(engine, targets={"near": 20, "far": 10})
    arrive_at_once([client], study, 15)
    assert [p.running for p in places(engine, study).places.values()] == [10, 5]


def test_previews_and_simulations_take_no_places(engine, client):
    study = make_study(engine, targets={"near": 1})
    before = places(engine, study)
    with engine.begin() as connection:
        for _ in range(20):
            start_preview(connection, study=study, condition="near", phase="b", shortened=False)
    Person.simulated(engine, client, study).complete()
    assert places(engine, study) == before


def test_key_sides_and_block_orders_are_counterbalanced_within_each_group(engine, client):
    study = make_study(engine, task="seeds", settings={"regime": "blocked"})
    people = [Person(client, study).start() for _ in range(16)]
    firsts = [(person.session(engine).condition, person.state["steps"][0]) for person in people]
    cells = Counter((group, step["grow_side"], step["domain"]) for group, step in firsts)
    assert list(cells.values()) == [2] * 8
