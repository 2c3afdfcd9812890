"""Sessions that a researcher marks as tests, or erases."""

import json

import pytest

from tests.support.dashboard import STUDY, audited, session_url
from tests.support.datasets import export, table
from tests.support.studies import Person, catch_up, make_study, query
from yoked import api
from yoked.recruitment.ledger import read_ledger
from yoked.sessions.balance import count_places
from yoked.sessions.erase import erase_again

API = "/api/studies/study"
STATED = "1 session was marked as a test"


@pytest.fixture
def study(engine):
    return make_study(engine, pay={"bonus_per_point": "0.01", "bonus_cap": "2"})


@pytest.fixture
def researcher(signed_in):
    return signed_in("researcher")


def sample(researcher):
    rows = researcher.get(f"{API}/results").json()["panels"][0]["tables"][0]["rows"]
    return {row[0]: row[1] for row in rows}


def enrolled_and_owed(engine, study):
    with engine.connect() as connection:
        owed = sum(line.bonus > 0 for line in read_ledger(connection, study))
        return count_places(connection, version=study.version).enrolled, owed


def test_a_test_is_out_of_everything_until_the_mark_is_undone(
    engine, client, study, researcher, signed_in, tmp_path
):
    trial, real = (Person(client, study, seed=seed).complete() for seed in (1, 2))
    catch_up(engine, fitted=True)
    url, code = session_url(trial, engine) + "/mark", trial.state["participant"]
    assert signed_in("viewer").post(url, data={"kind": "test"}).status_code == 403
    for _ in range(2):
        assert "Count as a real participant" in researcher.post(url, data={"kind": "test"}).text

    assert enrolled_and_owed(engine, study) == (1, 1)
    assert sample(researcher)["Began"] == 1
    assert code not in researcher.get(STUDY).text
    assert code in researcher.get(f"{STUDY}?kind=test").text
    assert STATED in researcher.get(f"{STUDY}/results").text
    assert STATED in researcher.get(f"{API}/results/report").text
    folder = export(engine, tmp_path / "out", include_simulated=True)
    assert set(table(folder, "trials")["participant"]) == {real.state["participant"]}
    assert STATED in json.loads((folder / "study.json").read_text())["notes"][0]
    assert STATED in api.analyse(api.load(folder)).notices[0]
    assert trial.request("GET", "/api/session").json()["status"] == "finished"

    researcher.post(url, data={"kind": "real"})
    assert enrolled_and_owed(engine, study) == (2, 2)
    assert sample(researcher)["Began"] == 2
    assert audited(engine, "session") == [
        ("researcher", f"Marked {code} as a test."),
        ("researcher", f"Marked {code} as a real participant."),
    ]


def test_an_erased_session_can_be_marked_but_a_simulated_one_cannot(
    engine, client, study, researcher
):
    person = Person(client, study).complete()
    url = session_url(person, engine)
    page = researcher.post(f"{url}/erase", data={"confirmation": person.state["participant"]})
    assert "Mark as a test" in page.text
    assert enrolled_and_owed(engine, study) == (1, 1)
    researcher.post(f"{url}/mark", data={"kind": "test"})
    assert enrolled_and_owed(engine, study) == (0, 0)

    simulated = Person.simulated(engine, client, study).start()
    refused = researcher.post(f"{session_url(simulated, engine)}/mark", data={"kind": "real"})
    assert "never counts" in refused.text
    assert simulated.session(engine).kind == "simulated"


class TestOnProlific:
    @pytest.fixture
    def config(self, config, prolific):
        return prolific.configure(config)

    @pytest.fixture
    def study(self, engine):
        return make_study(engine, recruiter={"name": "prolific"})

    def mark(self, researcher, person, engine):
        reply = researcher.post(session_url(person, engine) + "/mark", data={"kind": "test"})
        return reply, person.session(engine).kind

    def test_a_preview_can_be_marked_but_a_submission_cannot(
        self, engine, client, study, researcher, prolific
    ):
        link = prolific.send("a1")
        real = Person(client, study, link=link).start()
        preview = Person(client, study, link=link | {"PROLIFIC_PID": "b2", "SESSION_ID": "0x"})
        reply, kind = self.mark(researcher, real, engine)
        assert (reply.status_code, kind) == (409, "real")
        assert "Prolific lists this person as a real submission" in reply.text
        assert self.mark(researcher, preview.start(), engine)[1] == "test"

    def test_what_prolific_last_said_holds_once_the_identifiers_are_gone(
        self, engine, client, study, researcher, prolific
    ):
        real = Person(client, study, link=prolific.send("a1")).start()
        researcher.post(f"{STUDY}/recruitment/reconcile")
        query(engine, "DELETE FROM recruiter_identities")
        assert self.mark(researcher, real, engine)[1] == "real"

    def test_nobody_is_marked_while_prolific_cannot_be_asked(
        self, engine, client, study, researcher, prolific, monkeypatch
    ):
        link = prolific.send("a1") | {"PROLIFIC_PID": "b2"}
        monkeypatch.setattr("tests.support.recruiters.TOKEN", "another")
        reply, kind = self.mark(researcher, Person(client, study, link=link).start(), engine)
        assert (reply.status_code, kind) == (409, "real")


def test_the_erased_are_told_from_the_withdrawn(config, engine, client, study, researcher):
    erased, withdrawn, _ = (Person(client, study).start() for _ in range(3))
    withdrawn.post("withdraw")
    for person in (erased, withdrawn):
        confirmation = {"confirmation": person.state["participant"]}
        researcher.post(session_url(person, engine) + "/erase", data=confirmation)
    # As a restore leaves them, before the ledger is applied.
    query(engine, "UPDATE sessions SET erased_at = NULL, erased_by_researcher = false")
    with engine.begin() as connection:
        erase_again(connection, ledger=config.erasure_ledger)

    assert "withdrawn" not in researcher.get(session_url(erased, engine)).text
    assert "This person withdrew" in researcher.get(session_url(withdrawn, engine)).text
    counts = researcher.get(f"{API}/counts").json()["real"]
    assert (counts["erased"], counts["withdrawn"]) == (1, 1)
    stages = sample(researcher)
    assert stages["Not counted: erased by a researcher"] == stages["Not counted: withdrawn"] == 1
