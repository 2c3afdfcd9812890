"""Carries a dashboard form out once, however often it is sent, and gives each sending its outcome.

Two sendings are the same if they have the same account, address, contents and form key. Each
drawing of a form has a new key, so a fresh page and a corrected form both count as new.
`once_per_form` runs before every dashboard route, and `KeepOutcomes` stores the response.
"""

import asyncio
import hashlib
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import TypeVar

import orjson
from anyio import to_thread
from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError
from starlette.datastructures import FormData
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from yoked.accounts import sent_forms
from yoked.accounts.roles import Account
from yoked.errors import ConflictError, GoneError
from yoked.web.access import bearer_token, find_account, refuse_cross_site
from yoked.web.templating import FORM_KEY

ResultT = TypeVar("ResultT")

MOST_FORM_PARTS = 5_000

_REMEMBERED_FOR = timedelta(days=30)
_HEARTBEAT_SECONDS = 5
_FIRST_PAUSE_SECONDS = 0.05
_LONGEST_PAUSE_SECONDS = 0.5
# These ask the sender to try again, so they last only until those waiting have had them.
_TRY_AGAIN_STATUSES = (429, 503)
_TRY_AGAIN_AFTER = timedelta(seconds=3)
_ON_CLAIM = "yoked.on_form_claimed"

log = logging.getLogger(__name__)


class _RepeatError(Exception):
    """Ends a request with the response that its first sending got."""

    def __init__(self, outcome: bytes) -> None:
        self.outcome = outcome


def answer_repeats(app: FastAPI) -> None:
    app.add_middleware(KeepOutcomes)
    app.add_exception_handler(_RepeatError, _replay)


async def once_per_form(request: Request) -> AsyncIterator[None]:
    """Scripts send no form key, and each of their requests is carried out."""
    if request.method != "POST" or bearer_token(request) is not None:
        yield
        return
    # Signing in changes who is asking, so such a form is known by its contents alone.
    open_to_anyone = getattr(request.scope["endpoint"], "rule", None) == "anyone"
    sender = None if open_to_anyone else await run_in_threadpool(find_account, request)
    # The route will refuse a stranger, whose upload must not be stored first.
    if not (sender or open_to_anyone):
        yield
        return
    refuse_cross_site(request)
    async with request.form(max_fields=MOST_FORM_PARTS, max_files=MOST_FORM_PARTS) as form:
        if form.get(FORM_KEY):
            secret = await run_in_threadpool(_secret_of, request, sender, form)
            lifetime = _REMEMBERED_FOR if sender else sent_forms.OUTCOME_LIFETIME
            await _claim_or_repeat(request.app, secret, lifetime)
            request.scope[_ON_CLAIM](secret)
        yield


def _secret_of(request: Request, sender: Account | None, form: FormData) -> bytes:
    """From the parsed form, since a browser draws new multipart boundaries for every click."""
    parts: list[object] = [sender and (sender.id, sender.role), request.url.path, request.url.query]
    # A form that waited for a sign-in has its first key last, and that is the one that counts.
    parts.append(form[FORM_KEY])
    for name, value in (item for item in form.multi_items() if item[0] != FORM_KEY):
        if isinstance(value, str):
            parts.append((name, value))
        else:
            content = hashlib.file_digest(value.file, "sha256")  # type: ignore[call-overload]
            parts.append((name, value.filename, content.digest()))
            value.file.seek(0)
    return hashlib.sha256(ascii(parts).encode()).digest()


async def _claim_or_repeat(app: FastAPI, secret: bytes, lifetime: timedelta) -> None:
    """Returns only for the first sending. Between looks, a repeat holds no thread or connection."""
    pause = _FIRST_PAUSE_SECONDS
    while first := await _transact(
        app, partial(sent_forms.claim, secret=secret, lifetime=lifetime)
    ):
        if first.outcome:
            raise _RepeatError(first.outcome)
        if first.state == "finished":
            raise GoneError(
                "This form was already sent and dealt with, so it was not carried out again. Its "
                "answer is no longer kept. The dashboard shows how things stand."
            )
        if first.state == "abandoned":
            raise ConflictError(
                "This form was already sent, but the server stopped before it could answer. It "
                "was not carried out again. See in the dashboard whether it took effect."
            )
        await asyncio.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)


async def _transact(app: FastAPI, work: Callable[[Connection], ResultT]) -> ResultT:
    """In threads of their own, so that no number of repeats can take participants' share."""

    def run() -> ResultT:
        with app.state.engine.begin() as connection:
            return work(connection)

    return await to_thread.run_sync(run, limiter=app.state.form_threads)


class KeepOutcomes:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST":
            await self.app(scope, receive, send)
            return
        recording = _Recording(scope["app"], send)
        scope[_ON_CLAIM] = recording.begin
        try:
            await self.app(scope, receive, recording.send)
        finally:
            await recording.end()


class _Recording:
    """One request's response. It does nothing unless the request turns out to be a new form."""

    def __init__(self, app: FastAPI, send: Send) -> None:
        self._app, self._send = app, send
        self._claim: tuple[bytes, asyncio.Task[None]] | None = None
        self._messages: list[Message] = []

    def begin(self, secret: bytes) -> None:
        self._claim = secret, asyncio.create_task(self._keep_claim(secret))

    async def send(self, message: Message) -> None:
        if self._claim and message["type"] in ("http.response.start", "http.response.body"):
            # A copy, since the middleware outside adds its own headers.
            self._messages.append(dict(message))
        await self._send(message)

    async def end(self) -> None:
        if not self._claim:
            return
        secret, heartbeat = self._claim
        heartbeat.cancel()
        try:
            await _transact(self._app, partial(self._store, secret=secret))
        except SQLAlchemyError as error:
            log.warning("A form's outcome could not be stored: %s", type(error).__name__)

    async def _keep_claim(self, secret: bytes) -> None:
        while True:
            await asyncio.sleep(_HEARTBEAT_SECONDS)
            with suppress(SQLAlchemyError):
                await _transact(self._app, partial(sent_forms.note_still_working, secret=secret))

    def _store(self, connection: Connection, *, secret: bytes) -> None:
        if not self._messages:
            sent_forms.abandon(connection, secret)
            return
        start, *chunks = self._messages
        headers = [[part.decode("latin-1") for part in header] for header in start["headers"]]
        body = b"".join(chunk.get("body", b"") for chunk in chunks)
        sent_forms.finish(
            connection,
            secret,
            outcome=orjson.dumps([start["status"], headers]) + b"\n" + body,
            is_page=bool(body),
            retry_after=_TRY_AGAIN_AFTER if start["status"] in _TRY_AGAIN_STATUSES else None,
        )
        sent_forms.forget_old_forms(connection)


async def _replay(_request: Request, repeat: Exception) -> Response:
    assert isinstance(repeat, _RepeatError)
    head, _, body = repeat.outcome.partition(b"\n")
    status, headers = orjson.loads(head)
    response = Response(body, status)
    response.raw_headers = [(name.encode(), value.encode("latin-1")) for name, value in headers]
    return response
