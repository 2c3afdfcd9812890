"""`yoked sweep`."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from yoked.cli import sweep_designs
from yoked.cli.sweep_designs import ModelsOption, PeopleOption, PilotOption

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from sqlalchemy import Engine

    from yoked.studies.store import Study
    from yoked.sweeps.designs.store import DesignSweep
    from yoked.sweeps.outcome import Outcome
    from yoked.sweeps.store import Sweep


def sweep(
    slug: Annotated[str, typer.Argument(help="The study whose twins or design are varied.")],
    grid: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SETTING=VALUES",
            help="Such as init_scale=0.001,0.1,2. Give it once for each setting to vary. Without "
            "it, the task's suggested grid.",
        ),
    ] = None,
    twin: Annotated[
        str | None, typer.Option(help="The twin to vary. It keeps its other settings.")
    ] = None,
    design: Annotated[
        str | None, typer.Option(help="A design's key. By default, the newest with sessions.")
    ] = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SETTING=VALUES",
            help="Sweep designs, and not twins. Such as near_shift_deg=15,30,60. Give it once for "
            "each design setting to vary.",
        ),
    ] = None,
    models: ModelsOption = None,
    people: PeopleOption = None,
    pilot: PilotOption = None,
    out: Annotated[
        Path | None, typer.Option(help="A new folder for the tables and a report with the figures.")
    ] = None,
    wait: Annotated[
        bool, typer.Option(help="Work here too until it is done, or leave it to the workers.")
    ] = True,
    number: Annotated[
        int | None,
        typer.Option(
            "--id",
            min=1,
            max=2**63 - 1,
            help="Go on with the sweep of this number, and start no new one.",
        ),
    ] = None,
) -> None:
    """Try many settings of a twin, or many designs.

    With --grid, a twin is trained on every included person's trials, once for each combination of
    settings. With --vary, models play each design, to show which design tells them apart best.
    Ctrl-C cancels the sweep.
    """
    from yoked.cli.database import open_database
    from yoked.datasets.staging import staged
    from yoked.errors import YokedError
    from yoked.studies.store import get_study
    from yoked.sweeps.designs.store import list_design_sweeps
    from yoked.sweeps.store import get_sweep

    of_twins, of_designs = grid or twin or design, vary or models or people is not None or pilot
    if out and not wait:
        raise YokedError("--out needs the results, so it cannot go with --no-wait.")
    if number and (of_twins or of_designs):
        raise YokedError("A sweep's grid cannot be changed. Leave out --id to start a new one.")
    if of_twins and of_designs:
        raise YokedError(
            "A sweep varies twins (--grid, --twin, --design) or designs (--vary, --models, "
            "--people, --pilot). Give the options of one."
        )
    levels = _parse_grid(grid) if grid else None
    new = sweep_designs.asked_for(vary or (), models, people, pilot) if of_designs else None
    with open_database() as database, ExitStack() as stack:
        draft = stack.enter_context(staged(out)) if out else None
        engine = database.engine
        with engine.connect() as connection:
            study = get_study(connection, slug)
            designs = {each.id: each for each in list_design_sweeps(connection, study=study)}
            earlier = designs.get(number or 0)
            found = get_sweep(connection, number, study=study) if number and not earlier else None
        if tried := sweep_designs.start(engine, study, new) if new else earlier:
            number = tried.id
            _sweep_designs(engine, study, tried, draft, wait=wait)
        else:
            found = found or _start(engine, study, design=design, twin=twin, levels=levels)
            number = found.id
            _sweep_twins(engine, found, draft, wait=wait)
    again = f"yoked sweep {slug} --id {number} --out FOLDER"
    if wait:
        typer.echo(f"Wrote {out}" if out else f"See it in the dashboard, or run: {again}")


def _sweep_twins(engine: "Engine", sweep: "Sweep", folder: Path | None, *, wait: bool) -> None:
    from yoked.cli.sweeping import work_beside_workers
    from yoked.errors import YokedError
    from yoked.sweeps.files import grid_in_words
    from yoked.sweeps.outcome import read_outcome
    from yoked.sweeps.store import get_sweep
    from yoked.sweeps.wording import sample_notices

    def done_so_far() -> int | None:
        with engine.connect() as connection:
            now = get_sweep(connection, sweep.id)
        return now.twins_done if now.status == "running" else None

    kind = " Its participants are simulated." if sweep.simulated else ""
    typer.echo(f"Sweep {sweep.id}. {grid_in_words(sweep)}{kind}")
    if not wait:
        return
    study_id = sweep.version.study_id
    work_beside_workers(engine, study_id, sweep.id, "Training twins", sweep.twins, done_so_far)
    outcome = read_outcome(engine, sweep.id)
    if outcome.sweep.status == "failed" or outcome.sweep.status == "cancelled" != sweep.status:
        raise YokedError(outcome.sweep.error or "Someone cancelled this sweep.")
    typer.echo(
        f"Trained {outcome.sweep.twins_done:,} of {outcome.sweep.twins:,} twins; "
        f"{outcome.diverged.sum():,} diverged and are left out."
    )
    for notice in sample_notices(outcome.sweep):
        typer.echo(notice, err=True)
    if folder:
        _write(outcome, folder)


def _sweep_designs(
    engine: "Engine", study: "Study", sweep: "DesignSweep", folder: Path | None, *, wait: bool
) -> None:
    from yoked.cli.progress import progress_bar
    from yoked.sweeps.designs.files import write_findings
    from yoked.sweeps.designs.findings import read_findings
    from yoked.sweeps.designs.panels import design_panels
    from yoked.sweeps.designs.wording import notices_of

    typer.echo(f"Sweep {sweep.id}. {notices_of(sweep)[0]}")
    if not wait:
        return
    sweep = sweep_designs.finish(engine, study, sweep)
    with engine.connect() as connection:
        findings = read_findings(connection, sweep)
    typer.echo(" ".join(notices_of(sweep)[1:]))
    sweep_designs.echo_panels(design_panels(findings))
    if sweep.status == "finished":
        typer.echo(f"\nFor the recommendation, run: yoked power {study.slug} --sweep {sweep.id}")
    if folder:
        with progress_bar("Drawing figures", None):
            write_findings(folder, findings)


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


def _write(outcome: "Outcome", folder: Path) -> None:
    from yoked.cli.progress import progress_bar
    from yoked.reports.folder import write_folder
    from yoked.sweeps.files import sweep_report
    from yoked.sweeps.tables import sweep_tables

    with progress_bar("Drawing figures", None):
        tables = list(sweep_tables(outcome).values())
        write_folder(folder, report=sweep_report(outcome), tables=tables)
