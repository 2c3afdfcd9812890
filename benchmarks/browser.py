"""Chromium, and a researcher at the dashboard of a rig."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

import httpx
from playwright.sync_api import Browser, BrowserContext, sync_playwright

from tests.support.rig import Rig
from yoked.accounts.sign_ins import start_sign_in
from yoked.accounts.store import create_account, get_account
from yoked.web.cookies import SIGN_IN


def _sign_in_secret(rig: Rig) -> str:
    name = f"researcher-{secrets.token_hex(4)}"
    with rig.engine.begin() as connection:
        create_account(connection, name=name, role="researcher", actor="benchmark")
        return start_sign_in(connection, account=get_account(connection, name))


def signed_in_client(rig: Rig, url: str, *, timeout_seconds: float) -> httpx.Client:
    cookies = {SIGN_IN.name: _sign_in_secret(rig)}
    return httpx.Client(base_url=url, cookies=cookies, timeout=timeout_seconds, trust_env=False)


@contextmanager
def headless_chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser
        browser.close()


@contextmanager
def signed_in_browser(rig: Rig, url: str) -> Iterator[BrowserContext]:
    """Its pages take paths relative to `url`."""
    with headless_chromium() as browser:
        context = browser.new_context(base_url=url, viewport={"width": 1440, "height": 900})
        context.add_cookies([{"name": SIGN_IN.name, "value": _sign_in_secret(rig), "url": url}])
        yield context
