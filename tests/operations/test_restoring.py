"""A restore undoes nothing in silence, and one that is interrupted changes nothing."""

import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from tests.support.server import environment
from tests.support.studies import Person, catch_up, make_study, query
from yoked.accounts.invitations import password_link
from yoked.accounts.store import create_account, get_account, set_disabled, set_password, set_role
from yoked.accounts.tokens import create_token, revoke_token
from yoked.db.tables import complete_metadata
from yoked.jobs.upkeep import search_for_overlooked
from yoked.operations.backup import back_up
from yoked.operations.restore.loading import replace_with_backup
from yoked.operations.restore.replace import restore
from yoked.operations.restore.report import describe
from yoked.recruitment.batches import record_batch, set_batch_status
from yoked.recruitment.identifiers import remove_identifiers
from yoked.recruitment.ledger import read_ledger
from yoked.recruitment.quotes import bonuses_owed
from yoked.recruitment.retiring import delete_study
from yoked.sessions.admission import admit
from yoked.sessions.life import INCOMPLETE
from yoked.sessions.overrides import override_inclusion
from yoked.studies.store import edit_study, get_study, set_status
from yoked.web.app import create_app

SONA = {"recruiter": {"name": "sona"}}
FIRST_FORMAT = Path(__file__).parents[1] / "fixtures/format-1.dump"


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "backup.dump"


@contextmanager
def serving(config):
    with TestClient(create_app(config)) as client:
        yield client


def contents(engine, *, but=()):
    """Every row of every table."""
    names = set(complete_metadata().tables) - set(but)
    return {name: sorted(query(engine, f"SELECT row::text FROM {name} AS row")) for name in names}


def lose_the_database(engine):
    query(engine, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")


def test_a_restore_undoes_no_decision_and_loses_no_participant(config, engine, backup):
    with serving(config) as client, engine.connect() as connection:
        study = make_study(engine, **SONA)
        closed, deleted = (make_study(engine, slug=slug) for slug in ("closed", "deleted"))
        excluded, erased, tester = (
            Person(client, study, link={"survey_code": code}).complete() for code in "abc"
        )
        midway = Person(client, study, link={"survey_code": "d"}).start().play(0, 3)
        leaver, demoted = (
            create_account(connection, name=name, role="researcher", actor="test")
            for name in ("leaver", "demoted")
        )
        for account in (leaver, demoted):
            create_token(connection, account=account, label="script", role="viewer", actor="test")
            password_link(connection, account=account, public_url="", actor="test")
        connection.commit()
        back_up(config, engine, backup)

        set_status(connection, study=closed, status="closed")
        delete_study(connection, study=deleted, actor="test")
        set_disabled(connection, account=leaver, disabled=True, actor="test")
        set_role(connection, account=demoted, role="viewer", actor="test")
        set_password(connection, account=demoted, password="a new and long one", actor="test")
        revoke_token(connection, account=demoted, token_id=2, actor="test")
        session = excluded.session(engine)
        override_inclusion(connection, session=session, included=False, reason="Was unwell.")
        edited = study.version.spec.model_copy(update={"consent": "I really agree."})
        study = edit_study(connection, study=study, spec=edited)
        connection.commit()
        query(engine, "UPDATE studies SET archived_at = now() WHERE slug = 'closed'")
        query(
            engine, "UPDATE sessions SET kind = 'test' WHERE id = :n", n=tester.session(engine).id
        )
        erased.post("withdraw").raise_for_status()
        midway.play(3).finish().raise_for_status()
        later = Person(client, study, link={"survey_code": "later"}).complete()
        Person(client, make_study(engine, slug="new")).complete()
    catch_up(engine)
    query(engine, "UPDATE studies SET status = 'paused' WHERE slug = 'new'")
    its_own = ("studies", "audit_log", "restores", "due")
    before = contents(engine, but=its_own)

    restored = restore(config, engine, backup)

    assert contents(engine, but=its_own) == before
    assert query(
        engine, "SELECT slug, status, archived_at > created_at FROM studies ORDER BY 1"
    ) == [
        ("closed", "closed", True),
        ("new", "paused", None),
        ("study", "paused", None),
    ]
    assert restored.changed == ["Study study: paused, version 2 (before: open, version 2)"]
    for line in (
        "Study closed: closed, archived, version 1 (in the backup: open, version 1)",
        "Study deleted: gone",
        "Account leaver: researcher, disabled",
        "Account demoted: viewer, another password",
        "Account demoted, API token 2 “script”: gone",
        f"participant {later.session(engine).participant}: finished",
        "trials, excluded",
        "marked as a test",
    ):
        assert line in describe(restored)
    query(engine, "UPDATE studies SET status = 'open'")
    with serving(config) as client:
        assert Person(client, study, link={"survey_code": "later"}).consent().status_code == 409
        newcomer = Person(client, study, link={"survey_code": "newcomer"}).complete()
    assert newcomer.session(engine).id == 7


def test_payments_and_their_cancelling_are_carried_over(config, engine, backup):
    restore(config, engine, FIRST_FORMAT)
    back_up(config, engine, backup)
    query(engine, "DELETE FROM payments")
    restore(config, engine, backup)
    assert query(engine, "SELECT count(*) FROM payments") == [(4,)]
    with engine.begin() as connection:
        for batch_id, slug in connection.exec_driver_sql(
            "SELECT batch.id, slug FROM payment_batches batch JOIN studies s ON s.id = study_id"
        ).all():
            study = get_study(connection, slug)
            set_batch_status(
                connection, study=study, batch_id=batch_id, status="not_paid", note="", actor="test"
            )
        quote = bonuses_owed(read_ledger(connection, study))
        record_batch(connection, study=study, amounts=quote.amounts, method="found_paid", actor="x")
    money = ("payments", "payment_batches")
    before = [contents(engine)[name] for name in money]
    assert restore(config, engine, FIRST_FORMAT).carried_over
    assert [contents(engine)[name] for name in money] == before


def test_a_database_of_the_first_format_is_carried_over_too(config, engine):
    with engine.begin() as connection:
        replace_with_backup(connection, FIRST_FORMAT)
    query(engine, "UPDATE studies SET status = 'closed' WHERE slug = 'seeds'")
    restored = restore(config, engine, FIRST_FORMAT)
    assert (restored.unreadable, len(restored.changed), restored.paused) == ([], 1, ["plants"])
    assert "which was made at 2027-01-02" in describe(restored)


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM trials",
        "UPDATE trials SET data = '{}'",
        "DROP TABLE trials",
        "TRUNCATE studies CASCADE",
        "DROP TABLE sessions CASCADE",
        "UPDATE alembic_version SET version_num = '9999'",
    ],
)
def test_what_was_damaged_comes_back_and_the_rest_is_carried_over(config, engine, backup, damage):
    with serving(config) as client:
        Person(client, make_study(engine, **SONA), link={"survey_code": "a"}).complete()
    back_up(config, engine, backup)
    with engine.begin() as connection:
        create_account(connection, name="later", role="viewer", actor="test")
    its_own = ("studies", "audit_log", "restores")
    before = contents(engine, but=its_own)
    query(engine, damage)
    restore(config, engine, backup)
    assert contents(engine, but=its_own) == before


@pytest.mark.parametrize("damage", ["DELETE FROM trials", "DROP TABLE trials, sessions CASCADE"])
def test_nothing_that_was_worked_out_from_lost_trials_is_carried_over(
    config, engine, backup, damage
):
    with serving(config) as client:
        study = make_study(engine)
        whole, cut_short = Person(client, study).complete(), Person(client, study).start()
        cut_short.play(0, 3)
        back_up(config, engine, backup)
        cut_short.play(3).finish().raise_for_status()
    catch_up(engine)
    query(engine, damage)
    restore(config, engine, backup)
    for table in ("twins", "assessments"):
        kept = query(engine, f"SELECT DISTINCT session_id FROM {table}")
        assert kept == [(whole.session(engine).id,)]
    search_for_overlooked(engine)
    catch_up(engine)
    seen = "SELECT key, trials_seen FROM twins WHERE session_id = :id"
    assert query(engine, seen, id=cut_short.session(engine).id) == [("live/as_seen", 3)]
    if damage == "DELETE FROM trials":  # Otherwise it is as in the backup, and has not finished.
        reasons = query(engine, "SELECT exclusion_reason FROM assessments WHERE trials_seen = 0")
        assert reasons == [(INCOMPLETE,)]


def test_what_a_restore_does_undo_is_listed_and_logged(config, engine, backup):
    study = make_study(engine)
    back_up(config, engine, backup)
    make_study(engine, slug="later", status="draft")
    with serving(config) as client:
        Person.simulated(engine, client, study).complete()
    restored = restore(config, engine, backup)
    assert restored.changed == [
        "Study later: gone (before: draft, version 1)",
        "Study study: paused, version 1 (before: open, version 1)",
        "Study study, simulated sessions: gone (before: 1)",
    ]
    logged = {detail for (detail,) in query(engine, "SELECT detail FROM audit_log")}
    assert logged > {*restored.changed, "Paused by a restore."}


@pytest.mark.parametrize("database", ["lost", "another installation's", "not wanted"])
def test_with_nothing_to_carry_over_studies_are_paused_and_access_is_listed(
    config, engine, backup, database
):
    make_study(engine)
    with engine.begin() as connection:
        account = create_account(connection, name="leaver", role="researcher", actor="test")
        create_token(connection, account=account, label="script", role="viewer", actor="test")
        password_link(connection, account=account, public_url="", actor="test")
    back_up(config, engine, backup)
    with engine.begin() as connection:
        set_disabled(connection, account=account, disabled=True, actor="test")
    if database == "lost":
        lose_the_database(engine)
    elif database == "another installation's":
        query(engine, "TRUNCATE studies, accounts, audit_log RESTART IDENTITY CASCADE")
        make_study(engine, status="closed")
    restored = restore(config, engine, backup, carry_over=database != "not wanted")
    assert query(engine, "SELECT slug, status FROM studies") == [("study", "paused")]
    assert query(engine, "SELECT * FROM invitations") == []
    assert "Account leaver, API token 1 “script”: valid (before: none)" in restored.changed
    assert "Nothing else that is newer than the backup was carried over" in describe(restored)


@pytest.mark.parametrize("newer", ["a decision", "a participant's progress"])
def test_an_older_database_does_not_overwrite_a_newer_backup(config, engine, tmp_path, newer):
    with serving(config) as client:
        person = Person(client, make_study(engine)).start().play(0, 3)
        with engine.begin() as connection:
            create_account(connection, name="leaver", role="researcher", actor="test")
        back_up(config, engine, tmp_path / "monday.dump")
        if newer == "a decision":
            with engine.begin() as connection:
                account = get_account(connection, "leaver")
                set_disabled(connection, account=account, disabled=True, actor="test")
        else:
            person.play(3).finish().raise_for_status()
    back_up(config, engine, tmp_path / "friday.dump")
    friday = contents(engine, but=("studies", "audit_log", "restores"))
    lose_the_database(engine)
    restore(config, engine, tmp_path / "monday.dump")
    restore(config, engine, tmp_path / "friday.dump")
    assert contents(engine, but=("studies", "audit_log", "restores")) == friday


INTERRUPTED = """
import os, sys
from yoked.cli.main import main
from yoked.operations.restore import replace

number, step = int(sys.argv.pop()), sys.argv.pop()
usual = getattr(replace, step)
setattr(replace, step, lambda *given: (usual(*given), os.kill(os.getpid(), number)))
main()
"""


@pytest.mark.parametrize(
    ("stop", "after"),
    [
        pytest.param(signal.SIGINT, "replace_with_backup", marks=pytest.mark.slow),
        (signal.SIGTERM, "log_restore"),
        (signal.SIGKILL, "replace_with_backup"),
    ],
)
def test_an_interrupted_restore_changes_nothing_and_leaves_no_text(
    config, engine, backup, stop, after
):
    with serving(config) as client:
        person = Person(client, make_study(engine)).complete()
        back_up(config, engine, backup)
        person.post("withdraw").raise_for_status()
    before = contents(engine)
    engine.dispose()
    command = [sys.executable, "-c", INTERRUPTED, "restore", backup, after, str(stop.value)]
    variables = environment(config) | {"TMPDIR": str(config.data_dir)}
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert contents(engine) == before
    left = {path.name.partition("-2")[0] for path in config.data_dir.iterdir()}
    if stop == signal.SIGKILL:
        assert (done.returncode, left) == (-stop, {"erasures.log", "before-restore"})
    else:
        assert (done.returncode, done.stderr[:8], left) == (1, "Stopped.", {"erasures.log"})
    restore(config, engine, backup)
    assert query(engine, "SELECT count(*) FROM trials") == [(0,)]


def test_a_new_study_with_a_draft_at_prolific_is_kept(config, engine, backup):
    back_up(config, engine, backup)
    make_study(engine, status="draft", recruiter={"name": "prolific", "prolific_study_id": "abc1"})
    words = "draft, version 1, abc1 at Prolific"
    assert restore(config, engine, backup).kept == [f"Study study: {words} (in the backup: none)"]
    undone = restore(config, engine, backup, carry_over=False)
    assert undone.changed == [f"Study study: gone (before: {words})"]


def test_lost_identifiers_credit_and_reasons_come_back(config, engine, backup):
    with serving(config) as client, engine.connect() as connection:
        study = make_study(engine, **SONA)
        first, _ = (Person(client, study, link={"survey_code": code}).complete() for code in "ab")
        session = first.session(engine)
        override_inclusion(connection, session=session, included=False, reason="Was unwell.")
        connection.commit()
        query(
            engine,
            "INSERT INTO sona_credits (session_id, attempts, granted_at) VALUES (1, 1, now())",
        )
        back_up(config, engine, backup)
        before = contents(engine)
        query(engine, "TRUNCATE recruiter_identities, sona_credits, overrides")
        Person(client, study, link={"survey_code": "b"}).start()
    restored = restore(config, engine, backup)
    for name in ("sona_credits", "overrides"):
        assert contents(engine)[name] == before[name]
    identified = "SELECT session_id, person_id FROM recruiter_identities ORDER BY 1"
    assert query(engine, identified) == [(1, "a"), (3, "b")]
    assert any("credited in SONA" in line for line in restored.changed)


def test_pay_for_time_stays_as_it_was_last_marked(config, engine, backup):
    with serving(config) as client:
        study = make_study(engine)
        for _ in range(3):
            Person(client, study).start()
    query(engine, "INSERT INTO time_payments VALUES (1, 1), (2, 2)")
    back_up(config, engine, backup)
    query(engine, "DELETE FROM time_payments")
    query(engine, "INSERT INTO time_payments VALUES (2, NULL), (3, 3)")
    restore(config, engine, backup)
    assert query(engine, "SELECT session_id, paid_ms FROM time_payments ORDER BY 1") == [
        (1, 1),
        (2, None),
        (3, 3),
    ]


def test_someone_turned_away_since_the_backup_stays_unidentified(config, engine, backup):
    with serving(config) as client:
        person = Person(client, make_study(engine, **SONA), link={"survey_code": "a"})
        person.consent().raise_for_status()
    back_up(config, engine, backup)
    with engine.begin() as connection:
        set_status(connection, study=get_study(connection, "study"), status="closed")
        admit(connection, session=person.session(engine))
    restore(config, engine, backup)
    assert query(engine, "SELECT * FROM recruiter_identities") == []


@pytest.mark.parametrize("carry_over", [True, False])
def test_identifiers_stay_removed_without_the_list_of_erasures(config, engine, backup, carry_over):
    with serving(config) as client:
        for slug in ("study", "other"):
            study = make_study(engine, slug=slug, **SONA)
            Person(client, study, link={"survey_code": slug}).start()
    query(engine, "UPDATE studies SET status = 'closed'")
    back_up(config, engine, backup)
    with engine.begin() as connection:
        study, ledger = get_study(connection, "study"), config.erasure_ledger
        remove_identifiers(connection, study=study, anyway=True, ledger=ledger, actor="test")
    ledger.unlink()
    restore(config, engine, backup, carry_over=carry_over)
    assert query(engine, "SELECT person_id FROM recruiter_identities") == [("other",)]
