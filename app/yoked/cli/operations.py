"""`yoked backup`, `restore`, `doctor` and `make-secret`."""

import secrets
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer


@contextmanager
def _stopping_cleanly(consequence: str) -> Iterator[None]:
    """SIGTERM then acts as Ctrl-C does, so that unfinished files are removed."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(f"Stopped. {consequence}")


def backup(file: Annotated[Path, typer.Argument(help="The file to write.")]) -> None:
    """Write the whole database to one file. Studies can go on meanwhile."""
    from yoked.cli.database import open_database
    from yoked.cli.progress import progress_bar
    from yoked.operations.backup import back_up

    with (
        _stopping_cleanly("A backup appears whole or not at all."),
        open_database() as database,
        progress_bar("Backing up", None),
    ):
        back_up(database.config, database.engine, file)
    typer.echo(f"Wrote {file}. It holds recruiters' identifiers, so keep it safe.")


def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A backup.")],
    carry_over: Annotated[
        bool,
        typer.Option(
            help="Keep the participants, decisions, payments and accounts that are newer than the "
            "backup. Turn it off only if those are what is damaged."
        ),
    ] = True,
) -> None:
    """Put a backup back, pause the studies, and list what changed.

    What the database holds now is first backed up itself. Erased people stay erased.
    """
    from yoked.cli.database import open_database
    from yoked.cli.progress import progress_bar
    from yoked.operations.restore.replace import restore as restore_backup
    from yoked.operations.restore.report import describe

    with (
        _stopping_cleanly("A restore happens whole or not at all, and can be run again."),
        open_database(migrated=False) as database,
        progress_bar("Restoring", None),
    ):
        restored = restore_backup(database.config, database.engine, file, carry_over=carry_over)
    typer.echo(describe(restored))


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
    """Write a random password to a file, as Compose needs. An existing one is kept."""
    if not file.exists() or not file.stat().st_size:
        file.touch(mode=0o600)
        file.write_text(secrets.token_urlsafe(32))
