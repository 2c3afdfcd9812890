"""API tokens, for scripts. None can manage accounts, so revoking one ends all that it could do."""

from collections.abc import Sequence
from typing import Any, Literal

from sqlalchemy import Connection, Row, delete, func, insert, select, update

from yoked.accounts.audit import audit
from yoked.accounts.credentials import digest, new_secret
from yoked.accounts.roles import ROLES, Account
from yoked.accounts.sign_ins import USE_NOTED_EVERY
from yoked.db.tables.accounts import accounts, api_tokens
from yoked.errors import FieldError, NotFoundError

TokenRole = Literal["viewer", "researcher"]

MAX_LABEL_LENGTH = 100
_PREFIX = "yoked_"


def create_token(
    connection: Connection, *, account: Account, label: str, role: TokenRole, actor: str
) -> str:
    """The token, which cannot be read again."""
    label = label.strip()
    if not (0 < len(label) <= MAX_LABEL_LENGTH and label.isprintable()):
        raise FieldError({"label": f"Say what it is for, in up to {MAX_LABEL_LENGTH} characters."})
    if not account.may(role):
        raise FieldError({"role": f"A {account.role}'s token cannot have the role {role}."})
    token = _PREFIX + new_secret()
    connection.execute(
        insert(api_tokens).values(
            account_id=account.id, digest=digest(token), label=label, role=role
        )
    )
    detail = f"Created {account.name}'s {role} token “{label}”."
    audit(connection, actor=actor, action="account", detail=detail)
    return token


def account_of_token(connection: Connection, token: str) -> Account | None:
    """With the token's role, or the account's if that has since become lower."""
    fresh = api_tokens.c.last_used_at > func.now() - USE_NOTED_EVERY
    this = api_tokens.c.digest == digest(token)
    row = connection.execute(
        select(accounts, api_tokens.c.label, api_tokens.c.role.label("limit"), fresh.label("fresh"))
        .join(api_tokens)
        .where(this, ~accounts.c.disabled)
    ).first()
    if row is None:
        return None
    if not row.fresh:
        connection.execute(update(api_tokens).where(this).values(last_used_at=func.now()))
    role = min(row.role, row.limit, key=ROLES.index)
    return Account(id=row.id, name=row.name, role=role, token_label=row.label)


def list_tokens(connection: Connection, *, account: Account) -> Sequence[Row[*tuple[Any, ...]]]:
    query = select(*api_tokens.c["id", "label", "role", "created_at", "last_used_at"])
    mine = query.where(api_tokens.c.account_id == account.id)
    return connection.execute(mine.order_by(api_tokens.c.id)).all()


def revoke_token(connection: Connection, *, account: Account, token_id: int, actor: str) -> None:
    label = connection.scalar(
        delete(api_tokens)
        .where(api_tokens.c.account_id == account.id, api_tokens.c.id == token_id)
        .returning(api_tokens.c.label)
    )
    if label is None:
        raise NotFoundError(f"{account.name} has no token {token_id}. It may be revoked already.")
    detail = f"Revoked {account.name}'s token “{label}”."
    audit(connection, actor=actor, action="account", detail=detail)
