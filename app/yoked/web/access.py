"""Who may use a route. Every route states its rule, and a test fails on one that does not.

Take `Viewer`, `Researcher` or `Admin` as the route's first parameter. Each accepts a signed-in
browser or an API token, refuses requests that another site started, and keeps no connection.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import urlencode, urlsplit

from fastapi import Depends, HTTPException, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from sqlalchemy import Connection

from yoked.accounts.roles import Account, Role
from yoked.accounts.sign_ins import account_of_sign_in, revoke_sign_in
from yoked.accounts.tokens import account_of_token
from yoked.web.cookies import SIGN_IN

Rule = Literal["anyone", "participant", "viewer", "researcher", "admin"]
CallableT = TypeVar("CallableT", bound=Callable[..., Any])

_BEARER = HTTPBearer(auto_error=False, scheme_name="API token")


class SignedOutError(Exception):
    """A dashboard form came from a browser that is not signed in."""

    def __init__(self, *, may_hold_password: bool) -> None:
        self.may_hold_password = may_hold_password


def open_to(rule: Literal["anyone", "participant"]) -> Callable[[CallableT], CallableT]:
    """States the rule of a route that needs no account. It adds no work to a request.

    A `participant` route finds its session by the token that it is sent, and can reach no other.
    """

    def state(route: CallableT) -> CallableT:
        vars(route)["rule"] = rule
        return route

    return state


def refuse_cross_site(request: Request) -> None:
    """Browsers say where a request began, and no page can make them say otherwise."""
    if request.method in ("GET", "HEAD"):
        return
    origin = request.headers.get("origin")
    if site := request.headers.get("sec-fetch-site"):
        allowed = site in ("same-origin", "none")
    else:  # Browsers leave that header out over plain HTTP; scripts send neither.
        hosts = (request.headers.get("host"), urlsplit(request.app.state.config.public_url).netloc)
        allowed = origin is None or origin.partition("://")[2] in hosts
    if not allowed:
        raise HTTPException(403, "This request came from another site, so nothing was changed.")


def bearer_token(request: Request) -> str | None:
    """None without that scheme; empty if the scheme came alone."""
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token if scheme.lower() == "bearer" else None


def find_account(request: Request) -> Account | None:
    """Also for a long response to ask again, in case its access has been revoked."""
    token = bearer_token(request)
    by_token = token is not None
    if not (secret := token if by_token else SIGN_IN.read(request)):
        return None
    with request.app.state.engine.begin() as connection:
        return (account_of_token if by_token else account_of_sign_in)(connection, secret)


def sign_browser_out(request: Request, response: Response, connection: Connection) -> None:
    """Whoever is signed out already has what they asked for."""
    if account := account_of_sign_in(connection, SIGN_IN.read(request)):
        revoke_sign_in(connection, account=account, sign_in_id=account.sign_in_id)
    SIGN_IN.write(request, response, "")


@dataclass(frozen=True)
class Requires:
    rule: Role
    browser_only: bool = False

    def __call__(
        self, request: Request, _: Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)]
    ) -> Account:
        account = find_account(request)
        if account is None:
            raise _not_signed_in(request, own_account=self.browser_only)
        if account.sign_in_id is not None:
            refuse_cross_site(request)
        elif self.browser_only:
            raise HTTPException(403, "An API token cannot do this. Sign in to the dashboard.")
        if not account.may(self.rule):
            raise HTTPException(403, f"This needs the {self.rule} role. Yours is {account.role}.")
        request.state.account = account
        return account


def _not_signed_in(request: Request, *, own_account: bool) -> Exception:
    path, query = request.url.path, request.url.query
    if path.startswith("/api/") or "authorization" in request.headers:
        detail = "Send a valid API token as `Authorization: Bearer TOKEN`."
        return HTTPException(401, detail, {"www-authenticate": "Bearer"})
    if request.method == "POST":
        refuse_cross_site(request)
        return SignedOutError(may_hold_password=own_account)
    back = {"next": f"{path}?{query}" if query else path}
    return HTTPException(303, "Sign in first.", {"location": f"/admin/sign-in?{urlencode(back)}"})


Viewer = Annotated[Account, Depends(Requires("viewer"))]
Researcher = Annotated[Account, Depends(Requires("researcher"))]
Admin = Annotated[Account, Depends(Requires("admin"))]
SignedIn = Annotated[Account, Depends(Requires("viewer", browser_only=True))]
"""Any role, but no token: for one's own password, sign-ins and tokens."""
