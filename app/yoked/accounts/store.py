"""Creates, finds and changes accounts."""

import re
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, delete, exists, func, select, update
from sqlalchemy.dialects.postgresql import insert

from yoked.accounts.audit import audit
from yoked.accounts.credentials import digest, hash_password
from yoked.accounts.roles import Account, Role
from yoked.db.locks import lock
from yoked.db.tables.accounts import accounts, api_tokens, failed_sign_ins, invitations, sign_ins
from yoked.errors import ConflictError, FieldError, NotFoundError

_NAME = re.compile(r"\w[\w.@+-]{0,99}")


def canonical_name(name: str) -> str:
    return name.strip().casefold()


def guesses_at(name: str) -> bytes:
    """The `source` under which wrong passwords for this name are counted."""
    return digest(f"name {canonical_name(name)}")


def find_account_row(connection: Connection, name: str) -> Row[*tuple[Any, ...]] | None:
    name = canonical_name(name)
    if not _NAME.fullmatch(name):
        return None
    return connection.execute(select(accounts).where(accounts.c.name == name)).first()


def get_account(connection: Connection, name: str) -> Account:
    if row := find_account_row(connection, name):
        return Account(id=row.id, name=row.name, role=row.role)
    raise NotFoundError(f"No account is called {name!r}. Check the name.")


def any_account_exists(connection: Connection) -> bool:
    return bool(connection.scalar(select(exists(accounts.select()))))


def list_accounts(connection: Connection) -> Sequence[Row[*tuple[Any, ...]]]:
    tokens = select(func.count()).where(api_tokens.c.account_id == accounts.c.id)
    query = select(
        accounts.c.name,
        accounts.c.role,
        accounts.c.disabled,
        accounts.c.created_at,
        accounts.c.password_hash.is_(None).label("invited"),
        tokens.scalar_subquery().label("tokens"),
    )
    return connection.execute(query.order_by(accounts.c.disabled, accounts.c.name)).all()


def create_account(connection: Connection, *, name: str, role: Role, actor: str) -> Account:
    """It has no password yet."""
    name = canonical_name(name)
    if not _NAME.fullmatch(name):
        raise FieldError({"name": "Use a short name or an email address, without spaces."})
    statement = insert(accounts).values(name=name, role=role).on_conflict_do_nothing()
    account_id = connection.scalar(statement.returning(accounts.c.id))
    if account_id is None:
        raise FieldError({"name": f"An account called {name} exists. Choose another name."})
    audit(connection, actor=actor, action="account", detail=f"Added {name} as {role}.")
    return Account(id=account_id, name=name, role=role)


def set_password(connection: Connection, *, account: Account, password: str, actor: str) -> None:
    """Lifts any lockout, and signs the account out everywhere but in the browser that asks."""
    password_hash = hash_password(password)
    connection.execute(
        update(accounts).where(accounts.c.id == account.id).values(password_hash=password_hash)
    )
    others = sign_ins.c.id.is_distinct_from(account.sign_in_id)
    connection.execute(delete(sign_ins).where(sign_ins.c.account_id == account.id, others))
    connection.execute(delete(invitations).where(invitations.c.account_id == account.id))
    guesses = failed_sign_ins.c.source == guesses_at(account.name)
    connection.execute(delete(failed_sign_ins).where(guesses))
    audit(connection, actor=actor, action="account", detail=f"Set {account.name}'s password.")


def set_role(connection: Connection, *, account: Account, role: Role, actor: str) -> None:
    if role != "admin":
        _refuse_if_last_admin(connection, account)
    connection.execute(update(accounts).where(accounts.c.id == account.id).values(role=role))
    audit(connection, actor=actor, action="account", detail=f"Made {account.name} {role}.")


def set_disabled(connection: Connection, *, account: Account, disabled: bool, actor: str) -> None:
    """Disabling also revokes the account's sign-ins, tokens and invitations, for good."""
    if disabled:
        _refuse_if_last_admin(connection, account)
        for table in (sign_ins, api_tokens, invitations):
            connection.execute(delete(table).where(table.c.account_id == account.id))
    connection.execute(
        update(accounts).where(accounts.c.id == account.id).values(disabled=disabled)
    )
    detail = f"{'Disabled' if disabled else 'Enabled'} {account.name}."
    audit(connection, actor=actor, action="account", detail=detail)


def _refuse_if_last_admin(connection: Connection, account: Account) -> None:
    lock(connection, "admins")
    admins = select(accounts.c.id).where(
        accounts.c.role == "admin", ~accounts.c.disabled, accounts.c.password_hash.is_not(None)
    )
    if connection.scalars(admins).all() == [account.id]:
        raise ConflictError(f"{account.name} is the only admin. Make someone else admin first.")
