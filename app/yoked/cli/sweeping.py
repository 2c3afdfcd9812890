"""A command's own share of a sweep's work, so that it finishes even if no worker is running."""

import time
from collections.abc import Callable

import typer
from sqlalchemy import Engine

from yoked.cli.progress import progress_gauge
from yoked.priority import lower_priority
from yoked.sweeps.store import stop_sweep
from yoked.sweeps.work import advance_sweeps

_PAUSE_SECONDS = 0.2


def work_beside_workers(
    engine: Engine,
    study_id: int,
    sweep_id: int,
    doing: str,
    total: int,
    done_so_far: Callable[[], int | None],
) -> None:
    """At their priority, until `done_so_far` gives None. Ctrl-C cancels the sweep."""
    lower_priority()
    try:
        with progress_gauge(doing, total) as reach:
            while (done := done_so_far()) is not None:
                reach(done)
                if not advance_sweeps(engine, study_id=study_id, only=sweep_id):
                    time.sleep(_PAUSE_SECONDS)
    except KeyboardInterrupt:
        with engine.begin() as connection:
            stop_sweep(connection, sweep_id)
        typer.echo(f"Cancelled sweep {sweep_id}. What it had done is kept.", err=True)
        raise
