"""Ends event streams when the server stops. They never end by themselves."""

from anyio import CancelScope
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class EndsStreams:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._streams: set[CancelScope] = set()

    def end_streams(self) -> None:
        for stream in self._streams:
            stream.cancel()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "GET":
            await self._app(scope, receive, send)
            return

        async def noting_streams(message: Message) -> None:
            kind = Headers(raw=message.get("headers", [])).get("content-type", "")
            if kind.startswith("text/event-stream"):
                self._streams.add(request)
            await send(message)

        with CancelScope() as request:
            try:
                await self._app(scope, receive, noting_streams)
            finally:
                self._streams.discard(request)
        if request.cancel_called:
            await send({"type": "http.response.body"})
