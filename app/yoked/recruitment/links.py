"""How each recruiter sends people in and takes them back."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlencode

from yoked.errors import YokedError
from yoked.sessions.identities import Identity
from yoked.sessions.messages import Exit
from yoked.studies.recruiting import Outcome, RecruiterName, RecruiterSettings
from yoked.studies.versions import Version

# Not only hex digits: Prolific's previews send other IDs.
_IDENTIFIER = re.compile(r"[A-Za-z0-9_.-]{1,128}")
_UNREPLACED = re.compile(r"[%{}]")


@dataclass(frozen=True)
class Parameter:
    name: str
    placeholder: str = ""
    """What the researcher's link holds; empty where the recruiter adds the parameter itself."""


@dataclass(frozen=True, kw_only=True)
class Recruiter:
    title: str
    person: Parameter | None = None
    submission: Parameter | None = None
    project: Parameter | None = None
    completion_url: str | None = None
    """Where a code leads, if the recruiter has one address for all studies."""


RECRUITERS: dict[RecruiterName, Recruiter] = {
    "open": Recruiter(title="Open link"),
    "prolific": Recruiter(
        title="Prolific",
        person=Parameter("PROLIFIC_PID", "{{%PROLIFIC_PID%}}"),
        submission=Parameter("SESSION_ID", "{{%SESSION_ID%}}"),
        project=Parameter("STUDY_ID", "{{%STUDY_ID%}}"),
        completion_url="https://app.prolific.com/submissions/complete?cc={code}",
    ),
    # A survey code can be guessed, so it is no submission ID and resumes nothing.
    "sona": Recruiter(title="SONA", person=Parameter("survey_code", "%SURVEY_CODE%")),
    "connect": Recruiter(
        title="CloudResearch Connect",
        person=Parameter("participantId"),
        submission=Parameter("assignmentId"),
        project=Parameter("projectId"),
    ),
}


def _parameters(settings: RecruiterSettings) -> dict[str, Parameter]:
    """By the field of `Identity` that each one fills."""
    recruiter = RECRUITERS[settings.name]
    roles = {
        "person_id": (recruiter.person, settings.person_parameter),
        "submission_id": (recruiter.submission, settings.submission_parameter),
        "project_id": (recruiter.project, settings.project_parameter),
    }
    return {
        field: Parameter(renamed or usual.name, usual.placeholder)
        for field, (usual, renamed) in roles.items()
        if usual
    }


def entry_link(public_url: str, version: Version) -> str:
    """Exactly what the researcher pastes into the recruiter's form."""
    parameters = _parameters(version.spec.recruiter).values()
    query = urlencode({p.name: p.placeholder for p in parameters if p.placeholder}, safe="{}%")
    return f"{public_url}/s/{version.spec.slug}" + (f"?{query}" if query else "")


def identify(version: Version, link: Mapping[str, str]) -> Identity | None:
    """Who an entry link's parameters say is visiting; None on an open link."""
    settings = version.spec.recruiter
    values = {}
    for field, parameter in _parameters(settings).items():
        value = link.get(parameter.name, "").strip()
        if _IDENTIFIER.fullmatch(value):
            values[field] = value
        elif value or field != "project_id":
            text = (
                "error_link_placeholder" if _UNREPLACED.search(value) else "error_link_incomplete"
            )
            raise YokedError(version.texts[text].replace("{parameter}", parameter.name))
    return Identity(recruiter=settings.name, **values) if values else None


def way_out(settings: RecruiterSettings, outcome: Outcome) -> Exit:
    code = settings.codes.get(outcome)
    template = RECRUITERS[settings.name].completion_url
    usual = template.format(code=code) if template and code else None
    return Exit(outcome=outcome, code=code, url=settings.redirects.get(outcome, usual))
