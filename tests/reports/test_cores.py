"""A large analysis is shared among processes, and must not show it."""

import os
import subprocess
import sys
import time

import polars as pl
import psutil
import pytest

from tests.support.datasets import holton_rows
from yoked import api
from yoked.errors import NotFoundError
from yoked.reports import analysis
from yoked.reports.cores import map_on_cores


@pytest.mark.slow
def test_two_processes_give_what_one_does_and_none_is_left(tmp_path, monkeypatch):
    pl.concat(holton_rows(f"p{number}") for number in range(6)).write_csv(tmp_path / "raw.csv")
    dataset = api.load(tmp_path / "raw.csv")
    alone, before = api.analyse(dataset), set(psutil.Process().children())
    monkeypatch.setattr(analysis, "_FEWEST_FOR_PROCESSES", 1)
    monkeypatch.setattr(analysis, "_SESSIONS_PER_BATCH", 1)
    monkeypatch.setattr(analysis, "usual_workers", lambda: 2)
    seen = set()
    shared = api.analyse(dataset, progress=lambda _: seen.update(psutil.Process().children()))
    assert seen - before
    assert set(psutil.Process().children()) <= before
    assert shared.people == alone.people
    assert all(shared.tables[name].equals(table) for name, table in alone.tables.items())


class Squaring:
    """Another process ends as it loads this, as if it were killed or lacked a lab's task."""

    def __call__(self, number):
        time.sleep(0.05)
        if number < 0:
            raise NotFoundError("No such number.")
        return number**2

    def __reduce__(self):
        return os._exit, (1,)


@pytest.mark.slow
@pytest.mark.parametrize("work", [Squaring(), lambda n: Squaring()(n)], ids=["ends", "unsendable"])
def test_work_that_another_process_cannot_do_is_done_here(work, caplog):
    before = set(psutil.Process().children())
    assert list(map_on_cores(work, range(5), workers=2)) == [0, 1, 4, 9, 16]
    assert caplog.text.count("one process fewer") == 1
    with pytest.raises(NotFoundError, match="No such number"):
        list(map_on_cores(work, [1, -1, 2], workers=2))
    assert set(psutil.Process().children()) <= before


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="Only Linux can pin a process.")
def test_a_job_that_is_given_one_core_starts_no_other_process():
    script = (
        "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); "
        "from yoked.reports.cores import usual_workers; print(usual_workers())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1\n"
