"""An admin's pages: the lab's accounts and the audit log."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Query, Request, Response
from sqlalchemy import Connection

from yoked.accounts.audit import ACTIONS, Action, read_audit_log
from yoked.accounts.invitations import LIFETIME, password_link
from yoked.accounts.roles import ROLE_DESCRIPTIONS, Role
from yoked.accounts.store import create_account, get_account, list_accounts, set_disabled, set_role
from yoked.errors import FieldError
from yoked.studies.store import list_studies
from yoked.web.access import Admin
from yoked.web.dashboard.labels import label
from yoked.web.dashboard.pages import redirect, render
from yoked.web.dashboard.parameters import LARGEST_ID, WITHOUT_NUL, Text, Ticked
from yoked.web.dependencies import Database, ServerConfig

router = APIRouter(prefix="/admin", include_in_schema=False)

_AUDIT_PAGE_SIZE = 100

ChosenRole = Annotated[Role, Form()]


@router.get("/accounts")
def accounts_page(_: Admin, request: Request, connection: Database) -> Response:
    return _page(request, connection)


@router.post("/accounts")
def invite(
    admin: Admin,
    request: Request,
    connection: Database,
    config: ServerConfig,
    role: ChosenRole,
    name: Text = "",
) -> Response:
    try:
        account = create_account(connection, name=name, role=role, actor=admin.actor)
    except FieldError as error:
        typed = {"name": name, "role": role}
        return _page(request, connection, status=422, problems=error.problems, typed=typed)
    return issue_password_link(admin, request, connection, config, account.name)


@router.post("/accounts/link")
def issue_password_link(
    admin: Admin, request: Request, connection: Database, config: ServerConfig, name: Text = ""
) -> Response:
    account = get_account(connection, name)
    link = password_link(
        connection, account=account, public_url=config.public_url, actor=admin.actor
    )
    return _page(request, connection, link=link, invited=account, link_days=LIFETIME.days)


@router.post("/accounts/role")
def change_role(
    admin: Admin, request: Request, connection: Database, role: ChosenRole, name: Text = ""
) -> Response:
    account = get_account(connection, name)
    set_role(connection, account=account, role=role, actor=admin.actor)
    url = "/admin" if account.id == admin.id else "/admin/accounts"
    return redirect(request, url, notice=f"{account.name} now has the {role} role.")


@router.post("/accounts/disabled")
def change_disabled(
    admin: Admin, request: Request, connection: Database, name: Text = "", disabled: Ticked = False
) -> Response:
    account = get_account(connection, name)
    set_disabled(connection, account=account, disabled=disabled, actor=admin.actor)
    state = "disabled, and their sign-ins and tokens are revoked" if disabled else "enabled"
    return redirect(request, "/admin/accounts", notice=f"{account.name} is {state}.")


@router.get("/audit")
def audit_page(
    _: Admin,
    request: Request,
    connection: Database,
    action: Action | Literal[""] = "",
    slug: Annotated[str, Query(pattern=WITHOUT_NUL)] = "",
    before: Annotated[int, Query(ge=0, le=LARGEST_ID)] = 0,
) -> Response:
    entries = read_audit_log(
        connection, limit=_AUDIT_PAGE_SIZE + 1, action=action or None, study=slug, before_id=before
    )
    return render(
        request,
        "dashboard/audit.html",
        entries=entries[:_AUDIT_PAGE_SIZE],
        more=len(entries) > _AUDIT_PAGE_SIZE,
        chosen={"action": action, "slug": slug},
        actions={name: label(name) for name in ACTIONS},
        slugs={study.slug: study.slug for study in list_studies(connection)},
    )


def _page(request: Request, connection: Connection, **extra: Any) -> Response:
    extra.setdefault("typed", {})
    accounts = list_accounts(connection)
    return render(
        request, "dashboard/accounts.html", accounts=accounts, roles=ROLE_DESCRIPTIONS, **extra
    )
