"""`yoked compare`. It needs no server and no database."""

from pathlib import Path
from typing import Annotated

import typer

from yoked.cli.analyse import MapOption, PathsArgument, TaskOption, designs_in
from yoked.cli.serve import exit_on_sigterm
from yoked.reports.models import RECOVERED_PEOPLE


def compare(
    paths: PathsArgument,
    out: Annotated[Path, typer.Option(help="The folder for the tables and the report.")],
    map_file: MapOption = None,
    task: TaskOption = None,
    models: Annotated[
        str,
        typer.Option(
            help="Names or .py files, separated by commas. By default, the built-in models and "
            "those of the study's twins."
        ),
    ] = "",
    recovery: Annotated[
        int,
        typer.Option(
            min=0,
            help="How many people to simulate from each model, to check that the design can "
            "tell the models apart. 0 skips this slow check.",
        ),
    ] = RECOVERED_PEOPLE,
    exclusions: Annotated[
        bool, typer.Option(help="Whether the results leave out those who meet an exclusion.")
    ] = True,
    weight: Annotated[
        float | None,
        typer.Option(
            help="What log-likelihoods are multiplied by in a fit: 0.1, 0.2, 0.4 or 1. By "
            "default, the one that predicts best."
        ),
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Cores to use. The results do not depend on it.")
    ] = None,
) -> None:
    """Find which model predicts people's answers best.

    Each model is fitted to each person, and scored on trials that the fit has not seen. It works
    on files, and needs no server or database.
    """
    from yoked.cli.progress import progress_bar, progress_gauge
    from yoked.errors import YokedError
    from yoked.reports.folder import REPORT_FILE, require_room
    from yoked.reports.models import offline
    from yoked.reports.wording import table_text

    exit_on_sigterm()
    require_room(out, [REPORT_FILE, "codebook.csv", "comparison.csv", "predictions.csv"])
    failures: dict[str, str] = {}
    for design, folder in designs_in(paths, out, map_file, task):
        with progress_gauge("Fitting models", 1) as reach:
            result = offline.compare(
                design,
                models.split(","),
                recovery=recovery,
                exclusions=exclusions,
                weight=weight,
                workers=workers,
                progress=reach,
            )
        if not result.standings.people:
            raise YokedError(
                " ".join(["No models could be compared.", result.verdict, *result.notices])
            )
        with progress_bar("Drawing figures", None):
            result.write(folder)
        for notice in result.notices:
            typer.echo(notice, err=True)
        typer.echo(f"{'These participants are simulated. ' * result.simulated}{result.verdict}\n")
        typer.echo(f"{table_text(result.panels[0].tables[0])}\n")
        typer.echo(f"Wrote the tables and {folder / REPORT_FILE}")
        failures |= result.standings.failures
    if failures:
        raise YokedError("\n".join(f"The model {m} failed:\n{why}" for m, why in failures.items()))
