"""`yoked import` and `yoked export`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from yoked.cli.analyse import MapOption, TaskOption
from yoked.cli.serve import exit_on_sigterm
from yoked.cli.study import Slug


def import_study(
    slug: Annotated[str, typer.Argument(help="The short name to give the new study.")],
    paths: Annotated[list[Path], typer.Argument(help="Files, folders or zips.")],
    map_file: MapOption = None,
    task: TaskOption = None,
) -> None:
    """Load data files as a new study.

    They may be a Yoked export, raw files in a task's layout, or any table of trials with --map.
    """
    from yoked.accounts.audit import command_line_actor
    from yoked.cli.database import open_database
    from yoked.cli.progress import progress_bar
    from yoked.datasets.importing import import_dataset, record_import
    from yoked.datasets.reading import read_dataset
    from yoked.twins.advance import catch_up

    exit_on_sigterm()
    with progress_bar("Reading", None):
        dataset = read_dataset(paths, map=map_file, task=task)
    count, actor = len(dataset.sessions), command_line_actor()
    with open_database() as database:
        with (
            database.engine.begin() as connection,
            progress_bar("Storing trials", count) as advance,
        ):
            ids = import_dataset(
                connection, slug=slug, dataset=dataset, actor=actor, progress=advance
            )
            imported = record_import(connection, slug=slug, dataset=dataset, actor=actor)
        with progress_bar("Training twins", count) as advance:
            catch_up(database.engine, ids, progress=advance)
    _print_notes(imported.notes)
    typer.echo(f"{imported.in_words()} as the closed study {slug}.")


def export_study(
    slug: Slug,
    out: Annotated[
        Path, typer.Option(help="A new or empty folder, or a new file ending in .zip or .xlsx.")
    ],
    format_name: Annotated[
        str | None,
        typer.Option(
            "--format",
            help="csv (the default), parquet, xlsx, psych-ds, bids, or a layout of the task.",
        ),
    ] = None,
    include_simulated: Annotated[
        bool,
        typer.Option(
            "--include-simulated",
            help="Add simulated sessions. A study with no real ones gives them anyway.",
        ),
    ] = False,
    identifiers: Annotated[
        bool,
        typer.Option("--identifiers", help="Add recruiters' identifiers and completion codes."),
    ] = False,
    wait: Annotated[
        bool, typer.Option(help="Train the twins that are behind, or take them as they are stored.")
    ] = True,
) -> None:
    """Write a study's trials, measures and twins. A codebook and its settings go with them."""
    from yoked.accounts.audit import command_line_actor
    from yoked.cli.database import open_database
    from yoked.cli.progress import progress_bar
    from yoked.datasets import exporting
    from yoked.twins.advance import catch_up

    exit_on_sigterm()
    options = exporting.ExportOptions(
        format=(format_name or ("xlsx" if out.suffix.lower() == ".xlsx" else "csv")).lower(),
        include_simulated=include_simulated,
        identifiers=identifiers,
        wait=wait,
    )
    with open_database() as database:
        if awaited := exporting.sessions_awaited(database.engine, slug, options):
            advice = "To take the twins as they are stored instead, press Ctrl-C and add --no-wait."
            typer.echo(f"Training the twins of {len(awaited):,} session(s). {advice}", err=True)
            with progress_bar("Training twins", len(awaited)) as advance:
                catch_up(database.engine, awaited, progress=advance)
        with progress_bar("Exporting", None) as advance:
            actor = command_line_actor()
            exported = exporting.export_study(
                database.engine, slug=slug, out=out, options=options, actor=actor, progress=advance
            )
    _print_notes(exported.notes)
    typer.echo(f"Exported {exported.sessions:,} session(s) to {out}.")


def _print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        typer.echo(f"Note: {note}", err=True)
