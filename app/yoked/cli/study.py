"""`yoked study`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

app = typer.Typer(help="Create, edit, open and list studies.", no_args_is_help=True)

Slug = Annotated[str, typer.Argument(help="The study's short name.")]
StudyFile = Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A study in TOML.")]


@app.command()
def create(file: StudyFile) -> None:
    """Create a study, as a draft, from a TOML file."""
    from yoked.accounts.audit import command_line_actor
    from yoked.cli.database import open_database
    from yoked.studies.editing import add_study
    from yoked.studies.files import read_toml

    spec = read_toml(file.read_bytes())
    with open_database() as database, database.engine.begin() as connection:
        add_study(connection, spec=spec, actor=command_line_actor())
    typer.echo(f"Created {spec.slug} as a draft. Open it with: yoked study open {spec.slug}")


@app.command()
def update(
    file: StudyFile,
    new_design: Annotated[
        bool, typer.Option("--new-design", help="Change the design although it has real data.")
    ] = False,
) -> None:
    """Store a TOML file as the next version of the study that it names."""
    from yoked.accounts.audit import command_line_actor
    from yoked.cli.database import open_database
    from yoked.recruitment.launch import NewDesignError, revise_study
    from yoked.studies.files import read_toml
    from yoked.studies.store import get_study

    spec = read_toml(file.read_bytes())
    with open_database() as database, database.engine.begin() as connection:
        study = get_study(connection, spec.slug)
        try:
            study = revise_study(
                connection,
                study=study,
                spec=spec,
                based_on=study.version.number,
                new_design=new_design,
                public_url=database.config.public_url,
                actor=command_line_actor(),
            )
        except NewDesignError as error:
            raise NewDesignError(f"{error} To confirm, add --new-design.") from None
    typer.echo(f"{study.slug} is at version {study.version.number}.")


@app.command()
def show(slug: Slug) -> None:
    """Print a study's latest version as TOML."""
    from yoked.cli.database import open_database
    from yoked.studies.editing import editable_spec
    from yoked.studies.files import write_toml
    from yoked.studies.store import get_study

    with open_database() as database, database.engine.connect() as connection:
        typer.echo(write_toml(editable_spec(get_study(connection, slug).version)), nl=False)


@app.command("open")
def open_study(slug: Slug) -> None:
    """Let people in, if the checklist finds no mistake."""
    _change_status(slug, "open")


@app.command()
def pause(slug: Slug) -> None:
    """Let nobody new in. Those inside can finish."""
    _change_status(slug, "paused")


@app.command()
def close(slug: Slug) -> None:
    """End recruitment. Those doing the task can finish."""
    _change_status(slug, "closed")


def _change_status(slug: str, status: Literal["open", "paused", "closed"]) -> None:
    from yoked.accounts.audit import command_line_actor
    from yoked.cli.database import open_database
    from yoked.recruitment.checklist import run_checklist
    from yoked.recruitment.launch import change_status
    from yoked.recruitment.links import entry_link
    from yoked.studies.store import get_study

    with open_database() as database, database.engine.begin() as connection:
        public_url = database.config.public_url
        study = change_status(
            connection,
            study=get_study(connection, slug),
            status=status,
            public_url=public_url,
            actor=command_line_actor(),
        )
    typer.echo(f"{slug} is {status}.")
    if status == "open":
        typer.echo(f"Its link: {entry_link(public_url, study.version)}")
        for check in run_checklist(study.version.spec, public_url=public_url):
            if check.level != "passes":
                typer.echo(f"Check: {check.message}", err=True)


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
