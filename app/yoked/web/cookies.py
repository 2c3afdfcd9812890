"""The dashboard's cookies. Participants get none."""

from dataclasses import dataclass
from datetime import timedelta
from urllib.parse import quote, unquote

from fastapi import Request, Response

from yoked.accounts.sign_ins import LIFETIME


@dataclass(frozen=True)
class Cookie:
    name: str
    lifetime: timedelta

    def read(self, request: Request) -> str:
        return unquote(request.cookies.get(self._full_name(request), ""))

    def write(self, request: Request, response: Response, value: str) -> None:
        """An empty value removes the cookie."""
        response.set_cookie(
            self._full_name(request),
            quote(value, safe=""),
            max_age=int(self.lifetime.total_seconds()) if value else 0,
            secure=_is_https(request),
            httponly=True,
            samesite="lax",
        )

    def _full_name(self, request: Request) -> str:
        # With this prefix, no neighbouring host of a university's domain can set the cookie.
        return f"__Host-{self.name}" if _is_https(request) else self.name


def _is_https(request: Request) -> bool:
    """By the public address, since behind a proxy the request itself is plain HTTP."""
    return bool(request.app.state.config.public_url.startswith("https:"))


SIGN_IN = Cookie("yoked_sign_in", LIFETIME)
BROWSER_MARK = Cookie("yoked_browser", timedelta(days=365))
NOTICE = Cookie("yoked_notice", timedelta(minutes=1))
