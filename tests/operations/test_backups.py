import fcntl
import os
import re
from datetime import UTC, datetime, timedelta

import pytest
from fastapi.testclient import TestClient

from tests.support.database import new_database
from tests.support.server import call_yoked
from tests.support.studies import Person, catch_up, make_study, query
from yoked.db.binaries import find_pg_dump, find_pg_restore
from yoked.db.engine import temporary_engine
from yoked.errors import ConflictError, YokedError
from yoked.operations.backup import back_up
from yoked.operations.restore.replace import restore
from yoked.operations.scheduled_backups import back_up_if_due, scheduled_backups
from yoked.recruitment.batches import is_locked_by_restore
from yoked.recruitment.identifiers import remove_identifiers
from yoked.studies.store import get_study
from yoked.web.app import create_app


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "backup.dump"


@pytest.fixture
def person(config, engine):
    """Part of the way through, on a server that has since stopped."""
    with TestClient(create_app(config)) as client:
        study = make_study(engine)
        Person(client, study).complete(age=31)
        return Person(client, study, seed=1).start().play(0, 9)


def tables(folder):
    return {file.name: file.read_bytes() for file in folder.glob("*.csv")}


@pytest.mark.usefixtures("person")
def test_a_restored_database_gives_identical_exports(cluster, config, engine, backup, tmp_path):
    catch_up(engine, fitted=True)
    empty = config.with_database(new_database(cluster))
    call_yoked(config, "backup", backup)
    call_yoked(empty, "restore", backup)
    call_yoked(config, "export", "study", "--out", tmp_path / "before")
    call_yoked(empty, "export", "study", "--out", tmp_path / "after")
    assert b"\n" in tables(tmp_path / "before")["trials.csv"].strip()
    assert tables(tmp_path / "after") == tables(tmp_path / "before")
    assert backup.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("lost", ["the ledger", "the database"])
def test_an_older_backup_does_not_undo_an_erasure(config, engine, person, backup, lost):
    back_up(config, engine, backup)
    with TestClient(create_app(config)) as person.client:
        person.post("withdraw").raise_for_status()
    if lost == "the ledger":
        config.erasure_ledger.unlink()
    else:
        query(engine, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    assert restore(config, engine, backup).erased_again == 1
    with TestClient(create_app(config)) as person.client:
        assert person.send(person.responses[9]).status_code == 410
    kept = query(engine, "SELECT DISTINCT session_id FROM trials")
    assert len(kept) == 1
    assert kept != [(person.session(engine).id,)]


@pytest.mark.usefixtures("person")
def test_a_restore_locks_paying_and_keeps_what_it_replaces(config, engine, backup):
    back_up(config, engine, backup)
    make_study(engine, slug="later")
    replaced = restore(config, engine, backup).replaced_data
    assert query(engine, "SELECT slug FROM studies") == [("study",)]
    with engine.connect() as connection:
        assert is_locked_by_restore(connection, get_study(connection, "study"))
    restore(config, engine, replaced)
    assert len(query(engine, "SELECT slug FROM studies")) == 2


@pytest.mark.usefixtures("person")
@pytest.mark.parametrize("kept_share", [0, 0.5, 0.99])
def test_a_damaged_backup_changes_nothing(config, engine, backup, kept_share):
    back_up(config, engine, backup)
    backup.write_bytes(backup.read_bytes()[: int(backup.stat().st_size * kept_share)])
    make_study(engine, slug="later")
    with pytest.raises(YokedError, match="Nothing was changed"):
        restore(config, engine, backup)
    assert len(query(engine, "SELECT slug FROM studies")) == 2


def test_a_restore_is_refused_under_a_running_server(config, engine, client, backup):
    back_up(config, engine, backup)
    client.get("/healthz")
    with pytest.raises(ConflictError, match="in use"):
        restore(config, engine, backup)


def test_a_backup_overwrites_nothing(config, engine, backup):
    backup.write_text("precious")
    with pytest.raises(ConflictError):
        back_up(config, engine, backup)
    assert backup.read_text() == "precious"


def test_scheduled_backups_come_when_due_and_old_ones_go(config, engine, tmp_path):
    config = config.model_copy(update={"backup_dir": tmp_path})
    for days in (1, 31):
        made = datetime.now(UTC) - timedelta(days=days)
        (tmp_path / f"scheduled-{made:%Y%m%dT%H%M%S%z}.dump").touch()
    (tmp_path / "mine.dump").touch()
    back_up_if_due(config, engine)
    back_up_if_due(config, engine)
    assert [age.days for age in scheduled_backups(tmp_path).values()] == [0, 1]
    assert (tmp_path / "mine.dump").exists()


def test_what_a_killed_backup_left_behind_goes_with_the_next(config, engine, backup, tmp_path):
    for name in (".unfinished-killed", ".unfinished-running"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "half.dump").touch()
    running = os.open(tmp_path / ".unfinished-running", os.O_RDONLY)
    fcntl.flock(running, fcntl.LOCK_EX)
    back_up(config, engine, backup)
    os.close(running)
    assert [folder.name for folder in tmp_path.glob(".unfinished-*")] == [".unfinished-running"]


def test_an_older_backup_does_not_bring_removed_identifiers_back(config, engine, backup):
    with TestClient(create_app(config)) as client:
        for slug in ("study", "other"):
            study = make_study(engine, slug=slug, recruiter={"name": "sona"})
            Person(client, study, link={"survey_code": f"of-{slug}"}).complete()
    query(engine, "UPDATE studies SET status = 'closed'")
    back_up(config, engine, backup)
    with engine.begin() as connection:
        study, ledger = get_study(connection, "study"), config.erasure_ledger
        remove_identifiers(connection, study=study, anyway=False, ledger=ledger, actor="test")
    assert restore(config, engine, backup).erased_again == 0
    assert query(engine, "SELECT person_id FROM recruiter_identities") == [("of-other",)]
    assert query(engine, "SELECT status FROM sessions") == [("finished",)] * 2


def test_a_role_that_does_not_own_its_schema_can_restore(cluster, config, engine, person, backup):
    back_up(config, engine, backup)
    owner = config.with_database(new_database(cluster, "managed"))
    with temporary_engine(owner) as provider:
        query(provider, "CREATE ROLE tenant LOGIN; GRANT CREATE ON SCHEMA public TO tenant")
        query(provider, "CREATE EXTENSION pgcrypto")
    tenant = config.with_database(cluster.url("managed").replace("yoked@", "tenant@"))
    with temporary_engine(tenant) as managed:
        restore(tenant, managed, backup)
        assert restore(tenant, managed, backup).carried_over
        assert person.session(managed).trials_stored == 9
        query(engine, "REVOKE TEMPORARY ON DATABASE managed FROM PUBLIC")
        with pytest.raises(YokedError, match=r"Nothing was changed.*temporary tables"):
            restore(tenant, managed, backup)


def test_another_programs_database_is_left_alone(config, engine, backup):
    back_up(config, engine, backup)
    query(engine, "DROP SCHEMA public CASCADE; CREATE SCHEMA public; CREATE TABLE sessions ()")
    with pytest.raises(ConflictError, match="another program"):
        restore(config, engine, backup)


def test_a_newer_pg_dump_will_do_and_the_newest_pg_restore_is_taken(tmp_path, monkeypatch):
    for name in ("pg_dump", "pg_restore"):
        (tmp_path / name).write_text(f"#!/bin/sh\necho '{name} (PostgreSQL) 99.1'")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert (find_pg_dump(98).parent, find_pg_restore().parent) == (tmp_path, tmp_path)
    with pytest.raises(YokedError, match="100 or newer"):
        find_pg_dump(100)


def test_what_a_restore_replaced_expires_with_the_scheduled_backups(config, engine, backup):
    config = config.model_copy(update={"backup_dir": backup.parent})
    back_up(config, engine, backup)
    saved = restore(config, engine, backup).replaced_data
    month_ago = datetime.now(UTC) - timedelta(days=31)
    old = saved.with_name(re.sub(r"\d{8}", f"{month_ago:%Y%m%d}", saved.name))
    old.touch()
    back_up_if_due(config, engine)
    assert list(backup.parent.glob("before-restore-*")) == [saved]
