"""Where trials arrive. It is by far the busiest route, so it reads its request itself."""

import asyncio
import json
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from pydantic import ValidationError
from sqlalchemy import Engine

from yoked.errors import FieldError, YokedError
from yoked.sessions.messages import Receipt, Upload
from yoked.sessions.record import record_upload
from yoked.sessions.tokens import get_by_token
from yoked.web.access import open_to
from yoked.web.participant.bearer import session_token


class _BareRoute(APIRoute):
    """Listed in the API's description, but spared the search for parameters and dependencies."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        return self.endpoint


router = APIRouter(tags=["participant"], route_class=_BareRoute)

_BODY = {"required": True, "content": {"application/json": {"schema": Upload.model_json_schema()}}}


@router.post("/api/session/trials", response_model=Receipt, openapi_extra={"requestBody": _BODY})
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
