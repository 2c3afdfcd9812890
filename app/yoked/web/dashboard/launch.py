"""The checklist, and a study's status."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from yoked.recruitment.launch import change_status
from yoked.recruitment.links import RECRUITERS, entry_link
from yoked.recruitment.readiness import study_checklist
from yoked.studies.store import StudyStatus
from yoked.web.access import Researcher
from yoked.web.dashboard.pages import redirect, render, study_url
from yoked.web.dependencies import Database, ServerConfig, StudyInPath

router = APIRouter(prefix="/admin/studies/{slug}", include_in_schema=False)

_NOTICES = {
    "open": "The study is open.",
    "paused": "The study is paused. Nobody new can enter, and those inside can finish.",
    "closed": "The study is closed. Those doing the task can still finish.",
}


@router.get("/launch")
def launch_page(
    _: Researcher, request: Request, study: StudyInPath, connection: Database, config: ServerConfig
) -> Response:
    study.version.task.require_playable()
    spec = study.version.spec
    return render(
        request,
        "dashboard/launch.html",
        study=study,
        checks=study_checklist(connection, study, public_url=config.public_url),
        recruiter=RECRUITERS[spec.recruiter.name],
        link=entry_link(config.public_url, study.version),
    )


@router.post("/status")
def set_status_from_form(
    account: Researcher,
    request: Request,
    study: StudyInPath,
    connection: Database,
    config: ServerConfig,
    status: Annotated[StudyStatus, Form()],
) -> Response:
    change_status(
        connection, study=study, status=status, public_url=config.public_url, actor=account.actor
    )
    return redirect(request, study_url(study), notice=_NOTICES.get(status, ""))
