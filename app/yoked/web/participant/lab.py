"""What a session that an experimenter started needs beside the usual routes."""

from fastapi import APIRouter, Request, Response

from yoked.sessions.lab import LabConsent, answer_consent
from yoked.sessions.messages import SessionState
from yoked.web.access import open_to, sign_browser_out
from yoked.web.dependencies import Database
from yoked.web.participant.bearer import OwnSession
from yoked.web.participant.session import describe

router = APIRouter(prefix="/api/session", tags=["participant"])


@router.post("/handover")
@open_to("participant")
def hand_over(
    _: OwnSession, request: Request, response: Response, connection: Database
) -> dict[str, bool]:
    """Sign this browser out, or Back would show a participant the dashboard and others' codes."""
    sign_browser_out(request, response, connection)
    return {"signed_out": True}


@router.post("/consent")
@open_to("participant")
def consent_in_lab(session: OwnSession, consent: LabConsent, connection: Database) -> SessionState:
    """A lab session exists before its participant has read the consent page."""
    answer_consent(connection, session=session, consent=consent)
    return describe(connection, session)
