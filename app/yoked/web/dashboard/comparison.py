"""A study's comparison of models, as a page and through the API.

Fits are a cache. Asking for the comparison sets the worker to make those that are missing.
"""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response

from yoked.comparing.read import (
    Progress,
    ask_for_comparison,
    comparison_report,
    current_panels,
    zipped_tables,
)
from yoked.reports.figures import FigureFormat, find_figure
from yoked.reports.markup import panels_payload
from yoked.reports.results import panels_as_data
from yoked.sessions.marking import notes_on_tests
from yoked.tasks.panels import Panel
from yoked.web.access import Viewer
from yoked.web.dashboard.downloads import (
    HTML,
    PICTURE,
    JournalWidth,
    attachment,
    json_response,
    picture_response,
)
from yoked.web.dashboard.pages import render
from yoked.web.dashboard.results_source import AskedResults, ResultsRequest
from yoked.web.dependencies import DatabaseEngine
from yoked.web.offload import run_in_child_process

router = APIRouter(tags=["comparison"])

_PAGE = "/admin/studies/{slug}/comparison"
_API = "/api/studies/{slug}/comparison"
_ZIP: dict[int | str, dict[str, Any]] = {200: {"content": {"application/zip": {}}}}


def _ask(_: Viewer, asked: AskedResults, engine: DatabaseEngine) -> Progress:
    asked.scope.design.versions[-1].task.require_lessons()
    with engine.begin() as connection:
        return ask_for_comparison(connection, asked.scope.selection)


Asking = Annotated[Progress, Depends(_ask)]


async def _panels(request: Request, asked: ResultsRequest) -> tuple[list[Panel], Progress]:
    config, show_p = request.app.state.config, not asked.p_withheld
    return await run_in_child_process(current_panels, config, asked.scope.selection, show_p)


def _tag(asked: ResultsRequest, progress: Progress) -> str:
    return f"{progress.stamp}-{asked.p_withheld}"


@router.get(_PAGE, include_in_schema=False)
def comparison_page(_: Viewer, request: Request, asked: AskedResults, progress: Asking) -> Response:
    notes = notes_on_tests(asked.scope.tests)
    return render(
        request,
        "dashboard/comparison.html",
        study=asked.study,
        asked=asked,
        notes=notes,
        progress=progress,
    )


@router.get(f"{_PAGE}/panels", include_in_schema=False)
async def comparison_panels(
    _: Viewer,
    request: Request,
    asked: AskedResults,
    progress: Asking,
    shown: Annotated[str, Query()] = "",
) -> Response:
    """`shown` is the tag of what the page has."""
    if shown == _tag(asked, progress):
        return Response(status_code=204)
    panels, read = await _panels(request, asked)
    figures = f"{_API.format(slug=asked.study.slug)}/figures"
    payload = panels_payload(
        panels, download_link=lambda name, suffix: f"{figures}/{name}.{suffix}?{asked.query()}"
    )
    return json_response({**payload, "tag": _tag(asked, read)})


@router.get(_API)
async def read_comparison(_: Viewer, request: Request, asked: AskedResults, __: Asking) -> Response:
    """The verdict, figures and tables. Until `complete` is true they are provisional: ask again."""
    selection = asked.scope.selection
    panels, progress = await _panels(request, asked)
    return json_response(
        {
            "complete": progress.complete,
            "people": progress.people,
            "fitted": progress.fitted,
            "simulated": selection.simulated,
            "exclusions": selection.exclusions,
            "p_withheld": asked.p_withheld,
            "design": asked.scope.design.key,
            "verdict": panels[0].note or None,
            "panels": panels_as_data(panels, show_p=False),
        }
    )


@router.get(f"{_API}/report", response_class=Response, responses=HTML)
async def download_comparison(
    _: Viewer, request: Request, asked: AskedResults, __: Asking
) -> Response:
    """One HTML file that opens offline. It is a 409 until the comparison is complete."""
    scope = asked.scope
    report = await run_in_child_process(
        comparison_report,
        request.app.state.config,
        scope.selection,
        not asked.p_withheld,
        asked.report_notices(),
    )
    return attachment(report, name=f"{asked.file_stem('comparison')}.html", media_type="text/html")


@router.get(f"{_API}/tables", response_class=Response, responses=_ZIP)
async def download_comparison_tables(
    _: Viewer, request: Request, asked: AskedResults, __: Asking
) -> Response:
    """The tables of `yoked compare`, zipped. It is a 409 until the comparison is complete."""
    tables = await run_in_child_process(
        zipped_tables, request.app.state.config, asked.scope.selection
    )
    return attachment(
        tables, name=f"{asked.file_stem('comparison')}.zip", media_type="application/zip"
    )


@router.get(_API + "/figures/{name}.{file_format}", response_class=Response, responses=PICTURE)
async def download_comparison_figure(
    _: Viewer,
    request: Request,
    asked: AskedResults,
    name: str,
    file_format: FigureFormat,
    width_mm: JournalWidth = None,
) -> Response:
    panels, _progress = await _panels(request, asked)
    figure = find_figure(panels, name)
    return await picture_response(figure, file_format, width_mm, stem=asked.file_stem(figure.name))
