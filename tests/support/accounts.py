"""Accounts in each role, as HTTP clients and as browser pages."""

import secrets
from functools import cache

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import update

from yoked.accounts.credentials import hash_password
from yoked.accounts.sign_ins import start_sign_in
from yoked.accounts.store import create_account, find_account_row, get_account
from yoked.accounts.tokens import create_token
from yoked.db.tables.accounts import accounts
from yoked.web.cookies import SIGN_IN

PASSWORD = secrets.token_urlsafe()


@cache
def _password_hash():
    return hash_password(PASSWORD)


def make_account(engine, role="researcher", name=None):
    """Named after its role, with the password `PASSWORD`. A second call gives the same one."""
    name = name or role
    with engine.begin() as connection:
        if not find_account_row(connection, name):
            create_account(connection, name=name, role=role, actor="test")
            named = update(accounts).where(accounts.c.name == name)
            connection.execute(named.values(password_hash=_password_hash()))
        return get_account(connection, name)


def sign_in_secret(engine, role="researcher"):
    account = make_account(engine, role)
    with engine.begin() as connection:
        return start_sign_in(connection, account=account)


def api_token(engine, role="researcher"):
    account = make_account(engine, role)
    with engine.begin() as connection:
        return create_token(connection, account=account, label="test", role=role, actor="test")


def sign_in_page(page, engine, server, role="researcher"):
    """Signs a Playwright page in to the server at that URL."""
    cookie = {"name": SIGN_IN.name, "value": sign_in_secret(engine, role), "url": server}
    page.context.add_cookies([cookie])
    return page


@pytest.fixture
def signed_in(client, engine):
    """`signed_in("viewer")` is a further client of the same app. With None it is a stranger."""

    def make(role="researcher"):
        other = TestClient(client.app, base_url=str(client.base_url))
        other.portal = client.portal
        other.headers["accept"] = "text/html,*/*"
        if role:
            other.cookies.set(SIGN_IN.name, sign_in_secret(engine, role))
        return other

    return make
