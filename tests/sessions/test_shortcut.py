"""Uploads of a known length skip the way that other requests take, and must lose nothing by it."""

import json

import pytest

from tests.support.studies import Person, make_study, query
from yoked.sessions import writer
from yoked.web.app import MAX_BODY_BYTES


@pytest.fixture
def person(engine, client):
    return Person(client, make_study(engine)).start()


def upload(person, body, *, in_chunks, token=None):
    headers = {"Authorization": f"Bearer {token or person.token}"}
    content = iter([body]) if in_chunks else body
    return person.client.post("/api/session/trials", content=content, headers=headers)


def test_an_upload_gets_the_same_answer_whether_or_not_its_length_is_known(engine, person):
    def answers(trial, *, in_chunks):
        sound = json.dumps({"trials": [person.responses[trial]]}).encode()
        huge = sound + b" " * MAX_BODY_BYTES
        sendings = [(sound, None), (sound, "unknown"), (b"{", None), (b"3", None), (huge, None)]
        replies = [upload(person, body, in_chunks=in_chunks, token=t) for body, t in sendings]
        return [(reply.status_code, reply.text, dict(reply.headers)) for reply in replies]

    known, unknown = answers(0, in_chunks=False), answers(1, in_chunks=True)
    assert [status for status, *_ in known] == [200, 401, 400, 422, 413]
    assert known[:-1] == unknown[:-1]
    assert unknown[-1][0] == 413
    assert query(engine, "SELECT count(*) FROM trials") == [(2,)]


@pytest.mark.parametrize("limit", [("_CACHED_SESSIONS", 1), ("_CACHED_SECONDS", 0)])
def test_someone_whose_schedule_was_dropped_from_memory_goes_on(engine, person, monkeypatch, limit):
    monkeypatch.setattr(writer, *limit)
    other = Person(person.client, person.study).start()
    for trial in range(2):
        for each in (person, other):
            each.play(trial, trial + 1)
    assert list(person.client.app.state.writer._scorers) == [other.token]
    assert query(engine, "SELECT trials_stored FROM sessions") == [(2,), (2,)]
