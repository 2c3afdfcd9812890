"""Sessions without a schedule: their end, their runs and their points."""

import json

import pytest

from tests.support.experiments import make_hosted
from tests.support.hosted import Guest
from tests.support.studies import catch_up, query
from yoked.errors import ConflictError
from yoked.sessions.rescue import take_in_rescue
from yoked.sessions.simulated import start_simulated


def test_the_code_comes_only_once_the_experiment_has_ended_and_all_is_stored(engine, client):
    guest = Guest(client, make_hosted(engine, settings={"conditions": ["a", "b"]})).begin()
    session = guest.session(engine)
    assert guest.run_state["variables"] == {
        "condition": session.condition,
        "seed": session.seed,
        "participant": session.participant,
    }
    first, second, third = guest.as_trials([{"n": 0}, {"n": 1}, {"n": 2}])
    guest.send(first)
    assert guest.post("finish", {"answers": {}}).status_code == 409
    guest.send(third)
    assert guest.end().status_code == 409
    assert guest.request("GET", "/api/session/experiment").json()["missing"] == [1]
    guest.send(second, second)
    assert guest.end().json()["exit"]["code"] == "DONE"
    assert guest.session(engine).trials_stored == 3


def test_the_last_trials_cannot_be_left_out(engine, client):
    guest = Guest(client, make_hosted(engine)).begin().record({"n": 0})
    guest.as_trials([{"n": 1}])
    assert guest.end().status_code == 409


def test_points_are_those_of_the_named_column(engine, client):
    guest = Guest(client, make_hosted(engine, settings={"points_column": "won"})).begin()
    won = [True, False, 3, -1, "4", 2.5, None, "many", [9], "nan", "Infinity", 1e300]
    guest.record(*({"won": each, "points": 100} for each in won), {})
    assert guest.session(engine).points == 1 + 3 - 1 + 4 + 3 + 40_000


def test_by_default_nobody_starts_again_once_a_trial_is_stored(engine, client):
    guest = Guest(client, make_hosted(engine)).begin()
    assert guest.begin().run_state["stage"] == "new"
    guest.record({"n": 0})
    assert guest.begin().run_state["stage"] == "interrupted"


def test_a_new_run_shuts_out_the_one_before_and_its_points(engine, client):
    study = make_hosted(engine, settings={"may_restart": True, "points_column": "won"})
    guest = Guest(client, study).begin().record({"won": 5}, {"won": 5})
    held_back, ending = guest.as_trials([{"won": 5}]), {"number": 7, "at_ms": 1, "value": 2}
    assert (guest.begin().run_state["stage"], guest.next) == ("may_restart", 2)
    late = guest.send(*held_back, events=[ending | {"run": 1, "name": "ended"}])
    assert late.json()["set_aside"] == 1
    assert guest.post("finish", {"answers": {}}).status_code == 409
    assert guest.post("experiment", {"run": 1}).json()["stage"] == "interrupted"
    guest.record({"won": 1})
    # The request is sent again, as after a lost answer.
    guest.post("experiment", {"run": 2})
    assert guest.end().json()["points"] == 1
    runs = query(engine, "SELECT data->>'run' FROM trials ORDER BY trial_index")
    assert runs == [("1",), ("1",), ("2",)]
    catch_up(engine)
    [(flags,)] = query(engine, "SELECT flags FROM assessments")
    assert [flag["name"] for flag in flags] == ["restarted"]


def test_a_file_of_unsent_trials_finishes_the_session(engine, client):
    guest = Guest(client, study := make_hosted(engine)).begin()
    ended = {"run": 1, "number": 0, "name": "ended", "at_ms": 1, "value": 2}
    file = {"token": guest.token, "trials": guest.as_trials([{}, {}]), "events": [ended]}
    with engine.begin() as connection:
        content = json.dumps(file | {"answers": {}}).encode()
        session, _ = take_in_rescue(connection, study=study, content=content)
    assert (session.status, session.trials_stored) == ("finished", 2)


def test_it_cannot_be_simulated(engine):
    study = make_hosted(engine)
    with engine.begin() as connection, pytest.raises(ConflictError, match="Preview it instead"):
        start_simulated(connection, study=study)
