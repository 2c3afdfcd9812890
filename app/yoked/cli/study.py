"""`yoked study`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from yoked.studies.spec import StudySpec
    from yoked.studies.store import Study

app = typer.Typer(help="Create, edit, open, list and put away studies.", no_args_is_help=True)

Slug = Annotated[str, typer.Argument(help="The short name in the study's link.")]
StudyFile = Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A study in TOML.")]


@contextmanager
def _study(slug: str) -> Iterator[tuple["Connection", "Study"]]:
    from yoked.cli.database import open_database
    from yoked.studies.store import get_study

    with open_database() as database, database.engine.begin() as connection:
        yield connection, get_study(connection, slug)


def _tell_of_experiment(connection: "Connection", spec: "StudySpec") -> None:
    from yoked.recruitment.hosting import hosting_checks

    for check in hosting_checks(connection, spec):
        if check.level != "passes":
            typer.echo(f"Check: {check.message}", err=True)


@app.command()
def create(file: StudyFile) -> None:
    """Create a draft study from a TOML file. Its pictures or experiment are stored too."""
    from yoked.accounts.audit import command_line_actor
    from yoked.cli.database import open_database
    from yoked.studies.attaching import Folder, attach_pictures
    from yoked.studies.editing import add_study
    from yoked.studies.experiments import attach_experiment
    from yoked.studies.files import read_toml

    spec, experiments = attach_experiment(read_toml(file.read_bytes()), file.parent)
    spec, files = attach_pictures(spec, Folder(file.parent).find)
    with open_database() as database, database.engine.begin() as connection:
        add_study(connection, spec=spec, files=files + experiments, actor=command_line_actor())
        _tell_of_experiment(connection, spec)
    typer.echo(f"Created {spec.slug} as a draft. Open it with: yoked study open {spec.slug}")


@app.command()
def update(
    file: StudyFile,
    new_design: Annotated[
        bool, typer.Option("--new-design", help="Change the design although it has real data.")
    ] = False,
    later_edits: Annotated[
        Literal["keep", "overwrite"] | None,
        typer.Option(help="What to do where the file would undo an edit that it does not hold."),
    ] = None,
) -> None:
    """Store a TOML file as the next version of its study."""
    from yoked.accounts.audit import command_line_actor
    from yoked.cli.database import open_database
    from yoked.errors import ConflictError
    from yoked.recruitment.launch import NewDesignError, revise_study
    from yoked.studies.attaching import Folder
    from yoked.studies.experiments import update_experiment
    from yoked.studies.files import read_document
    from yoked.studies.history import read_history
    from yoked.studies.merging import describe, keep_theirs, overwritten_by_file
    from yoked.studies.revisions import as_revision
    from yoked.studies.store import get_study
    from yoked.studies.validation import parse_shape

    content, actor = file.read_bytes(), command_line_actor()
    spec = parse_shape(read_document(content))
    with open_database() as database, database.engine.begin() as connection:
        study = get_study(connection, spec.slug)
        spec = update_experiment(connection, study, spec, file.parent)
        spec = as_revision(connection, study, spec, Folder(file.parent).find)
        history = read_history(connection, study)
        clashes = overwritten_by_file(history, spec, content=content, author=actor)
        if clashes and not later_edits:
            raise ConflictError(
                f"Nothing was saved, because {file.name} would undo later edits:\n"
                f"{describe(clashes)}\n"
                "Add --later-edits keep or --later-edits overwrite, or make your changes again in "
                f"the file that `yoked study show {spec.slug}` prints."
            )
        kept = clashes if later_edits == "keep" else []
        try:
            study = revise_study(
                connection,
                study=study,
                spec=keep_theirs(spec, history[-1], kept) if clashes else spec,
                based_on=study.version.number,
                new_design=new_design,
                public_url=database.config.public_url,
                actor=actor,
                from_file=not kept,
            )
        except NewDesignError as error:
            raise NewDesignError(f"{error} To confirm, add --new-design.") from None
        _tell_of_experiment(connection, study.version.spec)
    typer.echo(f"{study.slug} is at version {study.version.number}.")


@app.command("adopt-code")
def adopt_code(slug: Slug) -> None:
    """Let an adaptive study go on with changed code. That is a new design."""
    from yoked.accounts.audit import command_line_actor
    from yoked.recruitment.new_code import adopt_new_code

    with _study(slug) as (connection, study):
        study = adopt_new_code(connection, study=study, actor=command_line_actor())
    typer.echo(f"{slug} is at version {study.version.number}, with the code that is installed.")


@app.command()
def show(
    slug: Slug,
    version: Annotated[int | None, typer.Option(help="An earlier version's number.")] = None,
) -> None:
    """Print a study's latest version as TOML."""
    from yoked.studies.files import version_as_toml
    from yoked.studies.history import numbered, read_history

    with _study(slug) as (connection, study):
        history = read_history(connection, study)
    edit = numbered(history, None if version is None else str(version))
    typer.echo(version_as_toml(edit.version), nl=False)


@app.command()
def versions(slug: Slug) -> None:
    """List a study's versions, with dates, authors and changes."""
    from yoked.studies.history import read_history

    with _study(slug) as (connection, study):
        history = read_history(connection, study)
    for edit in history:
        version = edit.version
        typer.echo(
            f"{version.number:>3}  {version.created_at.astimezone():%Y-%m-%d %H:%M %Z}  "
            f"{version.author or '-':<24} {', '.join(c.path for c in edit.changes)}".rstrip()
        )


@app.command()
def archive(
    slug: Slug,
    undo: Annotated[bool, typer.Option("--undo", help="Put it back on the list.")] = False,
) -> None:
    """Take a study off the list, closing it if need be. All its data stay."""
    from yoked.accounts.audit import command_line_actor
    from yoked.recruitment.retiring import set_archived

    with _study(slug) as (connection, study):
        study = set_archived(connection, study=study, archived=not undo, actor=command_line_actor())
    place = "in the archive" if study.archived else "on the list"
    typer.echo(f"{slug} is {place}. Its status is {study.status}.")


@app.command()
def delete(
    slug: Slug, yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False
) -> None:
    """Delete a study. It must owe nobody, and have had no real participant here."""
    from yoked.accounts.audit import command_line_actor
    from yoked.recruitment.retiring import delete_study, refuse_if_needed

    with _study(slug) as (connection, study):
        refuse_if_needed(connection, study)
        if not yes:
            typer.confirm(
                f"Delete {slug} for good, with all its versions and sessions?", abort=True
            )
        delete_study(connection, study=study, actor=command_line_actor())
    typer.echo(f"Deleted {slug}.")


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
    from yoked.recruitment.launch import change_status
    from yoked.recruitment.links import entry_link
    from yoked.recruitment.readiness import study_checklist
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
        checks = study_checklist(connection, study, public_url=public_url)
    typer.echo(f"{slug} is {status}.")
    if status == "open":
        typer.echo(f"Its link: {entry_link(public_url, study.version)}")
        for check in checks:
            if check.level != "passes":
                typer.echo(f"Check: {check.message}", err=True)


@app.command("list")
def list_all(
    archived: Annotated[bool, typer.Option("--archived", help="List the archive instead.")] = False,
) -> None:
    """List the studies, with their usable finishers and entry links."""
    from yoked.cli.database import open_database
    from yoked.recruitment.links import entry_link
    from yoked.sessions.balance import count_places
    from yoked.studies.store import list_studies, unusable_studies

    with open_database() as database, database.engine.connect() as connection:
        for study in (each for each in list_studies(connection) if each.archived == archived):
            version = study.version
            usable = sum(
                p.usable for p in count_places(connection, version=version).places.values()
            )
            typer.echo(
                f"{study.slug:<24} {version.task.name:<8} {study.status:<7} "
                f"{f'{usable}/{sum(version.targets.values())}':>9}  "
                f"{entry_link(database.config.public_url, version)}"
            )
        for slug, problem in unusable_studies(connection).items():
            typer.echo(f"{slug} cannot be opened. {problem}", err=True)
