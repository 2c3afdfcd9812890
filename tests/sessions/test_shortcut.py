"""Uploads of a known length skip the way that other requests take, and must lose nothing by it."""

import asyncio
import json

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import text

from tests.support.rig import wait_until
from tests.support.studies import Person, make_study, query
from yoked.sessions import writer
from yoked.web.app import MAX_BODY_BYTES, create_app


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


async def upload_together(writer, people):
    """Their first trials, as tasks that wait for the same commit."""
    for person in people:
        await writer._scorer(person.token)
    uploads = [asyncio.create_task(writer.try_append(p.token, p.responses[:1])) for p in people]
    await asyncio.sleep(0)
    return uploads


def test_an_upload_that_is_cut_short_holds_up_none_that_share_its_commit(engine, client, person):
    other = Person(client, person.study).start()

    async def cancel_the_first():
        first, second = await upload_together(client.app.state.writer, [person, other])
        first.cancel()
        return await asyncio.wait_for(second, 10)

    assert client.portal.call(cancel_the_first)
    assert person.send(*person.responses[:2]).json() == {"acknowledged": 2, "set_aside": 0}
    assert query(engine, "SELECT trials_stored FROM sessions ORDER BY id") == [(2,), (1,)]


def test_nothing_is_acknowledged_by_a_shared_statement_whose_commit_fails(engine, client, person):
    other = Person(client, person.study).start()
    query(
        engine,
        "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''No''; END'; "
        "CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON trials INITIALLY DEFERRED "
        f"FOR EACH ROW WHEN (NEW.session_id = {person.session(engine).id}) EXECUTE FUNCTION fail()",
    )

    async def both():
        uploads = await upload_together(client.app.state.writer, [person, other])
        return await asyncio.gather(*uploads)

    assert client.portal.call(both) == [False, False]
    assert query(engine, "SELECT count(*) FROM trials") == [(0,)]
    assert other.send(other.responses[0]).json() == {"acknowledged": 1, "set_aside": 0}


def test_a_later_change_to_postgres_cannot_reach_an_open_connection(engine):
    [(name,)] = query(engine, "SELECT current_database()")
    query(engine, f"ALTER DATABASE {name} SET synchronous_commit = remote_apply")
    engine.dispose()
    held = "SELECT setting, source FROM pg_settings WHERE name = 'synchronous_commit'"
    assert query(engine, held) == [("remote_apply", "session")]


def test_commits_wait_for_the_disk_though_the_database_is_set_not_to(engine, client, person):
    [(name,)] = query(engine, "SELECT current_database()")
    query(
        engine,
        f"ALTER DATABASE {name} SET synchronous_commit = off; ALTER TABLE trials ADD COLUMN "
        "waiting text DEFAULT current_setting('synchronous_commit')",
    )
    engine.dispose()
    assert query(engine, "SHOW synchronous_commit") == [("on",)]

    async def shared():
        return await asyncio.gather(*await upload_together(client.app.state.writer, [person]))

    assert client.portal.call(shared) == [True]
    assert query(engine, "SELECT waiting FROM trials") == [("on",)]


def test_the_server_stops_though_a_shared_commit_is_waiting(config, engine):
    waiting = "SELECT 1 FROM pg_locks WHERE relation = 'trials'::regclass AND NOT granted"
    with engine.connect() as holder:
        with TestClient(create_app(config)) as client:
            person = Person(client, make_study(engine)).start()
            holder.execute(text("LOCK trials"))
            [upload] = client.portal.call(upload_together, client.app.state.writer, [person])
            wait_until(lambda: query(engine, waiting))
        assert upload.cancelled() or not upload.done()
    assert query(engine, "SELECT count(*) FROM trials") == [(0,)]
