"""One's own password, sign-ins and API tokens."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response
from sqlalchemy import Connection

from yoked.accounts.roles import ROLE_DESCRIPTIONS, Account
from yoked.accounts.sign_ins import list_sign_ins, revoke_sign_in
from yoked.accounts.store import set_password
from yoked.accounts.throttle import check_password, new_browser_mark
from yoked.accounts.tokens import TokenRole, create_token, list_tokens, revoke_token
from yoked.errors import FieldError
from yoked.web.access import SignedIn
from yoked.web.cookies import BROWSER_MARK
from yoked.web.dashboard.pages import redirect, render
from yoked.web.dashboard.parameters import Id, Text
from yoked.web.dashboard.sign_in import CHECKS_PASSWORD
from yoked.web.dependencies import Database

router = APIRouter(prefix="/admin/me", include_in_schema=False)


@router.get("")
def own_page(account: SignedIn, request: Request, connection: Database) -> Response:
    return _page(request, connection, account)


@router.post("/password", dependencies=[CHECKS_PASSWORD])
def change_password(
    account: SignedIn,
    request: Request,
    connection: Database,
    current: Text = "",
    password: Text = "",
) -> Response:
    mark = BROWSER_MARK.read(request)
    try:
        if not check_password(connection, name=account.name, password=current, browser_mark=mark):
            raise FieldError({"current": "This is not your current password."})
        set_password(connection, account=account, password=password, actor=account.actor)
    except FieldError as error:
        return _page(request, connection, account, status=422, problems=error.problems)
    notice = "Your password is changed, and your other browsers are signed out."
    response = redirect(request, "/admin/me", notice=notice)
    BROWSER_MARK.write(request, response, new_browser_mark(connection, account=account))
    return response


@router.post("/sign-ins/{sign_in_id}/revoke")
def end_sign_in(
    account: SignedIn, request: Request, connection: Database, sign_in_id: Id
) -> Response:
    revoke_sign_in(connection, account=account, sign_in_id=sign_in_id)
    return redirect(request, "/admin/me", notice="That browser is signed out.")


@router.post("/tokens")
def add_token(
    account: SignedIn,
    request: Request,
    connection: Database,
    role: Annotated[TokenRole, Form()],
    label: Text = "",
) -> Response:
    try:
        token = create_token(
            connection, account=account, label=label, role=role, actor=account.actor
        )
    except FieldError as error:
        return _page(request, connection, account, status=422, problems=error.problems)
    return _page(request, connection, account, new_token=token)


@router.post("/tokens/{token_id}/revoke")
def end_token(account: SignedIn, request: Request, connection: Database, token_id: Id) -> Response:
    revoke_token(connection, account=account, token_id=token_id, actor=account.actor)
    return redirect(request, "/admin/me", notice="The token is revoked.")


def _page(request: Request, connection: Connection, account: Account, **extra: Any) -> Response:
    return render(
        request,
        "dashboard/own_account.html",
        role_description=ROLE_DESCRIPTIONS[account.role],
        sign_ins=list_sign_ins(connection, account=account),
        tokens=list_tokens(connection, account=account),
        **extra,
    )
