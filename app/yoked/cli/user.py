"""`yoked user`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from yoked.accounts.roles import Account

app = typer.Typer(help="Manage the lab's accounts and API tokens.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The account's name, or an email address.")]
Role = Literal["viewer", "researcher", "admin"]


@contextmanager
def _changing(name: str) -> Iterator[tuple["Connection", "Account", str]]:
    """A transaction, the account, and who is acting."""
    from yoked.accounts.audit import command_line_actor
    from yoked.accounts.store import get_account
    from yoked.cli.database import open_database

    with open_database() as database, database.engine.begin() as connection:
        yield connection, get_account(connection, name), command_line_actor()


@app.command()
def add(
    name: Name,
    role: Annotated[
        Role | None, typer.Option(help="By default admin for the first account, then researcher.")
    ] = None,
    password_stdin: Annotated[
        bool, typer.Option("--password-stdin", help="Read the password from standard input.")
    ] = False,
) -> None:
    """Add an account. This prints a one-time link with which its owner sets a password."""
    from yoked.accounts.audit import command_line_actor
    from yoked.accounts.store import any_account_exists, create_account, set_password
    from yoked.cli.database import open_database

    actor = command_line_actor()
    with open_database() as database, database.engine.begin() as connection:
        role = role or ("researcher" if any_account_exists(connection) else "admin")
        account = create_account(connection, name=name, role=role, actor=actor)
        if password_stdin:
            set_password(connection, account=account, password=_piped_password(), actor=actor)
    typer.echo(f"Added {account.name} as {role}.")
    if not password_stdin:
        link(name)


@app.command("list")
def list_all() -> None:
    """List the accounts."""
    from yoked.accounts.store import list_accounts
    from yoked.cli.database import open_database

    with open_database() as database, database.engine.connect() as connection:
        for row in list_accounts(connection):
            state = "disabled" if row.disabled else "invited" if row.invited else "active"
            typer.echo(f"{row.name:<32} {row.role:<11} {state:<9} tokens: {row.tokens}")


@app.command()
def link(name: Name) -> None:
    """Print a one-time link that sets an account's password."""
    from yoked.accounts.invitations import password_link
    from yoked.cli.database import read_config

    public_url = read_config().public_url
    with _changing(name) as (connection, account, actor):
        url = password_link(connection, account=account, public_url=public_url, actor=actor)
    typer.echo(url)


@app.command()
def password(
    name: Name,
    password_stdin: Annotated[
        bool, typer.Option("--password-stdin", help="Read it from standard input.")
    ] = False,
) -> None:
    """Set an account's password, and sign it out everywhere."""
    from yoked.accounts.store import set_password

    new = (
        _piped_password()
        if password_stdin
        else typer.prompt("New password", hide_input=True, confirmation_prompt=True)
    )
    with _changing(name) as (connection, account, actor):
        set_password(connection, account=account, password=new, actor=actor)
    typer.echo(f"Set {account.name}'s password.")


@app.command()
def role(name: Name, role: Annotated[Role, typer.Argument(help="The new role.")]) -> None:
    """Change an account's role."""
    from yoked.accounts.store import set_role

    with _changing(name) as (connection, account, actor):
        set_role(connection, account=account, role=role, actor=actor)
    typer.echo(f"{account.name} now has the {role} role.")


@app.command()
def disable(name: Name) -> None:
    """Shut an account out, and revoke its sign-ins and tokens."""
    from yoked.accounts.store import set_disabled

    with _changing(name) as (connection, account, actor):
        set_disabled(connection, account=account, disabled=True, actor=actor)
    typer.echo(f"Disabled {account.name}.")


@app.command()
def enable(name: Name) -> None:
    """Let a disabled account sign in again."""
    from yoked.accounts.store import set_disabled

    with _changing(name) as (connection, account, actor):
        set_disabled(connection, account=account, disabled=False, actor=actor)
    typer.echo(f"Enabled {account.name}.")


@app.command()
def token(
    name: Name,
    label: Annotated[str, typer.Option(help="What the token is for.")] = "command line",
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Give it a viewer's role.")
    ] = False,
) -> None:
    """Print a new API token. It is not shown again."""
    from yoked.accounts.tokens import TokenRole, create_token

    with _changing(name) as (connection, account, actor):
        limit: TokenRole = "researcher" if account.may("researcher") and not read_only else "viewer"
        secret = create_token(connection, account=account, label=label, role=limit, actor=actor)
    typer.echo(secret)


@app.command()
def tokens(
    name: Name,
    revoke: Annotated[
        int | None, typer.Option(min=1, max=2**63 - 1, help="Revoke the token with this number.")
    ] = None,
) -> None:
    """List an account's API tokens, or revoke one."""
    from yoked.accounts.tokens import list_tokens, revoke_token

    with _changing(name) as (connection, account, actor):
        if revoke:
            revoke_token(connection, account=account, token_id=revoke, actor=actor)
        for row in list_tokens(connection, account=account):
            typer.echo(f"{row.id:>4}  {row.role:<11} {row.created_at:%Y-%m-%d}  {row.label}")


def _piped_password() -> str:
    return typer.get_text_stream("stdin").readline().rstrip("\r\n")
