"""Checks passwords, and limits guesses without knowing anyone's address.

Failures count against the account's name. So that a stranger cannot thereby lock its owner out,
a browser that has signed in before carries a mark, and has an allowance of its own.
"""

import hmac
import math
from datetime import timedelta

from sqlalchemy import Connection, delete, func, insert, select

from yoked.accounts.credentials import digest, new_secret, password_matches
from yoked.accounts.roles import Account
from yoked.accounts.store import find_account_row, guesses_at
from yoked.db.locks import lock
from yoked.db.tables.accounts import accounts, failed_sign_ins
from yoked.errors import ThrottledError

MAX_FAILURES = 5
WINDOW = timedelta(minutes=10)

_failed = failed_sign_ins.c


def check_password(
    connection: Connection, *, name: str, password: str, browser_mark: str = ""
) -> Account | None:
    """None for a wrong name or password. The caller must then commit, or it is not counted."""
    row = find_account_row(connection, name)
    password_hash = row.password_hash if row and not row.disabled else None
    known = password_hash and _is_genuine(browser_mark, password_hash)
    source = digest(f"browser {browser_mark}") if known else guesses_at(name)
    lock(connection, f"sign in {source.hex()}")
    _refuse_if_throttled(connection, source)
    if password_matches(password, password_hash) and row:
        connection.execute(delete(failed_sign_ins).where(_failed.source == source))
        return Account(id=row.id, name=row.name, role=row.role)
    connection.execute(delete(failed_sign_ins).where(_failed.failed_at < func.now() - WINDOW))
    connection.execute(insert(failed_sign_ins).values(source=source))
    return None


def _refuse_if_throttled(connection: Connection, source: bytes) -> None:
    failures, wait = connection.execute(
        select(func.count(), func.min(_failed.failed_at) + WINDOW - func.now()).where(
            _failed.source == source, _failed.failed_at > func.now() - WINDOW
        )
    ).one()
    if failures >= MAX_FAILURES:
        minutes = math.ceil(wait / timedelta(minutes=1))
        raise ThrottledError(
            f"Too many wrong passwords. Try again in {minutes} min, or ask an admin for a link "
            "that sets a new one."
        )


def new_browser_mark(connection: Connection, *, account: Account) -> str:
    """It lets nobody in, and lapses when the password changes."""
    query = select(accounts.c.password_hash).where(accounts.c.id == account.id)
    return _mark(new_secret(), connection.execute(query).scalar_one())


def _mark(nonce: str, password_hash: str) -> str:
    return f"{nonce}.{hmac.digest(password_hash.encode(), nonce.encode(), 'sha256').hex()}"


def _is_genuine(mark: str, password_hash: str) -> bool:
    expected = _mark(mark.partition(".")[0], password_hash)
    return hmac.compare_digest(mark.encode(), expected.encode())
