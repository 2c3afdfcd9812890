"""A study's results, as a page and through the API.

While a real study recruits, a GET gives no p-values. A POST to the same address does, logged.
"""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from yoked.accounts.audit import audit
from yoked.accounts.roles import Account
from yoked.comparing.read import finished_panels
from yoked.reports.figures import FigureFormat, find_figure
from yoked.reports.markup import panels_payload
from yoked.reports.results import panels_as_data
from yoked.reports.stored import stored_report
from yoked.sessions.marking import notes_on_tests
from yoked.web.access import Researcher, Viewer
from yoked.web.dashboard.downloads import (
    HTML,
    PICTURE,
    JournalWidth,
    attachment,
    json_response,
    picture_response,
)
from yoked.web.dashboard.pages import render
from yoked.web.dashboard.results_source import (
    AskedResults,
    ResultsRequest,
    StampedPanels,
    find_results,
)
from yoked.web.offload import run_in_child_process

router = APIRouter(tags=["results"])

_PAGE = "/admin/studies/{slug}/results"
_API = "/api/studies/{slug}/results"


@router.get(_PAGE, include_in_schema=False)
def results_page(_: Viewer, request: Request, asked: AskedResults) -> Response:
    return render(
        request,
        "dashboard/results.html",
        study=asked.study,
        asked=asked,
        notes=notes_on_tests(asked.scope.tests),
    )


@router.get(f"{_PAGE}/panels", include_in_schema=False)
async def results_panels(
    _: Viewer, request: Request, asked: AskedResults, shown: Annotated[str, Query()] = ""
) -> Response:
    """`shown` is the tag of what the page has. With nothing yet, it gets what is quickest."""
    results = await find_results(request.app, asked, accept_older=not shown)
    show_p = not asked.p_withheld
    if shown == _tag(results, show_p):
        return Response(status_code=204)
    return await run_in_threadpool(_page_panels, asked, results, show_p)


@router.post(f"{_PAGE}/panels", include_in_schema=False)
async def reveal_panels(account: Researcher, request: Request, asked: AskedResults) -> Response:
    results = await find_results(request.app, asked)
    await run_in_threadpool(_log_look, request, account, asked, "on the results page")
    return await run_in_threadpool(_page_panels, asked, results, True)


@router.get(_API)
async def read_results(_: Viewer, request: Request, asked: AskedResults) -> Response:
    """Figures, tables and tests. While `p_withheld`, statistics, p and Bayes factors are null."""
    return _as_json(asked, await find_results(request.app, asked), not asked.p_withheld)


@router.post(_API)
async def reveal_results(account: Researcher, request: Request, asked: AskedResults) -> Response:
    """The results with their p-values. While the study recruits, this is logged."""
    results = await find_results(request.app, asked)
    await run_in_threadpool(_log_look, request, account, asked, "through the API")
    return _as_json(asked, results, True)


@router.get(f"{_API}/report", response_class=Response, responses=HTML)
async def download_report(_: Viewer, request: Request, asked: AskedResults) -> Response:
    """One HTML file that opens offline."""
    return await _report(request, asked, not asked.p_withheld)


@router.post(f"{_API}/report", response_class=Response, responses=HTML)
async def reveal_report(account: Researcher, request: Request, asked: AskedResults) -> Response:
    """The report with its p-values. While the study recruits, this is logged."""
    report = await _report(request, asked, True)
    await run_in_threadpool(_log_look, request, account, asked, "in a report")
    return report


@router.get(_API + "/figures/{name}.{file_format}", response_class=Response, responses=PICTURE)
async def download_figure(
    _: Viewer,
    request: Request,
    asked: AskedResults,
    name: str,
    file_format: FigureFormat,
    width_mm: JournalWidth = None,
) -> Response:
    figure = find_figure((await find_results(request.app, asked)).panels, name)
    return await picture_response(figure, file_format, width_mm, stem=asked.file_stem(figure.name))


def _log_look(request: Request, account: Account, asked: ResultsRequest, where: str) -> None:
    if not asked.p_withheld:
        return
    design = asked.scope.design
    detail = (
        f"Saw p-values {where} while recruiting ({design.label}, {design.sessions} sessions begun)."
    )
    with request.app.state.engine.begin() as connection:
        audit(
            connection,
            actor=account.actor,
            action="p_values",
            detail=detail,
            study=asked.study.slug,
        )


def _tag(results: StampedPanels, show_p: bool) -> str:
    return f"{results.stamp}-{show_p}"


def _page_panels(asked: ResultsRequest, results: StampedPanels, show_p: bool) -> Response:
    figures = f"{_API.format(slug=asked.study.slug)}/figures"
    payload = panels_payload(
        results.panels,
        show_p=show_p,
        download_link=lambda name, suffix: f"{figures}/{name}.{suffix}?{asked.query()}",
    )
    return json_response({**payload, "tag": _tag(results, show_p)})


def _as_json(asked: ResultsRequest, results: StampedPanels, show_p: bool) -> Response:
    scope = asked.scope
    summary, *panels = panels_as_data(results.panels, show_p=show_p)
    return json_response(
        {
            "simulated": scope.selection.simulated,
            "exclusions": scope.selection.exclusions,
            "p_withheld": not show_p,
            "test_sessions": scope.tests,
            "design": scope.design.key,
            "designs": {
                design.key: [version.number for version in design.versions]
                for design in scope.designs
            },
            "summary": summary,
            "panels": panels,
        }
    )


async def _report(request: Request, asked: ResultsRequest, show_p: bool) -> Response:
    scope = asked.scope
    notices = asked.report_notices()
    if show_p and asked.p_withheld:
        notices.append("The study was still recruiting: these p-values are an interim look.")
    config = request.app.state.config
    models = await run_in_child_process(finished_panels, config, scope.selection, show_p)
    report = await run_in_child_process(
        stored_report, config, scope.selection, show_p, notices, models
    )
    return attachment(report, name=f"{asked.file_stem('report')}.html", media_type="text/html")
