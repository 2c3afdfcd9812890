"""A participant's own session, from the checks to the end."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path
from sqlalchemy import Connection

from yoked.accounts.audit import audit
from yoked.recruitment.expected import most_visits
from yoked.recruitment.links import way_after_visit, way_out_for
from yoked.sessions.admission import grade_checks, screen_out
from yoked.sessions.enrol import start_run
from yoked.sessions.erase import withdraw
from yoked.sessions.finish import finish
from yoked.sessions.identities import read_identity
from yoked.sessions.messages import (
    AdaptiveBlock,
    CheckAttempt,
    Exit,
    Questionnaire,
    SessionState,
    TwinCurves,
    Wait,
)
from yoked.sessions.offers import adaptive_block
from yoked.sessions.state import TRYING_OUT, session_state
from yoked.sessions.store import Session, get_session
from yoked.sessions.tokens import get_by_token
from yoked.sessions.visits import begin_next_visit, stage_of_wait
from yoked.twins.read import twin_curves
from yoked.web.access import open_to
from yoked.web.dependencies import Database, ServerConfig
from yoked.web.participant.bearer import OwnSession, session_token

router = APIRouter(prefix="/api/session", tags=["participant"])


def describe(connection: Connection, session: Session) -> SessionState:
    """The session as it stands after this request's changes."""
    session = get_session(connection, session.id)
    return session_state(
        connection,
        session=session,
        exit=_exit(connection, session),
        wait=_wait(connection, session),
    )


def _wait(connection: Connection, session: Session) -> Wait | None:
    if session.status != "waiting" or not (session.opens_at and session.closes_at):
        return None
    way = way_after_visit(session.version.spec.recruiter, session.visit)
    return Wait(
        stage=stage_of_wait(connection, session),
        opens_at=session.opens_at,
        closes_at=session.closes_at,
        minutes=session.visits[session.visit].minutes,
        code=way.code,
        url=None if session.kind in TRYING_OUT else way.url,
    )


def _exit(connection: Connection, session: Session) -> Exit | None:
    if session.outcome is None:
        return None
    # A finisher who withdraws is still owed their pay, and keeps the code that claims it.
    earned = "finished" if session.finished_at else session.outcome
    identity = read_identity(connection, session)
    recruiter = session.version.spec.recruiter
    way = way_out_for(recruiter, earned, identity, session.participant)
    # They withdrew between visits, or their arm ends in one of the recruiter's earlier studies.
    coded = min(most_visits(session.version.task) - 1, len(recruiter.visit_codes))
    if session.opens_at or (earned == "finished" and session.visit <= coded):
        way = way_after_visit(recruiter, session.visit)
    # A preview shows its code, but must not report anything to the recruiter.
    # Once a wait is over they come from the recruiter's next study, for which this code is wrong.
    too_late = session.opens_at and session.erased_at and session.opens_at < session.erased_at
    url = None if session.kind in TRYING_OUT or too_late else way.url
    return Exit(outcome=session.outcome, code=way.code, url=url)


@router.get("")
@open_to("participant")
def read_session(session: OwnSession, connection: Database) -> SessionState:
    return describe(connection, session)


@router.post("/runs")
@open_to("participant")
def begin_run(session: OwnSession, connection: Database) -> SessionState:
    """Once for each page load. Trials carry the run number that this gives."""
    start_run(connection, session=session)
    return describe(connection, session)


@router.post("/checks")
@open_to("participant")
def answer_checks(
    session: OwnSession,
    attempt: CheckAttempt,
    token: Annotated[str, Depends(session_token)],
    connection: Database,
) -> SessionState:
    """Passing brings a condition and a schedule."""
    grade_checks(connection, session=session, attempt=attempt, token=token)
    return describe(connection, session)


@router.get("/blocks/{start}")
@open_to("participant")
def read_block(
    start: Annotated[int, Path(ge=0, le=1_000_000)],
    token: Annotated[str, Depends(session_token)],
    connection: Database,
) -> AdaptiveBlock:
    """The adaptive block that begins at that trial, with the policy's choice once it is made."""
    # Without the lock, which would send the trials that arrive meanwhile the slow way.
    return adaptive_block(connection, get_by_token(connection, token), start)


@router.post("/unsuitable")
@open_to("participant")
def report_unsuitable(session: OwnSession, connection: Database) -> SessionState:
    """The task's own check of the device failed."""
    screen_out(connection, session=session, reason="unsuitable_device")
    return describe(connection, session)


@router.post("/finish")
@open_to("participant")
def finish_session(session: OwnSession, form: Questionnaire, connection: Database) -> SessionState:
    """Ends the visit, and with the last one the session. 409 while any trial is missing."""
    finish(connection, session=session, answers=form.answers, visit=form.visit)
    return describe(connection, session)


@router.post("/visits")
@open_to("participant")
def begin_visit(session: OwnSession, connection: Database) -> SessionState:
    """Begins the next visit, if it is due."""
    begin_next_visit(connection, session=session)
    return describe(connection, session)


@router.post("/withdraw")
@open_to("participant")
def withdraw_session(
    session: OwnSession, config: ServerConfig, connection: Database
) -> SessionState:
    """Erase the session's data, for good."""
    withdraw(connection, session=session, ledger=config.erasure_ledger)
    if session.erased_at is None:
        detail, slug = f"{session.participant} withdrew.", session.version.spec.slug
        audit(connection, actor="participant", action="erasure", study=slug, detail=detail)
    return describe(connection, session)


@router.get("/twin")
@open_to("participant")
def meet_twin(session: OwnSession, connection: Database) -> TwinCurves:
    return twin_curves(connection, session)
