"""Security headers for every response, unless it sets its own."""

from starlette.types import ASGIApp, Message, Receive, Scope, Send

CONTENT_SECURITY_POLICY = (
    # A participant's page holds a study's pictures as blobs, so that it can go on offline.
    "default-src 'self'; img-src 'self' blob:; base-uri 'none'; object-src 'none'; "
    "frame-ancestors 'none'; form-action 'self'"
)

_HEADERS = {
    "content-security-policy": CONTENT_SECURITY_POLICY,
    "x-content-type-options": "nosniff",
    # An entry link holds a recruiter's identifiers.
    "referrer-policy": "same-origin",
    # Together these two give the browser its finest clock.
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-embedder-policy": "require-corp",
}
_ENCODED = {name.encode(): value.encode() for name, value in _HEADERS.items()}


class SecurityHeaders:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                # Static files are checked against the server, so an upgrade is seen at once.
                static = scope["path"].startswith("/static/")
                usual = _ENCODED | {b"cache-control": b"no-cache" if static else b"no-store"}
                own = message.get("headers", ())
                for name, _ in own:
                    usual.pop(name, None)
                message["headers"] = [*own, *usual.items()]
            await send(message)

        await self.app(scope, receive, send_with_headers)
