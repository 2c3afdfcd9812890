"""Where an experimenter starts, continues and rehearses sessions."""

from typing import Any

from fastapi import APIRouter, Request, Response
from sqlalchemy import Connection

from yoked.accounts.audit import audit
from yoked.errors import ConflictError, FieldError
from yoked.sessions.lab import list_lab_sessions, start_lab_session, why_none_can_start
from yoked.sessions.preview import start_preview
from yoked.sessions.store import Session
from yoked.sessions.tokens import issue_token, session_link
from yoked.studies.store import Study
from yoked.web.access import Researcher
from yoked.web.dashboard.pages import redirect, render
from yoked.web.dashboard.parameters import LockedSession, Text
from yoked.web.dependencies import Database, StudyInPath

router = APIRouter(prefix="/admin/studies/{slug}/lab", include_in_schema=False)


@router.get("")
def lab_page(_: Researcher, request: Request, study: StudyInPath, connection: Database) -> Response:
    return _page(request, connection, study)


@router.post("")
def start(
    account: Researcher,
    request: Request,
    study: StudyInPath,
    connection: Database,
    subject_code: Text = "",
    condition: Text = "",
) -> Response:
    try:
        session = start_lab_session(
            connection, study=study, subject_code=subject_code, condition=condition
        )
    except FieldError as error:
        typed = {"subject_code": subject_code, "condition": condition}
        return _page(request, connection, study, status=422, problems=error.problems, **typed)
    # The log outlasts the removal of identifiers, so it never holds a subject code.
    how = " in a condition that they chose" if condition else ""
    detail = f"Started the lab session {session.participant}{how}."
    audit(connection, actor=account.actor, action="session", study=study.slug, detail=detail)
    return _enter(request, connection, study, session)


@router.post("/{session_id}/continue")
def carry_on(
    account: Researcher,
    request: Request,
    study: StudyInPath,
    session: LockedSession,
    connection: Database,
) -> Response:
    if not session.in_lab or session.imported or session.erased_at:
        raise ConflictError("Only a session that began in the lab, and is not erased, can go on.")
    detail = f"Continued the lab session {session.participant}."
    audit(connection, actor=account.actor, action="session", study=study.slug, detail=detail)
    return _enter(request, connection, study, session)


@router.post("/rehearsals")
def rehearse(_: Researcher, request: Request, study: StudyInPath, connection: Database) -> Response:
    task = study.version.task
    token = start_preview(
        connection,
        study=study,
        condition=task.conditions()[0],
        phase=None,
        shortened=True,
        in_lab=True,
    )
    return redirect(request, session_link("", slug=study.slug, token=token))


def _enter(request: Request, connection: Connection, study: Study, session: Session) -> Response:
    token = issue_token(connection, session_id=session.id)
    return redirect(request, session_link("", slug=study.slug, token=token))


def _page(request: Request, connection: Connection, study: Study, **extra: Any) -> Response:
    study.version.task.require_playable()
    context: dict[str, Any] = {"subject_code": "", "condition": ""} | extra
    return render(
        request,
        "dashboard/lab.html",
        study=study,
        obstacle=why_none_can_start(connection, study),
        sessions=list_lab_sessions(connection, study),
        **context,
    )
