"""`yoked analyse` and `yoked replicate`. Neither needs a server or a database."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from yoked.cli.serve import exit_on_sigterm

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from yoked.datasets.dataset import Dataset
    from yoked.tasks.panels import Panel

PathsArgument = Annotated[
    list[Path], typer.Argument(help="Files, folders or zips: an export, raw files or a table.")
]
MapOption = Annotated[
    Path | None,
    typer.Option("--map", help="A TOML file that says what the columns of your own table mean."),
]
TaskOption = Annotated[
    str | None, typer.Option(help="The task, for files whose layout could be that of several.")
]


def analyse(
    paths: PathsArgument,
    out: Annotated[Path, typer.Option(help="The folder for the tables and the report.")],
    map_file: MapOption = None,
    task: TaskOption = None,
    fit: Annotated[
        bool, typer.Option("--fit", help="Also fit a twin to each person, for fits.csv. Slow.")
    ] = False,
    exclusions: Annotated[
        bool, typer.Option(help="Whether the tests leave out those who meet an exclusion.")
    ] = True,
) -> None:
    """Turn data files into tables, tests and a report.

    It measures each person, trains their twins and runs the tests. It needs no server or database.
    """
    from yoked.cli.progress import progress_bar
    from yoked.reports import analysis
    from yoked.reports.folder import REPORT_FILE, require_room

    exit_on_sigterm()
    require_room(out)
    for design, folder in designs_in(paths, out, map_file, task):
        with progress_bar("Training twins", len(design.sessions)) as advance:
            result = analysis.analyse(design, fit=fit, exclusions=exclusions, progress=advance)
        if fit and not result.fitted:
            typer.echo("This study has no twin to fit to people, so no fits.csv.", err=True)
        with progress_bar("Drawing figures", None):
            result.write(folder)
        included = sum(session.verdict.included for session in result.sessions)
        kind = "simulated participants" if result.simulated else "participants"
        typer.echo(f"{len(result.sessions)} {kind}, {included} included.")
        for notice in result.notices:
            typer.echo(notice, err=True)
        _print_tests(result.panels, only="human")
        typer.echo(f"Wrote the tables and {folder / REPORT_FILE}")


def designs_in(
    paths: list[Path], out: Path, map_file: Path | None, task: str | None
) -> "Iterator[tuple[Dataset, Path]]":
    """Each design in the files, with the folder for its results. It prints the reader's notes."""
    from yoked.datasets.reading import read_dataset

    dataset = read_dataset(paths, map=map_file, task=task)
    sample = dataset.sample()
    notes = list(dataset.notes)
    if simulated := len(dataset.sessions) - len(sample.sessions):
        notes.append(f"{simulated} simulated sessions were left out of this real sample.")
    designs = sample.designs() or [sample]
    if len(designs) > 1:
        notes.append("The study's versions differ in design, so each is analysed by itself.")
    for note in notes:
        typer.echo(note, err=True)
    for design in designs:
        versions = "-".join(map(str, design.versions))
        yield design, out / f"version-{versions}" if len(designs) > 1 else out


def replicate(
    name: Annotated[
        str | None, typer.Argument(help="The simulation. Leave it out to list them.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="A folder for the tests and a report with the figures.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")] = 0,
) -> None:
    """Repeat a paper's simulation of networks. It needs no data."""
    from yoked.cli.progress import progress_gauge
    from yoked.errors import NotFoundError
    from yoked.reports.comparisons import tests_table
    from yoked.reports.folder import REPORT_FILE, require_room, write_folder
    from yoked.reports.report import report_html
    from yoked.tasks.registry import task_classes

    known = {each.name: each for task in task_classes() for each in task.replications()}
    if name is None:
        for each in known.values():
            typer.echo(f"{each.name:<10} {each.description}")
        return
    if name not in known:
        raise NotFoundError(f"No simulation is called {name!r}. Choose from: {', '.join(known)}.")
    if out:
        require_room(out)
    with progress_gauge("Simulating", 1) as reach:
        panels = known[name].run(seed, reach)
    _print_tables(panels)
    _print_tests(panels)
    if not out:
        typer.echo("For the figures, add: --out FOLDER")
        return
    notice = f"Simulated, with seed {seed}. No participants' data were used."
    report = report_html(title=known[name].description, panels=panels, notices=[notice])
    write_folder(out, report=report, tables=[tests_table(panels)])
    typer.echo(f"Wrote {out / REPORT_FILE}")


def _print_tables(panels: "Sequence[Panel]") -> None:
    from yoked.reports.wording import table_text

    for panel in panels:
        for table in panel.tables:
            typer.echo(f"{table_text(table)}\n")


def _print_tests(panels: "Sequence[Panel]", *, only: str | None = None) -> None:
    from yoked.reports.wording import comparison_text

    for panel in panels:
        for comparison in panel.comparisons:
            if only in (None, comparison.learner):
                typer.echo(comparison_text(comparison))
