"""Faults of the machine, each on a Postgres or a disk that the test has to itself."""

import os
import signal
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from tests.support.accounts import api_token
from tests.support.rig import wait_until
from tests.support.studies import Person, make_study, query
from yoked.config import Config
from yoked.db import liveness
from yoked.db.cluster import Cluster
from yoked.db.engine import CONNECT_OPTIONS, temporary_engine
from yoked.db.migrate import migrate
from yoked.errors import YokedError
from yoked.operations.doctor import examine
from yoked.web.app import create_app


@pytest.fixture
def small_disk():
    with tempfile.TemporaryDirectory(prefix="yoked-") as folder:
        mount = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=120m,mode=700", "x", folder])
        if mount.returncode:
            pytest.skip("only root can make a small disk")
        yield Path(folder)
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(disk):
    with suppress(OSError), (disk / "filler").open("wb", buffering=0) as file:
        while True:
            file.write(bytes(2**20))
    try:
        yield
    finally:
        (disk / "filler").unlink()


@contextmanager
def own_server(postgres_folder, data_dir):
    cluster = Cluster(postgres_folder)
    config = Config(data_dir=data_dir).with_database(cluster.url())
    with cluster.in_use(), temporary_engine(config) as engine:
        migrate(engine)
        with TestClient(create_app(config)) as client:
            yield config, engine, client


@contextmanager
def frozen(postgres_folder):
    postmaster = int((postgres_folder / "postgres/data/postmaster.pid").read_text().split()[0])
    os.kill(postmaster, signal.SIGSTOP)
    children = subprocess.check_output(["pgrep", "--parent", str(postmaster)]).split()
    try:
        for child in children:
            os.kill(int(child), signal.SIGSTOP)
        yield
    finally:
        for process in (*children, postmaster):
            os.kill(int(process), signal.SIGCONT)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setitem(CONNECT_OPTIONS, "connect_timeout", 2)
    monkeypatch.setattr(liveness, "SLOW_SECONDS", 0.1)


def banner(client, token):
    reply = client.get("/api/worker", headers={"authorization": f"Bearer {token}"}).json()
    return reply.get("problem") or reply.get("detail")


def test_a_full_disk_is_announced_before_and_named_after(small_disk, tmp_path):
    with own_server(small_disk, tmp_path) as (config, engine, client):
        token = api_token(engine)
        person = Person(client, make_study(engine)).start()
        private = config.model_copy(update={"data_dir": small_disk})
        with TestClient(create_app(private)) as beside_postgres:
            assert "nearly full" in banner(beside_postgres, token)
            assert beside_postgres.get("/healthz").status_code == 200
        with filled(small_disk):
            for reply in (client.get("/healthz"), person.send(person.responses[0])):
                assert (reply.status_code, "disk is full" in reply.text) == (503, True)
            assert "disk is full" in banner(client, token)
            assert "disk is full" in examine(config, engine)["storage"].message
        assert client.get("/healthz").status_code == 200
        assert person.play().finish().status_code == 200
    with filled(small_disk), pytest.raises(YokedError, match="is full"):
        Cluster(small_disk).ensure_running()


def test_a_full_data_folder_is_named_and_half_erases_nobody(config, engine, small_disk):
    with TestClient(create_app(config.model_copy(update={"data_dir": small_disk}))) as client:
        person = Person(client, make_study(engine)).start().play(0, 3)
        with filled(small_disk):
            for reply in (client.get("/healthz"), person.post("withdraw")):
                assert (reply.status_code, "disk is full" in reply.text) == (503, True)
        assert person.session(engine).trials_stored == 3
        assert person.post("withdraw").status_code == 200


def test_a_read_only_database_is_not_healthy(engine, client):
    [(name,)] = query(engine, "SELECT current_database()")
    query(engine, f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    reply = client.get("/healthz")
    assert (reply.status_code, "read-only" in reply.text) == (503, True)


@pytest.mark.usefixtures("impatient")
def test_a_frozen_postgres_gives_errors_and_then_loses_nothing(tmp_path):
    with tempfile.TemporaryDirectory(prefix="yoked-") as name:
        folder = Path(name)
        with own_server(folder, tmp_path) as (_, engine, client), ThreadPoolExecutor(30) as pool:
            person = Person(client, make_study(engine)).start().play(0, 1)
            with frozen(folder):
                # More than the server has connections, so that some have to queue.
                replies = [pool.submit(client.get, "/healthz") for _ in range(29)]
                replies.append(pool.submit(person.send, person.responses[1]))
                assert {reply.result(timeout=60).status_code for reply in replies} == {503}
            wait_until(lambda: client.get("/healthz").status_code == 200)
            assert person.play(1).finish().status_code == 200
            assert query(engine, "SELECT count(*) FROM trials") == [(len(person.responses),)]


@pytest.mark.usefixtures("impatient")
def test_a_slow_statement_is_not_taken_for_a_frozen_postgres(engine):
    assert query(engine, "SELECT 1 FROM pg_sleep(0.6)") == [(1,)]


def test_a_worker_process_that_is_down_or_behind_is_reported(config, engine, client):
    token = api_token(engine)
    assert "No worker is running" in banner(client, token)
    query(engine, "INSERT INTO heartbeats (role) VALUES ('live'), ('background')")
    assert banner(client, token) is None
    Person(client, make_study(engine)).start().play(0, 1)
    query(engine, "UPDATE due SET marked_at = now() - interval '1 minute'")
    assert "behind" in banner(client, token)
    for role in ("live", "background"):
        silence = "CASE role WHEN :role THEN interval '1 minute' ELSE '0' END"
        query(engine, f"UPDATE heartbeats SET beat_at = now() - {silence}", role=role)
        assert f"{role} process has stopped" in banner(client, token)
        assert examine(config, engine, only="worker")["worker"].verdict == "FAIL"
