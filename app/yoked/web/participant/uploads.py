"""Where trials arrive. It is by far the busiest route, so it reads its request itself."""

import asyncio
import json
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.routing import APIRoute
from pydantic import ValidationError
from sqlalchemy import Engine
from starlette.middleware.exceptions import ExceptionMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from yoked.errors import FieldError, YokedError
from yoked.sessions.messages import Receipt, Upload
from yoked.sessions.record import record_upload
from yoked.sessions.tokens import get_by_token
from yoked.web.access import open_to
from yoked.web.headers import SecurityHeaders
from yoked.web.participant.bearer import session_token


class _BareRoute(APIRoute):
    """Listed in the API's description, but spared the search for parameters and dependencies."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        return self.endpoint


router = APIRouter(tags=["participant"], route_class=_BareRoute)

_PATH = "/api/session/trials"
_BODY = {"required": True, "content": {"application/json": {"schema": Upload.model_json_schema()}}}


@router.post(_PATH, response_model=Receipt, openapi_extra={"requestBody": _BODY})
@open_to("participant")
async def upload_trials(request: Request) -> Response:
    """Answers after the commit. 410 means that the session was erased: drop what is unsent."""
    token = await session_token(request)
    upload = _parse(await request.body())
    state = request.app.state
    usual = bool(upload.trials) and not upload.events
    if usual and await state.writer.try_append(token, upload.trials):
        receipt = Receipt(acknowledged=len(upload.trials), set_aside=0)
    else:
        async with state.transactions:
            receipt = await asyncio.to_thread(_record, state.engine, token, upload)
    return Response(receipt.model_dump_json(), media_type="application/json")


class UploadShortcut:
    """Takes an upload straight to its route, since the usual way there costs more than the route.

    That way also limits a body as it arrives, so one of unknown or excessive length still takes it.
    """

    def __init__(self, app: FastAPI, usual_way: ASGIApp, *, most_bytes: int) -> None:
        self._usual_way, self._most_bytes = usual_way, most_bytes
        self._short_way = SecurityHeaders(ExceptionMiddleware(_respond, app.exception_handlers))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        way = self._short_way if self._is_upload_of_allowed_length(scope) else self._usual_way
        await way(scope, receive, send)

    def _is_upload_of_allowed_length(self, scope: Scope) -> bool:
        if scope.get("path") != _PATH or scope.get("method") != "POST":
            return False
        headers = dict(scope["headers"])
        length = b"" if b"transfer-encoding" in headers else headers.get(b"content-length", b"")
        return length.isdigit() and float(length) <= self._most_bytes


async def _respond(scope: Scope, receive: Receive, send: Send) -> None:
    response = await upload_trials(Request(scope, receive))
    await response(scope, receive, send)


def _parse(body: bytes) -> Upload:
    try:
        # This parser lets through NaN and broken characters, which then spoil one item and not all.
        return Upload.model_validate(json.loads(body))
    except ValidationError as error:
        raise FieldError.from_validation(error) from None
    except (ValueError, RecursionError):
        raise YokedError("The body is not JSON.") from None


def _record(engine: Engine, token: str, upload: Upload) -> Receipt:
    with engine.begin() as connection:
        session = get_by_token(connection, token, lock=True)
        return record_upload(
            connection, session=session, trial_items=upload.trials, event_items=upload.events
        )
