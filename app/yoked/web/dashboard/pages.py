"""Renders dashboard pages in their layout."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from fastapi import Request, Response
from fastapi.responses import RedirectResponse
from starlette.routing import NoMatchFound

from yoked.accounts.roles import Account, Role
from yoked.analysis.failures import gist
from yoked.reports.wording import format_cell
from yoked.studies.store import Study
from yoked.web.cookies import NOTICE
from yoked.web.dashboard.labels import current_phase, label, ticked
from yoked.web.templating import templates

# Each tab's title, the name of its route, and who sees it.
_TABS: tuple[tuple[str, str, Role], ...] = (
    ("Monitor", "monitor_page", "viewer"),
    ("Experiment", "experiment_page", "viewer"),
    ("Results", "results_page", "viewer"),
    ("Compare", "comparison_page", "viewer"),
    ("Twins", "twins_page", "viewer"),
    ("Data", "data_page", "viewer"),
    ("Recruitment", "recruitment_page", "researcher"),
    ("Lab", "lab_page", "researcher"),
    ("Sweeps", "sweeps_page", "viewer"),
    ("Planning", "planning_page", "viewer"),
    ("Settings", "settings_page", "viewer"),
)
_FOR_PLAYERS = ("Recruitment", "Lab")
_MAX_NOTICE_LENGTH = 300

templates.env.filters.update(
    cell=format_cell, gist=gist, label=label, thousands="{:,}".format, ticked=ticked
)
templates.env.globals.update(current_phase=current_phase)


@dataclass(frozen=True)
class Tab:
    title: str
    url: str


def render(request: Request, template: str, /, *, status: int = 200, **context: Any) -> Response:
    """Adds `account`, `notice` and empty `problems`; and `study_url` and `tabs`, given `study`."""
    account = getattr(request.state, "account", None)
    notice = NOTICE.read(request) if _is_navigation(request) else ""
    context = {"account": account, "notice": notice, "problems": {}} | context
    if account and (study := context.get("study")):
        context |= {"study_url": study_url(study), "tabs": list(_tabs(request, account, study))}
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


def _tabs(request: Request, account: Account, study: Study) -> Iterator[Tab]:
    task = study.version.task
    applies = dict.fromkeys(_FOR_PLAYERS, task.playable) | {"Experiment": task.open_ended}
    applies |= dict.fromkeys(("Compare", "Twins", "Sweeps"), task.has_lessons)
    for title, route, role in _TABS:
        if account.may(role) and applies.get(title, True):
            with suppress(NoMatchFound):
                yield Tab(title, request.app.url_path_for(route, slug=study.slug))
