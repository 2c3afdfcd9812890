"""The way into a study."""

import base64
import hashlib

from fastapi import APIRouter, Request, Response
from sqlalchemy import Connection

from yoked.db.tables.studies import study_versions
from yoked.errors import NotFoundError, YokedError
from yoked.recruitment.links import identify, recruiter_home, way_out_for
from yoked.resources import STATIC_DIR
from yoked.sessions.balance import has_room
from yoked.sessions.enrol import enrol, resume
from yoked.sessions.messages import Arrival, Consent, Entry, SessionState
from yoked.sessions.script import build_script
from yoked.studies.recruiting import Outcome
from yoked.studies.store import Study
from yoked.studies.versions import usable_versions
from yoked.web.access import open_to
from yoked.web.dependencies import Database, StudyInPath
from yoked.web.headers import CONTENT_SECURITY_POLICY
from yoked.web.participant.experiment import framing_headers
from yoked.web.participant.session import describe
from yoked.web.templating import templates

router = APIRouter(tags=["participant"])

# Anyone can read these. The completion code is given out only when every trial is stored.
_EARLY_OUTCOMES: tuple[Outcome, ...] = (
    "no_consent",
    "unsuitable_device",
    "study_full",
    "withdrawn",
)

# Inside the page, so that it cannot be lost on the way as the files that it looks after can.
_BOOT_SCRIPT = (STATIC_DIR / "runner" / "boot.js").read_text(encoding="utf-8")
_BOOT_DIGEST = base64.b64encode(hashlib.sha256(_BOOT_SCRIPT.encode()).digest()).decode()
_POLICY = f"{CONTENT_SECURITY_POLICY}; script-src 'self' 'sha256-{_BOOT_DIGEST}'"


def _policy(connection: Connection, study: Study) -> str:
    """A lab session may be of any version, and sends its markers to that version's port."""
    versions = usable_versions(connection, study_versions.c.study_id == study.id).values()
    ports = {each.spec.lab.marker_port for each in versions if each.spec.lab.markers}
    lines = "".join(f" ws://127.0.0.1:{port}" for port in sorted(ports))
    return f"{_POLICY}; connect-src 'self'{lines}" if ports else _POLICY


@router.api_route("/s/{slug}", methods=["GET", "HEAD"], include_in_schema=False)
@open_to("anyone")
def entry_page(request: Request, study: StudyInPath, connection: Database) -> Response:
    version, recruiter = study.version, study.version.spec.recruiter
    try:
        identity, problem = identify(version, request.query_params), None
    except YokedError as error:
        identity, problem = None, str(error)
    entry = Entry(
        slug=study.slug,
        script=build_script(version),
        status=study.status,
        has_room=has_room(connection, version=version),
        visitor=hashlib.sha256(repr(identity).encode()).hexdigest()[:16] if identity else "",
        link_problem=problem,
        exits={outcome: way_out_for(recruiter, outcome, identity) for outcome in _EARLY_OUTCOMES},
        recruiter_url=recruiter_home(recruiter),
    )
    return templates.TemplateResponse(
        request,
        "participant/entry.html",
        {"entry": entry.model_dump(mode="json"), "boot_script": _BOOT_SCRIPT},
        headers=framing_headers(request, study, _policy(connection, study)),
    )


@router.post("/api/studies/{slug}/sessions")
@open_to("anyone")
def give_consent(study: StudyInPath, consent: Consent, connection: Database) -> SessionState:
    """Start a real session. A repeat with the same token gives the same one."""
    identity = identify(study.version, consent.link)
    return describe(connection, enrol(connection, study=study, consent=consent, identity=identity))


@router.post("/api/studies/{slug}/resume")
@open_to("anyone")
def come_back(study: StudyInPath, arrival: Arrival, connection: Database) -> SessionState:
    """Let a new browser into the session that its recruiter link already has."""
    identity = identify(study.version, arrival.link)
    # Whoever holds a link that can be guessed has to give their own consent.
    unguessable = identity if identity and identity.submission_id else None
    if session := resume(connection, study=study, token=arrival.token, identity=unguessable):
        return describe(connection, session)
    raise NotFoundError("This link has no session yet.")
