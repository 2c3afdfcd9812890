"""`yoked freeze` and `yoked verify`."""

from pathlib import Path
from typing import Annotated

import typer

from yoked.cli import sweep_designs
from yoked.cli.sweep_designs import ModelsOption, PeopleOption, PilotOption


def freeze(
    slug: Annotated[str, typer.Argument(help="A study that has no real participant yet.")],
    out: Annotated[
        Path, typer.Option(help="The folder to put the file in. Its name has the date and digest.")
    ] = Path(),
    models: ModelsOption = None,
    people: PeopleOption = None,
    pilot: PilotOption = None,
    sweep: Annotated[
        int | None, typer.Option(help="Freeze this sweep's predictions, and simulate nothing.")
    ] = None,
    test: Annotated[
        list[str] | None,
        typer.Option(help="A test to plan, by its name. Give it once for each. By default, all."),
    ] = None,
    alpha: Annotated[float, typer.Option(help="The level of each test.")] = 0.05,
    hypotheses: Annotated[str, typer.Option(help="Your hypotheses, which go into the file.")] = "",
) -> None:
    """Freeze a study's predictions, for a preregistration.

    The design, the models' predictions and the planned tests go into one dated file. The study's
    results later score those predictions.
    """
    from pydantic import ValidationError

    from yoked.accounts.audit import command_line_actor
    from yoked.cli.database import open_database
    from yoked.errors import YokedError
    from yoked.planning import freezing
    from yoked.reports.frozen.panels import predictions_panel
    from yoked.reports.frozen.stored import read_file
    from yoked.studies.advice import in_plain_words
    from yoked.studies.store import get_study
    from yoked.sweeps.designs.wording import sweep_in_words

    if sweep and (models or people or pilot):
        raise YokedError("A sweep's models and people cannot be changed. Leave out --sweep.")
    try:
        promises = freezing.Promises(sweep=sweep, tests=test, alpha=alpha, hypotheses=hypotheses)
    except ValidationError as error:
        raise in_plain_words(error) from None
    count = freezing.PEOPLE_FOR_PREDICTIONS if people is None else people
    new = sweep_designs.asked_for((), models, count, pilot)
    with open_database() as database:
        engine = database.engine
        # So that a mistake is found before any long work.
        with engine.connect() as connection:
            freezing.refuse_if_too_late(connection, study := get_study(connection, slug))
        freezing.planned_tests(study.version, test)
        out.mkdir(parents=True, exist_ok=True)
        if not sweep:
            started = sweep_designs.start(engine, study, new)
            typer.echo(f"Sweep {started.id}. {sweep_in_words(started)}")
            sweep = sweep_designs.finish(engine, study, started).id
        promises = promises.model_copy(update={"sweep": sweep, "version": study.version.number})
        with engine.begin() as connection:
            actor = command_line_actor()
            frozen = freezing.freeze(connection, study=study, promises=promises, actor=actor)
            # Before the commit, so that nothing is frozen if the file cannot be written.
            (out / frozen.name).write_bytes(read_file(connection, study.id, frozen.number).content)
    sweep_designs.echo_panels([predictions_panel(frozen.record)])
    typer.echo(f"\nFrozen on {frozen.record.date}, with the digest {frozen.digest}.")
    typer.echo(f"Wrote {out / frozen.name}")


def verify(file: Annotated[Path, typer.Argument(help="A file of frozen predictions.")]) -> None:
    """Check that a file of frozen predictions is unchanged. It needs no database."""
    from yoked.reports.frozen.file import checked_digest

    digest = checked_digest(file.read_bytes())
    typer.echo(f"The file matches its digest. Compare that with the registered one:\n{digest}")
