"""One person beside their twins, and what a researcher can do about their session."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Request, Response, UploadFile
from sqlalchemy import Connection

from yoked.accounts.audit import Action, audit
from yoked.accounts.roles import Account
from yoked.errors import ConflictError, FieldError
from yoked.recruitment.vetting import refuse_if_known_as_real, refuse_if_listed_now
from yoked.sessions.erase import withdraw
from yoked.sessions.marking import mark_session
from yoked.sessions.overrides import override_inclusion
from yoked.sessions.rescue import take_in_rescue
from yoked.sessions.store import Session, get_study_session
from yoked.sessions.tokens import issue_token, session_link
from yoked.studies.store import Study
from yoked.web.access import Researcher, Viewer
from yoked.web.dashboard.pages import redirect, render, study_url
from yoked.web.dashboard.parameters import Id, LockedSession, SessionInPath, Text
from yoked.web.dashboard.session_view import session_context
from yoked.web.dependencies import (
    Database,
    DatabaseEngine,
    DetachedStudy,
    ServerConfig,
    StudyInPath,
)

router = APIRouter(prefix="/admin/studies/{slug}", include_in_schema=False)

_DECISIONS = {
    "include": (True, "Included {}"),
    "exclude": (False, "Excluded {}"),
    "rule": (None, "Left {} to the design's rule"),
}


@router.get("/sessions/{session_id}")
def session_page(
    _: Viewer, request: Request, study: StudyInPath, session: SessionInPath, connection: Database
) -> Response:
    return _page(request, connection, study, session)


@router.post("/sessions/{session_id}/override")
def override(
    account: Researcher,
    request: Request,
    study: StudyInPath,
    session: LockedSession,
    connection: Database,
    decision: Annotated[Literal["include", "exclude", "rule"], Form()],
    reason: Text = "",
) -> Response:
    included, deed = _DECISIONS[decision]
    try:
        override_inclusion(connection, session=session, included=included, reason=reason)
    except (FieldError, ConflictError) as error:
        problems = getattr(error, "problems", {"reason": str(error)})
        return _page(
            request, connection, study, session, status=422, problems=problems, reason=reason
        )
    # The reason is free text, so it is kept only with the session, where erasure reaches it.
    detail = f"{deed.format(session.participant)}."
    return _done(request, connection, account, study, session, action="override", detail=detail)


@router.post("/sessions/{session_id}/erase")
def erase(
    account: Researcher,
    request: Request,
    study: StudyInPath,
    session: LockedSession,
    connection: Database,
    config: ServerConfig,
    confirmation: Text = "",
) -> Response:
    if confirmation.strip() != session.participant.strip():
        problems = {"confirmation": f"Nothing was erased. Type {session.participant} to confirm."}
        return _page(request, connection, study, session, status=422, problems=problems)
    if session.erased_at:
        return _back(request, study, session, notice="This person's data were already erased.")
    withdraw(connection, session=session, ledger=config.erasure_ledger, by_researcher=True)
    detail = f"Erased the data of {session.participant}."
    return _done(request, connection, account, study, session, action="erasure", detail=detail)


@router.post("/sessions/{session_id}/mark")
def mark(
    account: Researcher,
    request: Request,
    study: DetachedStudy,
    session_id: Id,
    config: ServerConfig,
    engine: DatabaseEngine,
    kind: Annotated[Literal["real", "test"], Form()],
) -> Response:
    as_test = kind == "test"
    with engine.connect() as connection:
        session = get_study_session(connection, study, session_id)
    try:
        if as_test:
            refuse_if_listed_now(config, engine, study=study, session_id=session_id)
        with engine.begin() as connection:
            session = get_study_session(connection, study, session_id, lock=True)
            if as_test:
                refuse_if_known_as_real(connection, session_id=session_id)
            notice = mark_session(connection, session=session, as_test=as_test, actor=account.actor)
    except ConflictError as error:
        with engine.connect() as connection:
            problems = {"kind": f"Nothing was changed. {error}"}
            return _page(request, connection, study, session, status=409, problems=problems)
    return _back(request, study, session, notice=notice)


@router.post("/sessions/{session_id}/resume-link")
def issue_resume_link(
    account: Researcher,
    request: Request,
    study: StudyInPath,
    session: LockedSession,
    connection: Database,
    config: ServerConfig,
) -> Response:
    if session.imported or session.erased_at:
        raise ConflictError("An imported or erased session cannot be resumed.")
    token = issue_token(connection, session_id=session.id)
    detail = f"Issued a resume link for {session.participant}."
    audit(connection, actor=account.actor, action="session", study=study.slug, detail=detail)
    link = session_link(config.public_url, slug=study.slug, token=token)
    return _page(request, connection, study, session, resume_link=link)


@router.post("/rescue")
def take_in_file(
    account: Researcher,
    request: Request,
    study: StudyInPath,
    connection: Database,
    file: UploadFile,
) -> Response:
    session, detail = take_in_rescue(connection, study=study, content=file.file.read())
    return _done(request, connection, account, study, session, action="session", detail=detail)


def _page(
    request: Request, connection: Connection, study: Study, session: Session, **extra: Any
) -> Response:
    context = session_context(connection, session)
    return render(request, "dashboard/session.html", study=study, **context, **extra)


def _done(
    request: Request,
    connection: Connection,
    account: Account,
    study: Study,
    session: Session,
    *,
    action: Action,
    detail: str,
) -> Response:
    audit(connection, actor=account.actor, action=action, study=study.slug, detail=detail)
    return _back(request, study, session, notice=detail)


def _back(request: Request, study: Study, session: Session, *, notice: str) -> Response:
    return redirect(request, f"{study_url(study)}/sessions/{session.id}", notice=notice)
