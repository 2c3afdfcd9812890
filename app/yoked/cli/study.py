"""`yoked study`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(help="Create and list studies.", no_args_is_help=True)

Slug = Annotated[str, typer.Argument(help="The study's short name.")]
StudyFile = Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A study in TOML.")]


@app.command()
def create(file: StudyFile) -> None:
    """Create a study, as a draft, from a TOML file."""
    from yoked.cli.database import open_database
    from yoked.studies.files import read_toml
    from yoked.studies.store import create_study

    spec = read_toml(file.read_bytes())
    with open_database() as database, database.engine.begin() as connection:
        create_study(connection, spec=spec)
    typer.echo(f"Created {spec.slug} as a draft. Open it with: yoked study open {spec.slug}")


@app.command()
def update(file: StudyFile) -> None:
    """Store a TOML file as the next version of the study that it names."""
    from yoked.cli.database import open_database
    from yoked.studies.files import read_toml
    from yoked.studies.store import edit_study, get_study

    spec = read_toml(file.read_bytes())
    with open_database() as database, database.engine.begin() as connection:
        study = edit_study(connection, study=get_study(connection, spec.slug), spec=spec)
    typer.echo(f"{study.slug} is at version {study.version.number}.")


@app.command("list")
def list_all() -> None:
    """List the studies, with their usable finishers and entry links."""
    from yoked.cli.database import open_database
    from yoked.recruitment.links import entry_link
    from yoked.sessions.balance import count_places
    from yoked.studies.store import list_studies

    with open_database() as database, database.engine.connect() as connection:
        for study in list_studies(connection):
            version = study.version
            usable = sum(
                p.usable for p in count_places(connection, version=version).places.values()
            )
            typer.echo(
                f"{study.slug:<24} {version.task.name:<8} {study.status:<7} "
                f"{f'{usable}/{sum(version.targets.values())}':>9}  "
                f"{entry_link(database.config.public_url, version)}"
            )
