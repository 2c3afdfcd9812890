"""`yoked backup`, `restore`, `doctor` and `make-secret`."""

import secrets
from pathlib import Path
from typing import Annotated

import typer


def backup(file: Annotated[Path, typer.Argument(help="The file to write.")]) -> None:
    """Write the whole database to one file. Studies can go on meanwhile."""
    from yoked.cli.database import open_database
    from yoked.cli.progress import progress_bar
    from yoked.operations.backup import back_up

    with open_database() as database, progress_bar("Backing up", None):
        back_up(database.config, database.engine, file)
    typer.echo(f"Wrote {file}. It holds recruiters' identifiers, so keep it safe.")


def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A backup.")],
) -> None:
    """Replace the database with a backup. What it holds now is first backed up itself."""
    from yoked.cli.database import open_database
    from yoked.cli.progress import progress_bar
    from yoked.operations import backup as backups

    with open_database(migrated=False) as database, progress_bar("Restoring", None):
        restored = backups.restore(database.config, database.engine, file)
    if restored.replaced_data:
        typer.echo(f"What the database held before is in {restored.replaced_data}.")
    typer.echo(f"Restored {file}, and applied {restored.erased_again} later erasures again.")
    typer.echo("Paying is locked until someone checks each study's payments against the recruiter.")


def doctor(
    only: Annotated[str | None, typer.Option(help="Run one check, such as `worker`.")] = None,
) -> None:
    """Check the installation, and say how to mend what is wrong. Exits 1 if a check fails."""
    from yoked.cli.database import open_database
    from yoked.operations.doctor import examine

    with open_database() as database:
        findings = examine(database.config, database.engine, only=only)
    for name, finding in findings.items():
        typer.echo(f"{finding.verdict:<5} {name:<11} {finding.message}")
    if any(finding.verdict == "FAIL" for finding in findings.values()):
        raise typer.Exit(1)


def make_secret(file: Annotated[Path, typer.Argument(help="The file to write.")]) -> None:
    """Write a random password to a file. One that is there already is kept."""
    if not file.exists() or not file.stat().st_size:
        file.touch(mode=0o600)
        file.write_text(secrets.token_urlsafe(32))
