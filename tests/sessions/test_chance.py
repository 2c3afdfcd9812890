"""What is drawn for sessions is unpredictable, yet a test can be replayed."""

from contextlib import contextmanager
from random import SystemRandom

import httpx
from fastapi.testclient import TestClient

from tests.support.database import new_database
from tests.support.processes import running, wait_until_serving
from tests.support.rig import free_port
from tests.support.server import YOKED, call_yoked, environment, kept_app
from tests.support.studies import Person, make_study, query
from tests.yoking.pairs import with_donors
from yoked.db.engine import temporary_engine
from yoked.sessions.chance import RUNNING_TEST_VARIABLE, TEST_SEED_VARIABLE, chance_for
from yoked.sessions.preview import start_preview

FACTORS = {"pace": {"quick": {"feedback_ms": 0}, "slow": {"feedback_ms": 900}}}
DRAWN = "SELECT participant, arm, condition, seed FROM sessions ORDER BY id"


@contextmanager
def empty_site(cluster, config):
    config = config.with_database(new_database(cluster, template="migrated"))
    with temporary_engine(config) as engine, TestClient(kept_app(config, "client")) as client:
        yield config, engine, client


def enrol_six(engine, client):
    study = make_study(engine, factors=FACTORS)
    for _ in range(6):
        Person(client, study).start()
    return query(engine, DRAWN)


def test_a_test_is_replayed_in_all_but_its_tokens(cluster, config):
    def replay():
        with empty_site(cluster, config) as (own, engine, client):
            study, _ = with_donors(engine, client, 4)
            donors = [Person(client, study).start().session(engine).yoked_to for _ in range(4)]
            plain = make_study(engine, slug="plain")
            call_yoked(own, "simulate", "plain", "--participants", 1)
            with engine.begin() as connection:
                options = {"condition": "far", "phase": "b", "shortened": False}
                token = start_preview(connection, study=plain, **options)
            trials = query(engine, "SELECT data FROM trials ORDER BY session_id, trial_index")
            return token, (donors, query(engine, DRAWN), trials)

    (token, first), (other_token, second) = replay(), replay()
    assert first == second
    assert token != other_token


def test_a_server_that_a_test_starts_draws_the_same(cluster, config, engine, client, tmp_path):
    here, port, log = enrol_six(engine, client), free_port(), tmp_path / "log"
    command, url = [*YOKED, "serve", "--no-worker", "--port", str(port)], f"http://127.0.0.1:{port}"
    with (
        empty_site(cluster, config) as (own, own_engine, _),
        running(command, output=log, env=environment(own)) as server,
        httpx.Client(base_url=url, timeout=60) as remote,
    ):
        wait_until_serving(server, url, log)
        assert enrol_six(own_engine, remote) == here


def test_another_seed_or_none_gives_other_draws(cluster, config, monkeypatch):
    drawn = []
    for seed in ("one", "another", "", ""):
        monkeypatch.setenv(TEST_SEED_VARIABLE, seed)
        with empty_site(cluster, config) as (_, engine, client):
            drawn += enrol_six(engine, client)
    assert len({row.participant for row in drawn}) == len({row.seed for row in drawn}) == 24


def test_outside_a_test_the_seed_does_nothing(monkeypatch):
    assert chance_for("enrolment", 1).random() == chance_for("enrolment", 1).random()
    monkeypatch.delenv(RUNNING_TEST_VARIABLE)
    # It keeps no state, so that forked processes cannot repeat each other either.
    assert isinstance(chance_for("enrolment", 1), SystemRandom)
