from uuid import uuid4

from tests.support.studies import Person, catch_up, make_study, query
from yoked.db.queue import Lane
from yoked.db.tables import complete_metadata
from yoked.sessions.erasure_ledger import noted_erasures
from yoked.twins import advance


def tables_that_know_of_a_session(engine):
    tables = [table for table in complete_metadata().tables.values() if "session_id" in table.c]
    return {table.name for table in tables if query(engine, f"SELECT 1 FROM {table.name}")}


def test_withdrawing_erases_all_but_what_is_owed(config, engine, client):
    study = make_study(engine, recruiter={"name": "sona"})
    person = Person(client, study, link={"survey_code": "12"}).complete(age=30)
    person.send(
        person.responses[0] | {"run": 2}, events=[{"run": 1, "number": 0, "name": "x", "at_ms": 1}]
    )
    catch_up(engine, fitted=True)
    points = person.session(engine).points

    assert person.post("withdraw").json()["exit"]["outcome"] == "withdrawn"
    assert tables_that_know_of_a_session(engine) == {"session_tokens", "recruiter_identities"}
    session = person.session(engine)
    assert (session.points, session.condition, session.device) == (points, None, None)
    assert noted_erasures(config.erasure_ledger) == {session.uid}


def test_later_uploads_are_gone(engine, client):
    person = Person(client, make_study(engine)).start().play(0, 2)
    person.post("withdraw")
    assert person.send(person.responses[2]).status_code == person.finish().status_code == 410
    assert query(engine, "SELECT * FROM trials") == []


def test_a_twin_in_training_is_not_stored_after_the_erasure(engine, client, monkeypatch):
    person = Person(client, make_study(engine)).complete()
    write = advance.write_derived

    def withdraw_first(*arguments, **rows):
        person.post("withdraw").raise_for_status()
        write(*arguments, **rows)

    monkeypatch.setattr(advance, "write_derived", withdraw_first)
    assert advance.advance_lane(engine, Lane.LIVE) == 1
    assert tables_that_know_of_a_session(engine) <= {"session_tokens", "due"}


def test_a_line_cut_short_by_a_full_disk_hides_no_other_erasure(config, engine, client):
    person = Person(client, make_study(engine)).start()
    config.erasure_ledger.parent.mkdir(parents=True, exist_ok=True)
    config.erasure_ledger.write_text(f"session {uuid4()}"[:-5])
    person.post("withdraw").raise_for_status()
    assert noted_erasures(config.erasure_ledger) == {person.session(engine).uid}
