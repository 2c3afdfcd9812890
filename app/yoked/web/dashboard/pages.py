"""Renders dashboard pages in their layout."""

from typing import Any

from fastapi import Request, Response
from fastapi.responses import RedirectResponse

from yoked.analysis.failures import gist
from yoked.reports.wording import format_cell, format_number
from yoked.sessions.demonstration import is_demonstration
from yoked.studies.store import Study
from yoked.web.cookies import NOTICE
from yoked.web.dashboard.labels import current_phase, label, ticked
from yoked.web.dashboard.tabs import tabs_for
from yoked.web.templating import templates

_MAX_NOTICE_LENGTH = 300

templates.env.filters.update(
    cell=format_cell,
    decimals=format_number,
    gist=gist,
    label=label,
    thousands="{:,}".format,
    ticked=ticked,
)
templates.env.globals.update(current_phase=current_phase, is_demonstration=is_demonstration)


def render(request: Request, template: str, /, *, status: int = 200, **context: Any) -> Response:
    """Adds `account`, `notice` and empty `problems`; and `study_url` and `tabs`, given `study`."""
    account = getattr(request.state, "account", None)
    notice = NOTICE.read(request) if _is_navigation(request) else ""
    context = {"account": account, "notice": notice, "problems": {}} | context
    if account and (study := context.get("study")):
        context |= {"study_url": study_url(study), "tabs": tabs_for(account, study.version.task)}
    response = templates.TemplateResponse(request, template, context, status_code=status)
    if notice:
        NOTICE.write(request, response, "")
    return response


def redirect(request: Request, url: str, *, notice: str = "") -> Response:
    """After a form: go to `url`, and show `notice` there once."""
    response = RedirectResponse(url, status_code=303)
    if notice:
        NOTICE.write(request, response, notice[:_MAX_NOTICE_LENGTH])
    return response


def study_url(study: Study) -> str:
    return f"/admin/studies/{study.slug}"


def _is_navigation(request: Request) -> bool:
    """A page that is only refreshing itself must not use up the notice."""
    return request.headers.get("x-requested-with") != "live"
