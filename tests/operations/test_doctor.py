import pytest

from tests.support.studies import query
from yoked.operations.doctor import examine


@pytest.mark.usefixtures("durable")
def test_the_doctor_fails_without_a_worker(yoked_here):
    done = yoked_here("doctor", check=False)
    verdicts = {line.split()[1]: line.split()[0] for line in done.stdout.splitlines()}
    assert done.exit_code == 1
    assert (verdicts["database"], verdicts["worker"], verdicts["backups"]) == ("ok", "FAIL", "warn")


def test_the_doctor_notices_a_database_that_could_lose_trials(config, engine):
    assert query(engine, "SHOW fsync") == [("off",)]
    assert "fsync off" in examine(config, engine)["database"].message


def test_the_doctor_notices_that_backups_have_stopped(config, engine, tmp_path):
    config = config.model_copy(update={"backup_dir": tmp_path})
    assert examine(config, engine)["backups"].verdict == "FAIL"


def test_the_doctor_notices_a_list_of_erasures_that_cannot_be_added_to(config, engine):
    config.erasure_ledger.mkdir(parents=True)
    finding = examine(config, engine)["storage"]
    assert (finding.verdict, "erasures.log" in finding.message) == ("FAIL", True)
