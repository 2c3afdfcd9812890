"""One-time links that set a password, or create the first account."""

from datetime import timedelta

from sqlalchemy import Connection, delete, func, insert, select

from yoked.accounts.audit import audit
from yoked.accounts.credentials import digest, new_secret
from yoked.accounts.roles import Account
from yoked.accounts.store import any_account_exists, create_account, set_password
from yoked.db.locks import lock
from yoked.db.tables.accounts import accounts, invitations
from yoked.errors import GoneError

LIFETIME = timedelta(days=3)


def first_account_link(connection: Connection, *, public_url: str) -> str | None:
    """None once there is an account. Each web process may print its own: the first used wins."""
    return None if any_account_exists(connection) else _link(connection, public_url, None)


def password_link(connection: Connection, *, account: Account, public_url: str, actor: str) -> str:
    """Replaces any earlier link of this account."""
    connection.execute(delete(invitations).where(invitations.c.account_id == account.id))
    detail = f"Issued a link to set {account.name}'s password."
    audit(connection, actor=actor, action="account", detail=detail)
    return _link(connection, public_url, account.id)


def _link(connection: Connection, public_url: str, account_id: int | None) -> str:
    secret = new_secret()
    connection.execute(insert(invitations).values(digest=digest(secret), account_id=account_id))
    return f"{public_url}/admin/welcome?token={secret}"


def invited_account(connection: Connection, secret: str) -> Account | None:
    """Whose password the link sets; None if it creates the first account."""
    row = connection.execute(
        select(accounts)
        .select_from(invitations.outerjoin(accounts))
        .where(invitations.c.digest == digest(secret))
        .where(invitations.c.created_at > func.now() - LIFETIME)
    ).first()
    if row is None or row.disabled or (row.id is None and any_account_exists(connection)):
        raise GoneError(
            "This link has been used or has expired. Sign in, or ask an admin for a new link. "
            "A server without any account prints one each time that it starts."
        )
    return None if row.id is None else Account(id=row.id, name=row.name, role=row.role)


def accept_invitation(connection: Connection, *, secret: str, name: str, password: str) -> Account:
    """`name` counts only for the first account."""
    lock(connection, "invitations")
    account = invited_account(connection, secret) or create_account(
        connection, name=name, role="admin", actor="first-account link"
    )
    set_password(connection, account=account, password=password, actor=account.name)
    return account
