"""Signing in and out, and following a one-time link."""

import re
from collections.abc import AsyncIterator

from fastapi import APIRouter, Depends, Request, Response
from sqlalchemy import Connection

from yoked.accounts.invitations import accept_invitation, invited_account
from yoked.accounts.roles import Account
from yoked.accounts.sign_ins import start_sign_in
from yoked.accounts.store import any_account_exists
from yoked.accounts.throttle import check_password, new_browser_mark
from yoked.errors import FieldError, ThrottledError
from yoked.web.access import open_to, refuse_cross_site, sign_browser_out
from yoked.web.cookies import BROWSER_MARK, SIGN_IN
from yoked.web.dashboard.held_forms import HeldForm
from yoked.web.dashboard.pages import redirect, render
from yoked.web.dashboard.parameters import Text
from yoked.web.dependencies import Database

router = APIRouter(prefix="/admin", include_in_schema=False)

_DASHBOARD_ADDRESS = re.compile(r"/admin(/[ -~]*)?")


async def _password_turn(request: Request) -> AsyncIterator[None]:
    """A hash takes 64 MB and much work, so a flood of guesses queues here, holding nothing."""
    refuse_cross_site(request)
    async with request.app.state.password_checks:
        yield


CHECKS_PASSWORD = Depends(_password_turn, scope="function")


@router.get("/sign-in")
@open_to("anyone")
def sign_in_page(request: Request, connection: Database, next: str = "") -> Response:
    first_run = not any_account_exists(connection)
    return render(request, "dashboard/sign_in.html", next=next, name="", first_run=first_run)


@router.post("/sign-in", dependencies=[CHECKS_PASSWORD])
@open_to("anyone")
def sign_in(
    request: Request,
    connection: Database,
    name: Text = "",
    password: Text = "",
    next: Text = "",
    held: Text = "",
) -> Response:
    mark = BROWSER_MARK.read(request)
    try:
        if account := check_password(connection, name=name, password=password, browser_mark=mark):
            return _let_in(request, connection, account, next, HeldForm.sent_as(held))
        status, problem = 401, "The name or the password is wrong."
    except ThrottledError as error:
        status, problem = 429, str(error)
    context = {"next": next, "name": name, "held": held, "problems": {"password": problem}}
    return render(request, "dashboard/sign_in.html", status=status, **context)


@router.post("/sign-out")
@open_to("anyone")
def sign_out(request: Request, connection: Database) -> Response:
    refuse_cross_site(request)
    response = redirect(request, "/admin/sign-in", notice="You are signed out.")
    sign_browser_out(request, response, connection)
    return response


@router.get("/welcome")
@open_to("anyone")
def welcome_page(request: Request, connection: Database, token: str = "") -> Response:
    invited = invited_account(connection, token)
    return render(request, "dashboard/welcome.html", token=token, invited=invited, name="")


@router.post("/welcome", dependencies=[CHECKS_PASSWORD])
@open_to("anyone")
def accept_welcome(
    request: Request, connection: Database, token: Text = "", name: Text = "", password: Text = ""
) -> Response:
    try:
        with connection.begin_nested():
            account = accept_invitation(connection, secret=token, name=name, password=password)
    except FieldError as error:
        invited = invited_account(connection, token)
        context = {"token": token, "invited": invited, "name": name, "problems": error.problems}
        return render(request, "dashboard/welcome.html", status=422, **context)
    return _let_in(request, connection, account, "/admin")


def _let_in(
    request: Request,
    connection: Connection,
    account: Account,
    wanted: str,
    held: HeldForm | None = None,
) -> Response:
    url = wanted if _DASHBOARD_ADDRESS.fullmatch(wanted) else "/admin"
    if held:
        response = render(
            request, "dashboard/send_again.html", account=account, held=held, next=url
        )
    else:
        response = redirect(request, url)
    SIGN_IN.write(request, response, start_sign_in(connection, account=account))
    BROWSER_MARK.write(request, response, new_browser_mark(connection, account=account))
    return response
