"""A real Postgres for the test run, and a fresh database in it for each test."""

import secrets
import tempfile
import time
from pathlib import Path

import psycopg
import pytest

from yoked.config import Config
from yoked.db.cluster import Cluster
from yoked.db.engine import open_engine
from yoked.db.migrate import migrate


@pytest.fixture(scope="session")
def cluster():
    with tempfile.TemporaryDirectory(prefix="yoked-") as folder:
        cluster = Cluster(Path(folder))
        with cluster.in_use():
            _set_durability(cluster, "off")
            engine = open_engine(Config().with_database(new_database(cluster, "migrated")))
            migrate(engine)
            engine.dispose()
            yield cluster


@pytest.fixture
def durable(cluster):
    """The shared cluster waits for the disk only in tests that ask for this."""
    _set_durability(cluster, "on")
    yield
    _set_durability(cluster, "off")


def _set_durability(cluster, state):
    with psycopg.connect(cluster.url(), autocommit=True) as connection:
        for setting in ("fsync", "full_page_writes"):
            connection.execute(f"ALTER SYSTEM SET {setting} = {state}")
        connection.execute("SELECT pg_reload_conf()")
        while connection.execute("SHOW fsync").fetchone() != (state,):
            time.sleep(0.01)


def new_database(cluster, name=None, *, template="template1"):
    name = name or f"test_{secrets.token_hex(6)}"
    with psycopg.connect(cluster.url(), autocommit=True) as connection:
        # Quicker while nothing waits for the disk. Before Postgres 15 it was the only way.
        strategy = "STRATEGY FILE_COPY" * (connection.info.server_version >= 150_000)
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {template} {strategy}")
    return cluster.url(name)


@pytest.fixture
def config(cluster, tmp_path):
    name = f"test_{secrets.token_hex(6)}"
    url = new_database(cluster, name, template="migrated")
    yield Config(data_dir=tmp_path / "data").with_database(url)
    with psycopg.connect(cluster.url(), autocommit=True) as connection:
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def engine(config):
    engine = open_engine(config)
    yield engine
    engine.dispose()
