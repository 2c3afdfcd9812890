import pytest

from tests.support.studies import Person, make_study, query
from yoked.sessions import record
from yoked.sessions.messages import MAX_ANSWER_LENGTH, MAX_BATCH
from yoked.web.app import MAX_BODY_BYTES


@pytest.fixture
def person(engine, client):
    study = make_study(engine, questionnaire=[{"key": "note", "prompt": "Anything else?"}])
    return Person(client, study).start()


def test_a_huge_body_is_refused(person):
    assert person.send("x" * MAX_BODY_BYTES).status_code == 413


def test_a_huge_batch_is_refused_whole_and_names_the_limit(engine, person):
    reply = person.send(*[person.responses[0]] * (MAX_BATCH + 1))
    assert (reply.status_code, str(MAX_BATCH) in reply.json()["detail"]) == (422, True)
    assert query(engine, "SELECT * FROM trials") == []


def test_an_overlong_answer_is_refused_and_a_shorter_one_can_follow(person):
    reply = person.play().finish(note="x" * (MAX_ANSWER_LENGTH + 1))
    assert (reply.status_code, str(MAX_ANSWER_LENGTH) in reply.json()["detail"]) == (422, True)
    assert person.finish(note="x" * MAX_ANSWER_LENGTH).status_code == 200


@pytest.mark.parametrize("body", [b"", b"\xff", b"[" * 100_000, b'{"trials": 3}', b"9" * 5_000])
def test_a_body_that_is_no_upload_is_refused(client, person, body):
    headers = {"Authorization": f"Bearer {person.token}"}
    assert client.post("/api/session/trials", content=body, headers=headers).status_code in (
        400,
        422,
    )


def test_one_token_cannot_fill_the_disk_and_its_trials_still_arrive(engine, person, monkeypatch):
    monkeypatch.setattr(record, "MAX_SET_ASIDE", 5)
    for number in range(9):
        person.send({"rubbish": number})
    assert len(query(engine, "SELECT * FROM set_aside")) == 5
    assert person.play().finish().status_code == 200
