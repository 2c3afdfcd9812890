"""A study's plan, as a page and through the API. The worker does the simulating."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from yoked.analysis.sample_sizes import Aim, Need, needs
from yoked.errors import ConflictError
from yoked.planning.panels import assumptions, plan_panels
from yoked.planning.recommendation import (
    Recommendation,
    Wishes,
    applied_in_words,
    apply_recommendation,
    stored_recommendation,
)
from yoked.planning.store import Status, cancel_plan, find_plan, read_forecast, request_plan
from yoked.reports.figures import FigureFormat, find_figure
from yoked.reports.frozen.stored import list_frozen
from yoked.reports.markup import panels_payload
from yoked.reports.results import panels_as_data
from yoked.sessions.roster import has_real_sessions
from yoked.studies.changes import Change
from yoked.studies.store import Study, get_study
from yoked.sweeps.designs.store import list_design_sweeps
from yoked.tasks.columns import Schema
from yoked.tasks.panels import Panel
from yoked.tasks.records import Json
from yoked.web.access import Researcher, Viewer
from yoked.web.dashboard.downloads import PICTURE, JournalWidth, picture_response
from yoked.web.dashboard.pages import redirect, render, study_url
from yoked.web.dashboard.parameters import Text, Ticked
from yoked.web.dependencies import (
    Database,
    DatabaseEngine,
    DetachedStudy,
    ServerConfig,
    StudyInPath,
)
from yoked.web.offload import run_in_child_process

router = APIRouter(tags=["planning"])

_PAGE = "/admin/studies/{slug}/planning"
_API = "/api/studies/{slug}/plan"

# Up to this size, a recommendation takes less time than starting another process would.
_SMALL_SWEEP_STEPS = 1_000

AskedAim = Annotated[Aim, Query()]
AskedWishes = Annotated[Wishes, Query()]


class RecommendationState(BaseModel):
    summary: str
    reasons: Sequence[str]
    settings: Json
    targets: dict[str, int]
    changes: Sequence[Change] = Field(description="Empty if the study is as recommended.")
    powered: list[str] = Field(description="The main tests that the targets give power to.")
    key: str = Field(description="Send it back to apply this recommendation, and no other.")


class Acceptance(Schema):
    key: str
    despite_participants: bool = Field(
        default=False, description="Needed if the study has real participants."
    )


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


def _largest_sweep(study: DetachedStudy, engine: DatabaseEngine) -> int:
    with engine.connect() as connection:
        return max((each.steps for each in list_design_sweeps(connection, study=study)), default=0)


async def _recommendation(
    slug: str,
    wishes: AskedWishes,
    config: ServerConfig,
    steps: Annotated[int, Depends(_largest_sweep)],
) -> Recommendation | None:
    if steps > _SMALL_SWEEP_STEPS:
        return await run_in_child_process(stored_recommendation, config, slug, wishes)
    return await run_in_threadpool(stored_recommendation, config, slug, wishes)


Recommended = Annotated[Recommendation | None, Depends(_recommendation)]


@router.get(_PAGE, include_in_schema=False)
def planning_page(
    _: Viewer,
    request: Request,
    wishes: AskedWishes,
    recommendation: Recommended,
    study: StudyInPath,
    connection: Database,
) -> Response:
    return render(
        request,
        "dashboard/planning.html",
        study=study,
        plan=find_plan(connection, study=study),
        aim=wishes.aim,
        wishes=wishes,
        query=urlencode(wishes.model_dump(exclude_defaults=True), doseq=True),
        recommendation=recommendation,
        has_data=has_real_sessions(connection, study=study),
        is_frozen=bool(list_frozen(connection, study.id)),
    )


def _apply(
    account: Researcher,
    recommendation: Recommended,
    study: StudyInPath,
    connection: Database,
    config: ServerConfig,
) -> Callable[..., Study]:
    return partial(
        apply_recommendation,
        connection,
        study=study,
        recommendation=recommendation,
        public_url=config.public_url,
        actor=account.actor,
    )


Applying = Annotated[Callable[..., Study], Depends(_apply)]


@router.post(f"{_PAGE}/apply", include_in_schema=False)
def apply_from_form(
    apply: Applying,
    request: Request,
    study: StudyInPath,
    key: Text = "",
    despite_participants: Ticked = False,
) -> Response:
    saved = apply(key=key, despite_participants=despite_participants)
    url = f"{study_url(study)}/planning?{request.url.query}".rstrip("?")
    return redirect(request, url, notice=applied_in_words(study, saved))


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


@router.get(f"{_API}/recommendation")
def read_recommendation(_: Viewer, recommendation: Recommended) -> RecommendationState:
    """409 until the study has a finished plan or sweep of designs."""
    if recommendation is None:
        raise ConflictError("There is nothing to go by. Ask for a plan or a sweep of designs.")
    return RecommendationState(
        **vars(recommendation),
        key=recommendation.key,
        settings=recommendation.spec.settings,
        targets=recommendation.spec.targets,
    )


@router.post(f"{_API}/recommendation")
def accept_recommendation(apply: Applying, accepted: Acceptance) -> dict[str, int]:
    """Saves it as a new `version`. Give the query that it was read with."""
    return {"version": apply(**vars(accepted)).version.number}


@router.get(_API + "/figures/{name}.{file_format}", response_class=Response, responses=PICTURE)
async def download_plan_figure(
    _: Viewer,
    slug: str,
    panels: PlanPanels,
    name: str,
    file_format: FigureFormat,
    width_mm: JournalWidth = None,
) -> Response:
    figure = find_figure(panels, name)
    return await picture_response(figure, file_format, width_mm, stem=f"{slug}-plan-{figure.name}")
