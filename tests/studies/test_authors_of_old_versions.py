"""Versions that the first release stored get their authors from the audit log."""

from alembic import command

from tests.support.database import new_database
from tests.support.studies import query
from yoked.db.engine import open_engine
from yoked.db.migrate import alembic_config, migrate

STORED = """
INSERT INTO studies (slug, status) VALUES ('study', 'open');
INSERT INTO study_versions (study_id, number, spec, settings, design)
    SELECT 1, number, '{"task": "plants"}', '{}', ''
    FROM unnest(ARRAY[1, 2, 3, 20]) AS number;
INSERT INTO audit_log (actor, action, study, detail) VALUES
    ('admin', 'edit', 'study', 'Created the study.'),
    ('command line (root)', 'edit', 'study', 'Saved version 2, changing title.'),
    ('viewer', 'edit', 'other', 'Saved version 3, changing title.'),
    ('researcher', 'edit', 'study', 'Saved version 20, changing title.')
"""


def test_each_gets_its_own_or_none(cluster, config):
    engine = open_engine(config.with_database(new_database(cluster)))
    with engine.begin() as connection:
        command.upgrade(alembic_config(connection), "0002")
        connection.exec_driver_sql(STORED)
    migrate(engine)
    assert query(engine, "SELECT author, from_file FROM study_versions ORDER BY number") == [
        ("admin", False),
        ("command line (root)", True),
        (None, False),
        ("researcher", False),
    ]
    engine.dispose()
