import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.rig import wait_until
from tests.support.studies import Person, catch_up, make_study, query
from yoked.sessions import writer
from yoked.sessions.tokens import get_by_token


@pytest.fixture
def person(engine, client):
    return Person(client, make_study(engine)).start()


def stored(engine):
    return [row.data for row in query(engine, "SELECT data FROM trials ORDER BY trial_index")]


def set_aside(engine):
    return query(engine, "SELECT reason, trial_index FROM set_aside ORDER BY trial_index")


def test_an_acknowledged_trial_is_stored_and_scored_by_the_server(engine, person):
    on_target = person.responses[0] | {"response_rad": person.state["steps"][0]["feedback_rad"]}
    assert person.send(on_target).json() == {"acknowledged": 1, "set_aside": 0}
    [trial] = stored(engine)
    assert (trial["points"], trial["phase"]) == (10, "a")
    assert person.session(engine).points == 10


def test_a_repeat_is_harmless(engine, person):
    person.play(0, 5)
    before = stored(engine), person.session(engine).points
    assert person.send(*person.responses[:5]).json() == {"acknowledged": 5, "set_aside": 0}
    assert (stored(engine), person.session(engine).points) == before
    assert not person.session(engine).done_twice


@pytest.mark.parametrize("together", [True, False])
def test_a_second_answer_is_kept_aside_and_flagged(engine, person, together):
    first = person.responses[0] | {"response_rad": 1.0}
    second = first | {"response_rad": 2.0, "run": 2}
    if not together:
        person.send(first)
    assert person.send(*([first, second] if together else [second])).json()["set_aside"] == 1
    assert [trial["response_rad"] for trial in stored(engine)] == [1.0]
    assert set_aside(engine) == [("conflict", 0)]
    assert person.session(engine).done_twice


def test_racing_answers_to_one_trial_are_all_kept(engine, person):
    answers = [person.responses[0] | {"response_rad": n / 10} for n in range(24)]
    with ThreadPoolExecutor(24) as pool:
        assert {reply.status_code for reply in pool.map(person.send, answers)} == {200}
    assert (len(stored(engine)), len(set_aside(engine))) == (1, 23)
    assert person.session(engine).trials_stored == 1


@pytest.mark.parametrize(
    "bad",
    [
        {"response_rad": float("nan")},
        {"response_rad": "north\0\ud83d"},
        {"points": 10},
        {"\ud83d\0": 1},
        {"rt_ms": -1},
        {"run": 10**30},
    ],
)
def test_a_bad_trial_is_set_aside_and_blocks_no_other(engine, client, person, bad):
    trials = [person.responses[0], person.responses[1] | bad, person.responses[2]]
    reply = client.post(
        "/api/session/trials",
        content=json.dumps({"trials": trials}),
        headers={"Authorization": f"Bearer {person.token}"},
    )
    assert reply.json() == {"acknowledged": 3, "set_aside": 1}
    assert [trial["trial_index"] for trial in stored(engine)] == [0, 2]
    assert set_aside(engine) == [("invalid", 1)]


def test_a_trial_that_was_set_aside_strands_nobody(engine, person):
    person.responses[3]["rt_ms"] = -1
    assert person.play().finish().json()["status"] == "finished"
    catch_up(engine)
    assert query(engine, "SELECT exclusion_reason FROM assessments") == [("incomplete",)]


def test_rubbish_and_trials_beyond_the_schedule_are_set_aside(engine, person):
    beyond = person.responses[0] | {"trial_index": 10**20}
    assert person.send(None, "text", [], beyond).json()["set_aside"] == 4
    assert stored(engine) == []


def test_a_failed_shared_commit_loses_nothing(engine, person, monkeypatch):
    monkeypatch.setattr(writer, "APPEND_TRIALS", "SELECT 1 / 0, %s")
    person.play(0, 3)
    assert len(stored(engine)) == 3


def test_uploads_go_on_after_the_connections_are_cut(engine, person):
    person.play(0, 2)
    query(
        engine,
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
        "WHERE datname = current_database() AND pid <> pg_backend_pid()",
    )
    person.play(2, 4).play(4, 6)
    assert len(stored(engine)) == 6


def test_nobody_finishes_with_trials_missing(engine, person):
    reply = person.play(0, -2).finish()
    assert (reply.status_code, reply.json()["detail"][:8]) == (409, "2 trials")
    assert person.play(-2).finish().json()["exit"]["outcome"] == "finished"


def test_finishing_twice_keeps_the_first_answers(engine, person):
    person.play().finish(age=30)
    assert person.finish(age=31).status_code == 200
    assert query(engine, "SELECT answers->>'age' FROM questionnaires") == [("30",)]


def test_a_bad_answer_names_its_question(person):
    reply = person.play().finish(age=300, gender="x", shoe="42")
    assert (reply.status_code, set(reply.json()["problems"])) == (422, {"age", "gender", "shoe"})


def test_any_text_can_be_an_answer(engine, client):
    study = make_study(engine, questionnaire=[{"key": "note", "prompt": "Anything else?"}])
    text = '=1+1 "x"\n漢字 🌱 \0 <script>'
    Person(client, study).complete(note=text)
    assert query(engine, "SELECT answers FROM questionnaires")[0].answers["note"] == text


def test_events_are_stored_once(engine, person):
    event = {"run": 1, "number": 0, "name": "tab_hidden", "at_ms": 5, "value": 900}
    person.send(events=[event])
    assert person.send(events=[event, {"name": 3}]).json() == {"acknowledged": 2, "set_aside": 1}
    assert query(engine, "SELECT name, value FROM events") == [("tab_hidden", 900)]


def test_a_stranger_cannot_upload(engine, client, person):
    assert Person(client, person.study).send(person.responses[0]).status_code == 401
    assert client.post("/api/session/trials", json={}).status_code == 401


def test_the_browser_is_not_told_what_it_must_not_know(engine, person):
    state = person.play(0, -1).post("runs").json()
    sent = json.dumps({key: value for key, value in state.items() if key != "script"})
    assert str(person.session(engine).seed) not in sent
    for secret in ("condition", "location_rad", "error_rad", "accuracy", "plant_set"):
        assert secret not in sent
    assert state["points"] is None
    assert len(state["responses"]) == len(state["steps"]) - 1
    assert person.request("GET", "/api/session/twin").status_code == 409


def test_a_session_that_is_held_up_holds_up_nobody_elses_trials(engine, client):
    study = make_study(engine)
    held, other = (Person(client, study).start() for _ in range(2))
    waiting = (
        "SELECT 1 FROM pg_stat_activity "
        "WHERE datname = current_database() AND wait_event_type = 'Lock'"
    )
    with ThreadPoolExecutor() as pool:
        with engine.begin() as slow_work:
            get_by_token(slow_work, held.token, lock=True)
            delayed = pool.submit(held.send, held.responses[0])
            wait_until(lambda: query(engine, waiting))
            assert pool.submit(other.send, other.responses[0]).result(timeout=20).is_success
        assert delayed.result().is_success
    assert query(engine, "SELECT trials_stored FROM sessions") == [(1,), (1,)]


def test_someone_whom_a_restore_sends_back_to_the_checks_is_flagged(engine, client):
    person = Person(client, make_study(engine)).start()
    query(engine, "DELETE FROM schedules")
    before = "status = 'started', condition = NULL, seed = NULL, check_attempts = 0"
    query(engine, f"UPDATE sessions SET {before}")
    assert person.send(person.responses[20]).json()["set_aside"] == 1
    assert person.complete().session(engine).done_twice
