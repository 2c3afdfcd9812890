"""A large analysis is shared among processes, and must not show it."""

import polars as pl
import psutil
import pytest

from tests.support.datasets import holton_rows
from yoked import api
from yoked.reports import analysis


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
