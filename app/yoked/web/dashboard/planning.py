"""A study's plan, as a page and through the API. The worker does the simulating."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, Field

from yoked.analysis.sample_sizes import Aim, Need, needs
from yoked.errors import ConflictError
from yoked.planning.panels import assumptions, plan_panels
from yoked.planning.store import Status, cancel_plan, find_plan, read_forecast, request_plan
from yoked.reports.figures import FigureFormat, find_figure
from yoked.reports.markup import panels_payload
from yoked.reports.results import panels_as_data
from yoked.studies.store import get_study
from yoked.tasks.panels import Panel
from yoked.tasks.records import Json
from yoked.web.access import Researcher, Viewer
from yoked.web.dashboard.downloads import PICTURE, picture_response
from yoked.web.dashboard.pages import redirect, render, study_url
from yoked.web.dependencies import Database, DatabaseEngine, StudyInPath

router = APIRouter(tags=["planning"])

_PAGE = "/admin/studies/{slug}/planning"
_API = "/api/studies/{slug}/plan"

AskedAim = Annotated[Aim, Query()]


class PlanState(BaseModel):
    status: Status
    queued: bool = Field(description="Its status is `running`, but no step is done yet.")
    share_done: float
    error: str | None
    tests: list[Need] = Field(
        default=[], description="Empty until it has finished, as are the rest."
    )
    assumptions: dict[str, str] = {}
    panels: list[Json] = []


def _panels(slug: str, aim: AskedAim, engine: DatabaseEngine) -> list[Panel]:
    with engine.connect() as connection:
        study = get_study(connection, slug)
        forecast = read_forecast(connection, study=study)
    if forecast is None:
        raise ConflictError("This design has no finished plan. Ask for one, and wait for it.")
    return plan_panels(forecast, targets=study.version.targets, aim=aim)


PlanPanels = Annotated[list[Panel], Depends(_panels)]


@router.get(_PAGE, include_in_schema=False)
def planning_page(
    _: Viewer, request: Request, aim: AskedAim, study: StudyInPath, connection: Database
) -> Response:
    plan = find_plan(connection, study=study)
    return render(request, "dashboard/planning.html", study=study, plan=plan, aim=aim)


@router.post(_PAGE, include_in_schema=False)
def ask_for_plan(
    _: Researcher, request: Request, study: StudyInPath, connection: Database
) -> Response:
    request_plan(connection, study=study)
    return redirect(request, f"{study_url(study)}/planning")


@router.post(f"{_PAGE}/cancel", include_in_schema=False)
def cancel(_: Researcher, request: Request, study: StudyInPath, connection: Database) -> Response:
    cancel_plan(connection, study=study)
    return redirect(request, f"{study_url(study)}/planning")


@router.get(f"{_PAGE}/panels", include_in_schema=False)
def planning_panels(_: Viewer, request: Request, slug: str, panels: PlanPanels) -> Json:
    figures, query = f"{_API.format(slug=slug)}/figures", request.url.query
    return panels_payload(
        panels, download_link=lambda name, suffix: f"{figures}/{name}.{suffix}?{query}"
    )


@router.get(_API)
def read_plan(_: Viewer, aim: AskedAim, study: StudyInPath, connection: Database) -> PlanState:
    """The plan for the study's present design and targets."""
    state = PlanState(**vars(find_plan(connection, study=study)))
    if state.status == "finished" and (forecast := read_forecast(connection, study=study)):
        targets = study.version.targets
        state.tests = needs(forecast, targets=targets, aim=aim)
        state.assumptions = dict(assumptions(forecast, aim))
        state.panels = panels_as_data(plan_panels(forecast, targets=targets, aim=aim), show_p=True)
    return state


@router.post(_API, status_code=202)
def create_plan(_: Researcher, study: StudyInPath, connection: Database) -> PlanState:
    """Asks the worker for the plan, unless it is made or under way."""
    request_plan(connection, study=study)
    return PlanState(**vars(find_plan(connection, study=study)))


@router.post(f"{_API}/cancel")
def stop_plan(_: Researcher, study: StudyInPath, connection: Database) -> PlanState:
    """A plan that has finished stays."""
    cancel_plan(connection, study=study)
    return PlanState(**vars(find_plan(connection, study=study)))


@router.get(_API + "/figures/{name}.{file_format}", response_class=Response, responses=PICTURE)
async def download_plan_figure(
    _: Viewer, slug: str, panels: PlanPanels, name: str, file_format: FigureFormat
) -> Response:
    figure = find_figure(panels, name)
    return await picture_response(figure, file_format, stem=f"{slug}-plan-{figure.name}")
