"""`yoked power`."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from yoked.studies.spec import StudySpec


def power(
    source: Annotated[
        str,
        typer.Argument(
            metavar="STUDY",
            help="A study's slug, a study file ending in .toml, or a task's name for its default "
            "settings. Only a slug needs the database.",
        ),
    ],
    wanted: Annotated[float, typer.Option("--power", help="The power to aim for.")] = 0.8,
    alpha: Annotated[float, typer.Option(help="The level of each test.")] = 0.05,
    out: Annotated[
        Path | None, typer.Option(help="A new folder for the table and a report with the figures.")
    ] = None,
    stored: Annotated[
        bool, typer.Option("--study", help="Take STUDY as a slug, though a task has that name.")
    ] = False,
) -> None:
    """Work out how many people a study needs. It also shows what the twins predict."""
    from contextlib import nullcontext

    from pydantic import ValidationError

    from yoked.analysis.forecast import Planner
    from yoked.analysis.sample_sizes import Aim
    from yoked.cli.progress import progress_bar
    from yoked.datasets.staging import staged
    from yoked.errors import FieldError
    from yoked.planning.files import write_plan
    from yoked.planning.panels import plan_panels
    from yoked.reports.wording import table_text
    from yoked.studies.validation import bind_task, check_design
    from yoked.studies.versions import targets_of

    try:
        aim = Aim(power=wanted, alpha=alpha)
    except ValidationError as error:
        raise FieldError.from_validation(error) from None
    spec = _find_spec(source, stored=stored)
    task = bind_task(spec)
    check_design(spec)
    planner, targets = Planner(task, task.twins(spec.twins)), targets_of(spec, task)
    with staged(out) if out else nullcontext() as draft:
        results = []
        with progress_bar("Simulating", len(steps := planner.steps())) as advance:
            for step in steps:
                results.append(step())
                advance(1)
        forecast = planner.forecast(results)
        if draft:
            with progress_bar("Drawing figures", None):
                write_plan(draft, title=spec.title, forecast=forecast, targets=targets, aim=aim)
    typer.echo(f"A plan for {spec.title}, from simulations and published results.")
    for panel in plan_panels(forecast, targets=targets, aim=aim):
        if panel.tables:
            typer.echo(f"\n{panel.title}\n{textwrap.fill(panel.note, 100)}")
        for table in panel.tables:
            if table.name == "assumptions":
                lines = (f"{about}: {text}" for about, text in table.rows)
                wrapped = (textwrap.fill(line, 100, subsequent_indent="  ") for line in lines)
                typer.echo("\n".join(["", table.title, *wrapped]))
            else:
                typer.echo(f"\n{table_text(table)}")
    typer.echo(f"\nWrote {out}" if out else "\nFor the figures, add: --out FOLDER")


def _find_spec(source: str, *, stored: bool) -> "StudySpec":
    from yoked.studies.files import read_toml
    from yoked.studies.validation import parse_spec
    from yoked.tasks.registry import task_names

    if source.lower().endswith(".toml") or "/" in source:
        return read_toml(Path(source).read_bytes())
    if source in task_names() and not stored:
        return parse_spec(
            {"slug": "plan", "title": f"the {source} task's defaults", "task": source}
        )

    from yoked.cli.database import open_database
    from yoked.studies.store import get_study

    with open_database() as database, database.engine.connect() as connection:
        return get_study(connection, source).version.spec
