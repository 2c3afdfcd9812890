"""How each recruiter sends people in and takes them back."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import quote, urlencode, urlsplit

from yoked.errors import YokedError
from yoked.sessions.identities import Identity
from yoked.sessions.messages import Exit
from yoked.studies.recruiting import Outcome, RecruiterName, RecruiterSettings
from yoked.studies.versions import Version

# Not only hex digits: Prolific's previews send other IDs.
_IDENTIFIER = re.compile(r"[A-Za-z0-9_.-]{1,128}")
_UNREPLACED = re.compile(r"[%{}]")
# Mail programs write `&` as `&amp;`, and add their own parameters after a second `?`.
_SEPARATOR = re.compile(r"[?&;]")
_SENTENCE_END = ".,!)]>/\"' \t\r\n"
# As recruiters and survey tools write them, also where copying has encoded the brackets.
_PLACEHOLDER = re.compile(
    r"""\$?(?:\{|%7B)+ (?:%25|%)? (?P<braced>[\w:/.-]+) (?:%25|%)? (?:\}|%7D)+
    | (?<==) (?:%25|%|\[) (?P<marked>[a-z][a-z_]{3,}) (?:%25|%|\]) (?=&|\#|$)
    | (?P<assigned>\w+)=X{3,} (?=&|\#|$)""",
    re.VERBOSE | re.IGNORECASE,
)


@dataclass(frozen=True)
class LinkParameter:
    name: str
    placeholder: str = ""
    """What the researcher's link holds; empty where the recruiter adds the parameter itself."""


@dataclass(frozen=True, kw_only=True)
class Recruiter:
    title: str
    person: LinkParameter | None = None
    submission: LinkParameter | None = None
    project: LinkParameter | None = None
    completion_url: str | None = None
    """Where a code leads, if the recruiter has one address for all studies."""
    home_url: str | None = None


RECRUITERS: dict[RecruiterName, Recruiter] = {
    "open": Recruiter(title="Open link"),
    "prolific": Recruiter(
        title="Prolific",
        person=LinkParameter("PROLIFIC_PID", "{{%PROLIFIC_PID%}}"),
        submission=LinkParameter("SESSION_ID", "{{%SESSION_ID%}}"),
        project=LinkParameter("STUDY_ID", "{{%STUDY_ID%}}"),
        completion_url="https://app.prolific.com/submissions/complete?cc={code}",
        home_url="https://app.prolific.com/",
    ),
    # A survey code can be guessed, so it is no submission ID.
    "sona": Recruiter(title="SONA", person=LinkParameter("survey_code", "%SURVEY_CODE%")),
    "connect": Recruiter(
        title="CloudResearch Connect",
        person=LinkParameter("participantId"),
        submission=LinkParameter("assignmentId"),
        project=LinkParameter("projectId"),
        home_url="https://connect.cloudresearch.com/",
    ),
}


def _parameters(settings: RecruiterSettings) -> dict[str, LinkParameter]:
    """By the field of `Identity` that each one fills."""
    recruiter = RECRUITERS[settings.name]
    roles = {
        "person_id": (recruiter.person, settings.person_parameter),
        "submission_id": (recruiter.submission, settings.submission_parameter),
        "project_id": (recruiter.project, settings.project_parameter),
    }
    return {
        field: LinkParameter(renamed or usual.name, usual.placeholder)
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
    if version.spec.lab.only:
        raise YokedError(version.texts["error_lab_only"])
    settings = version.spec.recruiter
    given, values = _untangled(link), {}
    for field, parameter in _parameters(settings).items():
        value = given.get(parameter.name.lower(), "")
        if _IDENTIFIER.fullmatch(value):
            values[field] = value
        elif value or field != "project_id":
            text = (
                "error_link_placeholder" if _UNREPLACED.search(value) else "error_link_incomplete"
            )
            raise YokedError(version.texts[text].replace("{parameter}", parameter.name))
    return Identity(recruiter=settings.name, **values) if values else None


def _untangled(link: Mapping[str, str]) -> dict[str, str]:
    """The parameters by their names in small letters, whatever befell the link on its way."""
    parts = _SEPARATOR.split("&".join(f"{name}={value}" for name, value in link.items()))
    pairs = [part.partition("=")[::2] for part in parts]
    found = [(name.strip().lower(), value.strip().rstrip(_SENTENCE_END)) for name, value in pairs]
    # Of two with one name, a usable one wins.
    return dict(sorted(found, key=lambda pair: bool(_IDENTIFIER.fullmatch(pair[1]))))


def recruiter_home(settings: RecruiterSettings) -> str | None:
    if settings.name == "sona" and settings.sona_credit_url:
        return f"https://{urlsplit(settings.sona_credit_url).hostname}/"
    return RECRUITERS[settings.name].home_url


def way_out(settings: RecruiterSettings, outcome: Outcome) -> Exit:
    """As the researcher set it up, with any placeholders."""
    code = settings.codes.get(outcome)
    template = RECRUITERS[settings.name].completion_url
    usual = template.format(code=code) if template and code else None
    return Exit(outcome=outcome, code=code, url=settings.redirects.get(outcome, usual))


def way_after_visit(settings: RecruiterSettings, visit: int) -> Exit:
    """For the end of a visit that is not the last. The recruiter takes it as a finished study."""
    own = settings.visit_codes[visit - 1 : visit]
    codes = {"finished": own[0]} if own else {}
    return way_out(settings.model_copy(update={"codes": codes, "redirects": {}}), "finished")


def way_out_for(
    settings: RecruiterSettings, outcome: Outcome, identity: Identity | None, participant: str = ""
) -> Exit:
    """With this person's IDs in its address. One that they lack is left empty."""
    values = _placeholder_values(settings, identity, participant)

    def filled(found: re.Match[str]) -> str:
        value = quote(values.get(_placeholder_name(found), ""))
        return f"{found['assigned']}={value}" if found["assigned"] else value

    way = way_out(settings, outcome)
    way.url = way.url and _PLACEHOLDER.sub(filled, way.url)
    return way


def fillable_placeholders(settings: RecruiterSettings) -> list[str]:
    names = [parameter.name for parameter in _parameters(settings).values()]
    return [f"{{{{%{name}%}}}}" for name in [*names, "participant"]]


def unfillable_placeholders(settings: RecruiterSettings, url: str) -> list[str]:
    known = _placeholder_values(settings, None, "")
    return [
        found[0] for found in _PLACEHOLDER.finditer(url) if _placeholder_name(found) not in known
    ]


def _placeholder_name(found: re.Match[str]) -> str:
    return (found["braced"] or found["marked"] or found["assigned"]).lower()


def _placeholder_values(
    settings: RecruiterSettings, identity: Identity | None, participant: str
) -> dict[str, str]:
    """An ID goes by the recruiter's usual name for it, and by the study's own."""
    usual = _parameters(RecruiterSettings(name=settings.name))
    return {"participant": participant} | {
        parameter.name.lower(): getattr(identity, field, None) or ""
        for field, parameter in [*usual.items(), *_parameters(settings).items()]
    }
