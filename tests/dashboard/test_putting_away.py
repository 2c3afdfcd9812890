"""Any study can be archived, and one that no real person's data or pay hangs on can be deleted."""

import pytest

from tests.support.accounts import api_token
from tests.support.dashboard import STUDY, audited, latest
from tests.support.studies import Person, catch_up, make_study, query
from yoked.db.tables import complete_metadata
from yoked.errors import ConflictError
from yoked.studies.pilots import add_pilots

API = "/api/studies/study"


def rows(engine):
    names = complete_metadata().tables.keys() - {"audit_log", "due", "accounts", "sign_ins"}
    return {name: query(engine, f"SELECT count(*) FROM {name}")[0][0] for name in names}


def test_archiving_closes_and_hides_a_study_and_loses_nothing(engine, client, signed_in):
    person, researcher = Person(client, make_study(engine)).start(), signed_in()
    listed = researcher.post(f"{STUDY}/archive", data={"archived": "true"})
    assert "A study" not in listed.text
    assert "A study" in researcher.get("/admin?archived=true").text
    assert Person(client, latest(engine)).consent().is_error
    assert person.play().finish().json()["status"] == "finished"

    researcher.post(f"{STUDY}/archive")
    assert (latest(engine).archived, latest(engine).status) == (False, "closed")
    assert len(audited(engine, "status")) == 2


def test_opening_takes_a_study_out_of_the_archive(engine, client):
    make_study(engine, status="draft")
    client.headers["authorization"] = f"Bearer {api_token(engine)}"
    state = client.put(f"{API}/archived", json={"archived": True}).json()
    assert (state["archived"], state["status"]) == (True, "draft")
    assert client.put(f"{API}/status", json={"status": "open"}).json()["archived"] is False


def test_deleting_removes_all_of_one_study_and_nothing_of_another(engine, client, signed_in):
    Person(client, make_study(engine, slug="other")).complete()
    catch_up(engine)
    researcher, before = signed_in(), rows(engine)
    study = make_study(engine)
    Person.simulated(engine, client, study).complete()
    for change in ("imported = true", "kind = 'test'"):
        session = Person(client, study).complete().session(engine)
        query(engine, f"UPDATE sessions SET {change} WHERE id = {session.id}")
    catch_up(engine)
    researcher.post(f"{STUDY}/planning").raise_for_status()
    researcher.post(f"{STUDY}/simulations", data={"participants": 2}).raise_for_status()

    assert researcher.post(f"{STUDY}/delete", data={"confirmation": "yes"}).status_code == 422
    assert "is deleted" in researcher.post(f"{STUDY}/delete", data={"confirmation": "study"}).text
    assert rows(engine) == before
    assert not query(engine, "SELECT 1 FROM procrastinate_jobs WHERE task_name = 'simulate'")
    assert audited(engine, "deletion") == [
        ("researcher", "Deleted the study “A study”. Sessions in it: 3.")
    ]


def test_a_real_persons_session_keeps_a_study_even_once_erased(engine, client, signed_in, command):
    Person(client, make_study(engine)).start().post("withdraw")
    assert signed_in().post(f"{STUDY}/delete", data={"confirmation": "study"}).status_code == 409
    headers = {"authorization": f"Bearer {api_token(engine)}"}
    assert "real people: 1" in client.delete(API, headers=headers).json()["detail"]
    with pytest.raises(ConflictError, match="Archive it instead"):
        command("delete", "study", "--yes")
    command("archive", "study")
    assert (command("list"), command("list", "--archived").split()[0]) == ("", "study")


def test_the_pilots_do_not_return_once_the_last_study_is_deleted(engine, command):
    make_study(engine)
    command("delete", "study", "--yes")
    with engine.begin() as connection:
        add_pilots(connection, local=True)
    assert query(engine, "SELECT slug FROM studies") == []
