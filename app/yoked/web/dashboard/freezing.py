"""Frozen predictions, as a page and through the API."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import BaseModel, Field, ValidationError
from sqlalchemy import Connection

from yoked.errors import ConflictError, FieldError, NotFoundError
from yoked.planning.freezing import (
    PEOPLE_FOR_PREDICTIONS,
    TOO_LATE,
    Promises,
    freeze,
    plannable_tests,
    preview_panel,
    refuse_if_too_late,
)
from yoked.reports.frozen.record import Record
from yoked.reports.frozen.stored import Frozen, changes_since, list_frozen, read_file
from yoked.reports.markup import panels_payload
from yoked.sessions.roster import has_real_sessions
from yoked.studies.advice import in_plain_words
from yoked.studies.store import Study
from yoked.sweeps.designs.store import current_sweep
from yoked.tasks.records import Json
from yoked.web.access import Researcher, Viewer
from yoked.web.dashboard.design_sweeps import people_form, start_from_form
from yoked.web.dashboard.downloads import HTML, attachment
from yoked.web.dashboard.pages import redirect, render, study_url
from yoked.web.dashboard.parameters import LARGEST_ID, WholeForm
from yoked.web.dependencies import Database, ServerConfig, StudyInPath
from yoked.web.offload import run_in_child_process

router = APIRouter(tags=["planning"])

_PAGE = "/admin/studies/{slug}/predictions"
_API = "/api/studies/{slug}/predictions"


class FrozenState(BaseModel):
    number: int
    name: str = Field(description="Of its file.")
    digest: str = Field(description="The SHA-256 of all but the file's last line.")
    record: Record
    changes: list[tuple[str, str]] = Field(description="What has changed since, and how.")

    @classmethod
    def of(cls, connection: Connection, study: Study, frozen: Frozen) -> Self:
        return cls(**vars(frozen), changes=changes_since(connection, study, frozen.record))


def _page(
    request: Request,
    connection: Connection,
    study: Study,
    *,
    refused_sweep: Mapping[str, str] | None = None,
    **context: Any,
) -> Response:
    frozen, scheduled = list_frozen(connection, study.id), study.version.task.scheduled
    context.setdefault("promised", None)
    return render(
        request,
        "dashboard/predictions.html",
        study=study,
        frozen=frozen,
        changes=changes_since(connection, study, frozen[0].record) if frozen else [],
        too_late=TOO_LATE if has_real_sessions(connection, study=study) else "",
        finished=current_sweep(connection, study=study),
        running=current_sweep(connection, study=study, status="running"),
        failed=current_sweep(connection, study=study, status="failed"),
        tests=plannable_tests(study.version) if scheduled else [],
        usual_people=PEOPLE_FOR_PREDICTIONS,
        **people_form(connection, study, refused_sweep),
        **context,
    )


@router.get(_PAGE, include_in_schema=False)
def predictions_page(
    _: Viewer, request: Request, study: StudyInPath, connection: Database
) -> Response:
    return _page(request, connection, study)


@router.get(f"{_PAGE}/panels", include_in_schema=False)
async def preview(
    _: Viewer, slug: str, sweep: Annotated[int, Query(ge=1, le=LARGEST_ID)], config: ServerConfig
) -> Json:
    return panels_payload([await run_in_child_process(preview_panel, config, slug, sweep)])


@router.post(f"{_PAGE}/simulate", include_in_schema=False)
def work_out(
    account: Researcher,
    request: Request,
    typed: WholeForm,
    study: StudyInPath,
    connection: Database,
) -> Response:
    refuse_if_too_late(connection, study)
    try:
        start_from_form(connection, study, typed, account.actor)
    except FieldError as error:
        return _page(
            request, connection, study, refused_sweep=typed, problems=error.problems, status=422
        )
    return redirect(request, f"{study_url(study)}/predictions")


@router.post(_PAGE, include_in_schema=False)
def freeze_from_form(
    account: Researcher,
    request: Request,
    typed: WholeForm,
    study: StudyInPath,
    connection: Database,
) -> Response:
    given = {name: typed.get(name, "") for name in ("sweep", "version", "alpha", "hypotheses")}
    try:
        promises = Promises.model_validate(given | {"tests": typed.get("tests", "").splitlines()})
        freeze(connection, study=study, promises=promises, actor=account.actor)
    except ValidationError as error:
        problems = in_plain_words(error).problems
        return _page(request, connection, study, promised=typed, problems=problems, status=422)
    except (ConflictError, FieldError, NotFoundError) as error:
        return _page(request, connection, study, promised=typed, refusal=str(error), status=409)
    notice = "The predictions are frozen. Attach the file to your preregistration."
    return redirect(request, f"{study_url(study)}/predictions", notice=notice)


@router.get(_API)
def read_frozen(_: Viewer, study: StudyInPath, connection: Database) -> list[FrozenState]:
    """Newest first. The study's results score the first of these."""
    return [FrozenState.of(connection, study, each) for each in list_frozen(connection, study.id)]


@router.post(_API, status_code=201)
def create_frozen(
    account: Researcher, promises: Promises, study: StudyInPath, connection: Database
) -> FrozenState:
    """It needs a finished sweep of this design. 409 once the study has a real participant."""
    frozen = freeze(connection, study=study, promises=promises, actor=account.actor)
    return FrozenState.of(connection, study, frozen)


@router.get(_API + "/{number}/file", response_class=Response, responses=HTML)
def download_frozen(
    _: Viewer,
    number: Annotated[int, Path(ge=1, le=2**31 - 1)],
    study: StudyInPath,
    connection: Database,
) -> Response:
    """Exactly as it was frozen."""
    file = read_file(connection, study.id, number)
    return attachment(file.content, name=file.name, media_type="text/html")
