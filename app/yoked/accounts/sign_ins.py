"""A browser's stay in the dashboard. ("Session" is the word for a participant's run.)"""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, Row, delete, func, insert, select, update

from yoked.accounts.credentials import digest, new_secret
from yoked.accounts.roles import Account
from yoked.db.tables.accounts import accounts, sign_ins

LIFETIME = timedelta(days=14)
# So that reading a page seldom has to write.
USE_NOTED_EVERY = timedelta(minutes=1)

_CURRENT = sign_ins.c.created_at > func.now() - LIFETIME


def start_sign_in(connection: Connection, *, account: Account) -> str:
    """The secret for the browser's cookie."""
    connection.execute(delete(sign_ins).where(~_CURRENT))
    secret = new_secret()
    connection.execute(insert(sign_ins).values(account_id=account.id, digest=digest(secret)))
    return secret


def account_of_sign_in(connection: Connection, secret: str) -> Account | None:
    stale = sign_ins.c.last_used_at < func.now() - USE_NOTED_EVERY
    row = connection.execute(
        select(accounts, sign_ins.c.id.label("sign_in_id"), stale.label("stale"))
        .join(sign_ins)
        .where(sign_ins.c.digest == digest(secret), _CURRENT, ~accounts.c.disabled)
    ).first()
    if row is None:
        return None
    if row.stale:
        this = sign_ins.c.id == row.sign_in_id
        connection.execute(update(sign_ins).where(this).values(last_used_at=func.now()))
    return Account(id=row.id, name=row.name, role=row.role, sign_in_id=row.sign_in_id)


def list_sign_ins(connection: Connection, *, account: Account) -> Sequence[Row[*tuple[Any, ...]]]:
    query = select(sign_ins.c.id, sign_ins.c.created_at, sign_ins.c.last_used_at)
    mine = query.where(sign_ins.c.account_id == account.id, _CURRENT)
    return connection.execute(mine.order_by(sign_ins.c.id.desc())).all()


def revoke_sign_in(connection: Connection, *, account: Account, sign_in_id: int | None) -> None:
    mine = sign_ins.c.account_id == account.id
    connection.execute(delete(sign_ins).where(mine, sign_ins.c.id == sign_in_id))
