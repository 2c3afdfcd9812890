"""`yoked brain`. It needs no server and no database."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from yoked.brain import PERMUTATIONS, RADIUS_MM
from yoked.cli.analyse import designs_in
from yoked.cli.serve import exit_on_sigterm

_FILES = ("codebook.csv", "clusters.csv", "recordings.csv", "maps.parquet", "noise_ceiling.parquet")


def brain(
    export: Annotated[Path, typer.Argument(help="The study's export: a folder or a zip.")],
    epochs: Annotated[
        Path,
        typer.Option(help="A folder of PARTICIPANT-epo.fif, whose metadata have trial_index."),
    ],
    out: Annotated[Path, typer.Option(help="The folder for the tables and the report.")],
    permutations: Annotated[
        int, typer.Option(min=1, max=1_000_000, help="How many to use in each cluster test.")
    ] = PERMUTATIONS,
    twins: Annotated[
        str, typer.Option(help="The twins to use as models, separated by commas; or all, or none.")
    ] = "all",
    partial: Annotated[
        bool,
        typer.Option("--partial", help="Find what each twin explains beyond the task's models."),
    ] = False,
    channels: Annotated[
        Literal["grad", "mag", "eeg"] | None,
        typer.Option(
            help="The type of channel. By default, the first of these that the epochs have."
        ),
    ] = None,
    radius_mm: Annotated[float, typer.Option(help="The searchlight's radius.")] = RADIUS_MM,
    exclusions: Annotated[
        bool, typer.Option(help="Whether to leave out those who meet an exclusion.")
    ] = True,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same p-values.")] = 0,
) -> None:
    """Compare MEG or EEG recordings with models and twins.

    It runs a searchlight representational similarity analysis (RSA), and cluster tests.
    """
    from yoked.extras import require_extra

    require_extra("brain", "mne", "pandas")

    from yoked.brain.analysis import analyse_recordings
    from yoked.brain.recordings import find_recordings
    from yoked.cli.progress import progress_bar, progress_gauge
    from yoked.reports.folder import REPORT_FILE, require_room
    from yoked.reports.wording import table_text

    exit_on_sigterm()
    require_room(out, [REPORT_FILE, *_FILES])
    recorded = find_recordings(epochs)
    named = [name.strip() for name in twins.split(",") if name.strip() not in ("", "none")]
    designs = list(designs_in([export], out, None, None))
    # A pilot's design may have no recordings. If none has any, the analysis says what it needs.
    with_recordings = [
        (design, folder)
        for design, folder in designs
        if any(session.facts.participant in recorded for session in design.sessions)
    ]
    for design, folder in with_recordings or designs:
        with progress_gauge("Analysing recordings", 1) as reach:
            result = analyse_recordings(
                design,
                epochs,
                permutations=permutations,
                twins=None if twins == "all" else named,
                partial=partial,
                channels=channels,
                radius_mm=radius_mm,
                exclusions=exclusions,
                seed=seed,
                progress=reach,
            )
        with progress_bar("Drawing figures and writing maps", None):
            result.write(folder)
        for notice in result.notices:
            typer.echo(notice, err=True)
        summary = result.panels[0]
        typer.echo(summary.note)
        for table in summary.tables:
            if not table.folded:
                typer.echo(f"\n{table_text(table)}\n")
        typer.echo(f"Wrote the tables and {folder / REPORT_FILE}")
