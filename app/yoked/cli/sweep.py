"""`yoked sweep`."""

import os
import time
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from sqlalchemy import Engine

    from yoked.studies.store import Study
    from yoked.sweeps.outcome import Outcome
    from yoked.sweeps.store import Sweep

_NICENESS = 10
_PAUSE_SECONDS = 0.2


def sweep(
    slug: Annotated[str, typer.Argument(help="The study whose schedules the twins go through.")],
    grid: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SETTING=VALUES",
            help="Such as init_scale=0.001,0.1,2. Give it once for each setting to vary. Without "
            "it, the task's suggested grid.",
        ),
    ] = None,
    twin: Annotated[
        str | None, typer.Option(help="The twin whose settings hold where the grid names none.")
    ] = None,
    design: Annotated[
        str | None, typer.Option(help="A design's key. By default, the newest with sessions.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="A new folder for the tables and a report with the figures.")
    ] = None,
    wait: Annotated[
        bool, typer.Option(help="Train here too until it is done, or leave it to the workers.")
    ] = True,
    number: Annotated[
        int | None,
        typer.Option("--id", min=1, max=2**63 - 1, help="Take up this sweep, and start none."),
    ] = None,
) -> None:
    """Train a grid of twins on every included person's trials. Ctrl-C cancels it."""
    from yoked.cli.database import open_database
    from yoked.datasets.staging import staged
    from yoked.errors import YokedError
    from yoked.studies.store import get_study
    from yoked.sweeps.files import grid_in_words
    from yoked.sweeps.outcome import read_outcome
    from yoked.sweeps.store import get_sweep
    from yoked.sweeps.wording import sample_notices

    if out and not wait:
        raise YokedError("--out needs the results, so it cannot go with --no-wait.")
    if number and (grid or twin or design):
        raise YokedError("A sweep's grid cannot be changed. Leave out --id to start a new one.")
    levels = _parse_grid(grid) if grid else None
    with open_database() as database, ExitStack() as stack:
        draft = stack.enter_context(staged(out)) if out else None
        engine = database.engine
        with engine.connect() as connection:
            study = get_study(connection, slug)
            found = get_sweep(connection, number, study=study) if number else None
        found = found or _start(engine, study, design=design, twin=twin, levels=levels)
        kind = " Its participants are simulated." if found.simulated else ""
        typer.echo(f"Sweep {found.id}. {grid_in_words(found)}{kind}")
        if not wait:
            return
        _finish(engine, found)
        outcome = read_outcome(engine, found.id)
        if outcome.sweep.status == "failed" or (outcome.sweep.status == "cancelled" and not number):
            raise YokedError(outcome.sweep.error or "Someone cancelled this sweep.")
        typer.echo(
            f"Trained {outcome.sweep.twins_done:,} of {outcome.sweep.twins:,} twins; "
            f"{outcome.diverged.sum():,} diverged and are left out."
        )
        for notice in sample_notices(outcome.sweep):
            typer.echo(notice, err=True)
        if draft:
            _write(outcome, draft)
    again = f"yoked sweep {slug} --id {found.id} --out FOLDER"
    typer.echo(f"Wrote {out}" if out else f"See it in the dashboard, or run: {again}")


def _parse_grid(options: "Sequence[str]") -> dict[str, list[str]]:
    from yoked.analysis.grid import split_levels
    from yoked.errors import YokedError

    levels: dict[str, list[str]] = {}
    for option in options:
        name, _, text = option.partition("=")
        if not (values := split_levels(text)):
            raise YokedError(f"--grid {option} has no values. Write it as SETTING=1,2,3.")
        levels.setdefault(name.strip(), []).extend(values)
    return levels


def _start(
    engine: "Engine",
    study: "Study",
    *,
    design: str | None,
    twin: str | None,
    levels: "Mapping[str, Sequence[str]] | None",
) -> "Sweep":
    from yoked.accounts.audit import command_line_actor
    from yoked.analysis.grid import make_grid
    from yoked.cli.progress import progress_bar
    from yoked.db.tables.sessions import sessions
    from yoked.sweeps.store import start_sweep
    from yoked.twins.advance import catch_up
    from yoked.twins.backlog import sessions_behind

    # So that a mistake is found before any long work.
    make_grid(study.version.task, study.version.twins, twin=twin, levels=levels or {})
    # With no worker running, nobody has yet decided who is included.
    with engine.connect() as connection:
        behind = sessions_behind(connection, sessions.c.study_id == study.id)
    with progress_bar("Measuring participants", len(behind)) as advance:
        catch_up(engine, behind, lanes=(), progress=advance)
    with engine.begin() as connection:
        return start_sweep(
            connection,
            study=study,
            design=design,
            twin=twin,
            levels=levels,
            actor=command_line_actor(),
        )


def _finish(engine: "Engine", sweep: "Sweep") -> None:
    """Work beside any workers, at their priority."""
    from yoked.cli.progress import progress_gauge
    from yoked.sweeps.store import get_sweep, stop_sweep
    from yoked.sweeps.work import advance_sweeps

    os.nice(_NICENESS)
    try:
        with progress_gauge("Training twins", sweep.twins) as reach:
            while sweep.status == "running":
                if not advance_sweeps(engine, study_id=sweep.version.study_id, only=sweep.id):
                    time.sleep(_PAUSE_SECONDS)
                with engine.connect() as connection:
                    sweep = get_sweep(connection, sweep.id)
                reach(sweep.twins_done)
    except KeyboardInterrupt:
        with engine.begin() as connection:
            stop_sweep(connection, sweep.id)
        typer.echo(f"Cancelled sweep {sweep.id}. The twins that were trained are kept.", err=True)
        raise


def _write(outcome: "Outcome", folder: Path) -> None:
    from yoked.cli.progress import progress_bar
    from yoked.reports.folder import write_folder
    from yoked.sweeps.files import sweep_report
    from yoked.sweeps.tables import sweep_tables

    with progress_bar("Drawing figures", None):
        tables = list(sweep_tables(outcome).values())
        write_folder(folder, report=sweep_report(outcome), tables=tables)
