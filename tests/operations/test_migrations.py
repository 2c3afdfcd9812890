from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic import command

from tests.support.database import new_database
from tests.support.server import run_yoked
from tests.support.studies import query
from yoked.db.engine import open_engine
from yoked.db.migrate import alembic_config, migrate
from yoked.errors import YokedError


def test_the_migrations_match_the_tables_in_the_code(engine):
    with engine.begin() as connection:
        command.check(alembic_config(connection))  # Raises on any difference.
    assert len(query(engine, "SELECT * FROM alembic_version")) == 1


def test_processes_that_start_together_migrate_once(cluster, config):
    empty = config.with_database(new_database(cluster))
    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(lambda _: run_yoked(empty, "study", "list"), range(3)))
    assert [run.returncode for run in runs] == [0, 0, 0]
    engine = open_engine(empty)
    assert len(query(engine, "SELECT * FROM alembic_version")) == 1
    engine.dispose()


def test_a_database_from_a_newer_version_is_left_alone(engine):
    query(engine, "UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(YokedError, match="newer Yoked"):
        migrate(engine)
