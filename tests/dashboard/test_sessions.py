"""The monitor and the session page."""

import json
import re

import httpx
import pytest
from sqlalchemy import text

from tests.support.accounts import api_token
from tests.support.dashboard import STUDY, audited, session_url
from tests.support.studies import Person, catch_up, make_study, query
from yoked.errors import ConflictError
from yoked.sessions.enrol import create_session
from yoked.sessions.erasure_ledger import noted_erasures
from yoked.sessions.simulated import start_requested


@pytest.fixture
def study(engine):
    return make_study(engine)


@pytest.fixture
def researcher(signed_in):
    return signed_in()


def count(page, group):
    return int(re.search(rf'id="count-{group}".*?<strong>(\d+)', page.text)[1])


def listed(page):
    return re.findall(r'/sessions/\d+"><code>(.*?)</code>', page.text)


def test_kinds_are_counted_and_listed_apart(engine, client, study, researcher):
    simulated = [Person.simulated(engine, client, study).complete() for _ in range(2)]
    page = researcher.get(STUDY)
    assert "These are <strong>simulated</strong>" in page.text
    assert count(page, "usable") == 2

    researcher.post(f"{STUDY}/previews", data={"condition": "far", "phase": "b"})
    real = Person(client, study).start()
    page = researcher.get(STUDY)
    assert (count(page, "usable"), count(page, "running")) == (0, 1)
    assert listed(page) == [real.state["participant"]]
    assert set(listed(researcher.get(f"{STUDY}?kind=simulated"))) == {
        person.state["participant"] for person in simulated
    }
    assert re.search(
        r'0 <span class="muted">of 150.*2 simulated', researcher.get("/admin").text, re.S
    )


def test_the_list_is_paged_and_filtered(engine, study, researcher):
    with engine.begin() as connection:
        for number in range(60):
            values = {"participant": f"n_{number}", "condition": ("near", "far")[number % 2]}
            create_session(
                connection, version=study.version, kind="real", done_twice=number == 7, **values
            )

    def found(**filters):
        return listed(researcher.get(STUDY, params=filters))

    assert len(set(found() + found(page=2))) == len(found()) + 10 == 60
    assert len(found(condition="far")) == 30
    assert found(group="flagged") == ["n_7"]
    assert found(search="N_59") == ["n_59"]
    assert found(search="%") == []
    assert researcher.get(STUDY, params={"search": "\0"}).status_code == 422


def test_only_a_researcher_finds_someone_by_the_recruiters_id(engine, client, signed_in):
    study = make_study(engine, recruiter={"name": "prolific"})
    person, _ = (
        Person(client, study, link={"PROLIFIC_PID": name, "SESSION_ID": f"{name}-1"}).start()
        for name in ("5f1a", "6e2a")
    )
    assert listed(signed_in().get(f"{STUDY}?search=5f1a")) == [person.state["participant"]]
    assert listed(signed_in("viewer").get(f"{STUDY}?search=5f1a")) == []


def test_the_page_gives_the_evidence(engine, client, study, researcher):
    person = Person(client, study).start()
    person.responses[3]["tab_hidden"] = True
    person.play()
    event = {"run": 1, "number": 0, "name": "offline", "at_ms": 5, "value": 8000}
    person.send(person.responses[0] | {"run": 2}, {"trial_index": "<i>"}, events=[event])
    person.finish(age=31)
    catch_up(engine)
    query(engine, "UPDATE twins SET failures = 3, error = 'Oops' WHERE key = 'rich/as_seen'")
    query(engine, "UPDATE twins SET diverged = true WHERE key = 'lazy/published'")

    page = researcher.get(session_url(person, engine)).text
    for words in (
        "The tab was hidden during 1 of",
        "done twice",
        "Another answer came first.",
        "&lt;i&gt;",
        "Offline",
        "version 1's text",
        "as seen failed.",
        "published diverged",
        "Summer accuracy",
        "<dd>31</dd>",
    ):
        assert words in page
    assert "done twice" in researcher.get(STUDY).text


def test_a_session_is_found_only_under_its_own_study(engine, client, study, researcher):
    make_study(engine, slug="other")
    url = session_url(Person(client, study).start(), engine)
    assert researcher.get(url.replace("/study/", "/other/")).status_code == 404


def test_free_text_is_hidden_from_viewers(engine, client, signed_in):
    study = make_study(engine, questionnaire=[{"key": "more", "prompt": "Anything else?"}])
    url = session_url(Person(client, study).complete(more="my address"), engine)
    assert "my address" in signed_in().get(url).text
    assert "my address" not in signed_in("viewer").get(url).text


def test_an_override_needs_a_reason_which_is_kept(engine, client, study, researcher):
    person = Person(client, study).complete()
    url = session_url(person, engine) + "/override"
    assert researcher.post(url, data={"decision": "exclude", "reason": " "}).status_code == 422
    assert count(researcher.get(STUDY), "usable") == 1

    page = researcher.post(url, data={"decision": "exclude", "reason": "Took notes."})
    assert "Excluded by a researcher:</strong> Took notes." in page.text
    assert count(researcher.get(STUDY), "excluded") == 1
    researcher.post(url, data={"decision": "rule", "reason": "A mix-up."})
    assert count(researcher.get(STUDY), "usable") == 1
    assert audited(engine, "override")[0][1] == f"Excluded {person.state['participant']}."


def test_erasing_is_confirmed_lasting_and_audited(config, engine, client, study, researcher):
    person = Person(client, study).start().play(0, 5)
    url = session_url(person, engine) + "/erase"
    assert researcher.post(url, data={"confirmation": "yes"}).status_code == 422
    assert person.session(engine).trials_stored == 5

    assert (
        "were erased"
        in researcher.post(url, data={"confirmation": person.state["participant"]}).text
    )
    assert query(engine, "SELECT FROM trials") == []
    assert noted_erasures(config.erasure_ledger) == {person.session(engine).uid}
    assert person.send(person.responses[5]).status_code == 410

    Person(client, study).start().post("withdraw")
    assert [actor for actor, _ in audited(engine, "erasure")] == ["researcher", "participant"]


def test_a_resume_link_leads_into_the_same_session(engine, client, study, researcher):
    person = Person(client, study).start().play(0, 5)
    page = researcher.post(session_url(person, engine) + "/resume-link")
    token = re.search(r"/s/study#token=([\w-]+)", page.text)[1]
    assert len(Person(client, study, token=token).post("runs").json()["responses"]) == 5
    assert token not in str(audited(engine, "session"))


def test_a_rescue_file_completes_the_session_once(engine, client, study, researcher):
    person = Person(client, study).start().play(0, 10)
    make_study(engine, slug="other")

    def take_in(trials, url=STUDY):
        rescue = {"token": person.token, "trials": trials, "answers": person.answers}
        return researcher.post(f"{url}/rescue", files={"file": json.dumps(rescue).encode()})

    assert take_in(person.responses, "/admin/studies/other").status_code == 400
    assert researcher.post(f"{STUDY}/rescue", files={"file": b"\xff["}).status_code == 400
    assert "5 new trials, 0 set aside. The session is not" in take_in(person.responses[8:15]).text
    assert "The session is finished" in take_in(person.responses[15:]).text
    assert "0 new trials, 0 set aside" in take_in(person.responses).text
    assert person.session(engine).trials_stored == len(person.responses)


def test_deleting_trial_runs_spares_real_sessions_and_other_studies(
    engine, client, study, researcher
):
    real = Person(client, study).complete()
    elsewhere = Person.simulated(engine, client, make_study(engine, slug="other")).complete()
    simulated = Person.simulated(engine, client, study).complete()
    researcher.post(f"{STUDY}/previews", data={"condition": "near", "phase": "retest"})
    catch_up(engine)

    assert researcher.post(f"{STUDY}/clear", data={"kind": "real"}).status_code == 422
    for kind in ("simulated", "preview"):
        assert f"Deleted 1 {kind}" in researcher.post(f"{STUDY}/clear", data={"kind": kind}).text
    kept = query(engine, "SELECT DISTINCT session_id FROM trials ORDER BY 1")
    assert kept == [(real.session(engine).id,), (elsewhere.session(engine).id,)]
    assert simulated.send(simulated.responses[0]).status_code == 401


def test_the_button_asks_the_worker_for_a_simulation(engine, study, researcher):
    assert researcher.post(f"{STUDY}/simulations", data={"participants": 0}).status_code == 422
    researcher.post(f"{STUDY}/simulations", data={"participants": 3, "paced": True})
    jobs = query(engine, "SELECT args FROM procrastinate_jobs WHERE task_name = 'simulate'")
    assert jobs == [({"slug": "study", "participants": 3, "paced": True},)]


@pytest.mark.parametrize("status", ["todo", "doing"])
def test_deleting_simulated_sessions_stops_that_studys_simulation(
    engine, study, researcher, status
):
    other = make_study(engine, slug="other")
    for path in (STUDY, "/admin/studies/other"):
        researcher.post(f"{path}/simulations", data={"participants": 500})
    with engine.begin() as connection:
        connection.execute(text("UPDATE procrastinate_jobs SET status = :to"), {"to": status})
        start_requested(connection, study=study)
    researcher.post(f"{STUDY}/clear", data={"kind": "simulated"})
    with engine.begin() as connection:
        start_requested(connection, study=other)
        with pytest.raises(ConflictError, match="was stopped"):
            start_requested(connection, study=study)
    assert query(engine, "SELECT study_id FROM sessions") == [(other.id,)]


def test_the_command_simulates_with_a_token(engine, study, server, yoked_here):
    options = ("--participants", 2, "--url", server, "--token", api_token(engine))
    yoked_here("simulate", "study", *options)
    assert query(engine, "SELECT kind FROM sessions") == [("simulated",)] * 2


def test_streams_hold_no_connection_and_end_when_access_does(engine, client, study, server):
    url = session_url(Person(client, study).start(), engine) + "/stream"
    headers = {"authorization": f"Bearer {api_token(engine, 'viewer')}"}
    with httpx.Client(base_url=server, headers=headers, timeout=60, trust_env=False) as viewer:
        # More than the server has connections.
        replies = [viewer.send(viewer.build_request("GET", url), stream=True) for _ in range(18)]
        streams = [reply.iter_lines() for reply in replies]
        assert all(next(lines).startswith("data:") for lines in streams)
        assert viewer.get("/healthz").status_code == 200
        query(engine, "DELETE FROM api_tokens")
        assert not any(line.startswith("data:") for lines in streams for line in lines)
