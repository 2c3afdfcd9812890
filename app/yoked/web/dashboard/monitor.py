"""Who is where in a study."""

import math
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from yoked.accounts.audit import audit
from yoked.recruitment.checklist import later_study_checks
from yoked.recruitment.expected import most_visits
from yoked.recruitment.links import entry_link
from yoked.recruitment.new_code import adopt_new_code
from yoked.sessions.balance import count_places
from yoked.sessions.demonstration import is_demonstration
from yoked.sessions.messages import Kind
from yoked.sessions.open_ended import count_early_ends, sessions_with_problems
from yoked.sessions.played_blocks import count_blocks
from yoked.sessions.roster import Group, ids_to_invite, roster_page, tally
from yoked.studies.adaptive import changed_code
from yoked.studies.designs import choosing_arms
from yoked.studies.versions import list_versions
from yoked.web.access import Researcher, Viewer
from yoked.web.dashboard.demonstration import tour_of
from yoked.web.dashboard.downloads import attachment
from yoked.web.dashboard.pages import redirect, render, study_url
from yoked.web.dashboard.parameters import WITHOUT_NUL
from yoked.web.dependencies import Database, ServerConfig, StudyInPath

router = APIRouter(include_in_schema=False)

PAGE_SIZE = 50

_GROUP_TITLES: dict[Group, str] = {
    "all": "Everyone",
    "usable": "Usable",
    "running": "Under way",
    "excluded": "Excluded",
    "timed_out": "Timed out",
    "waiting": "Waiting",
    "due": "Due back",
    "lapsed": "Lapsed",
    "started": "In the instructions",
    "screened_out": "Screened out",
    "withdrawn": "Withdrawn",
    "erased": "Erased by a researcher",
    "flagged": "Flagged",
}


class Filters(BaseModel):
    kind: Kind | None = None
    group: Group = "all"
    condition: str = Field(default="", pattern=WITHOUT_NUL)
    search: str = Field(default="", pattern=WITHOUT_NUL)
    page: int = Field(default=1, ge=1, le=1_000_000)

    def link(self, **changes: object) -> str:
        """The query of the first page, with these changes."""
        return "?" + urlencode(self.model_dump(exclude_defaults=True, exclude={"page"}) | changes)


@router.get("/admin/studies/{slug}")
def monitor_page(
    account: Viewer,
    request: Request,
    study: StudyInPath,
    connection: Database,
    config: ServerConfig,
    filters: Annotated[Filters, Query()],
) -> Response:
    tallies = tally(connection, study=study)
    tour = tour_of(connection, study) if is_demonstration(study) else None
    only_simulated = (tour or tallies["simulated"]["all"]) and not tallies["real"]["all"]
    kind = filters.kind or ("simulated" if only_simulated else "real")
    rows, matching = roster_page(
        connection,
        study=study,
        kind=kind,
        group=filters.group,
        condition=filters.condition,
        search=filters.search.strip(),
        by_identifier=account.may("researcher"),
        offset=(filters.page - 1) * PAGE_SIZE,
        limit=PAGE_SIZE,
    )
    versions = {version.id: version for version in list_versions(connection, study_id=study.id)}
    conditions = {name: name for each in versions.values() for name in each.task.conditions()}
    adaptive = bool(choosing_arms(study.version.spec, study.version.task))
    return render(
        request,
        "dashboard/monitor.html",
        study=study,
        tour=tour,
        kind=kind,
        filters=filters,
        tallies=tallies,
        groups=_GROUP_TITLES,
        balance=count_places(connection, version=study.version, kind=kind),
        versions=versions,
        conditions=conditions,
        rows=rows,
        troubled=sessions_with_problems(connection, study=study, kind=kind),
        ended_early=count_early_ends(connection, study=study, kind=kind),
        matching=matching,
        pages=math.ceil(matching / PAGE_SIZE),
        visits=most_visits(study.version.task),
        before_inviting=list(later_study_checks(study.version.spec, study.version.task)),
        link=entry_link(config.public_url, study.version),
        blocks=adaptive and count_blocks(connection, version=study.version, kind=kind),
        changed_code=changed_code(study.version),
    )


@router.post("/admin/studies/{slug}/adopt-code")
def adopt_code(
    account: Researcher, request: Request, study: StudyInPath, connection: Database
) -> Response:
    study = adopt_new_code(connection, study=study, actor=account.actor)
    notice = f"Version {study.version.number} chooses blocks with the code that is installed."
    return redirect(request, study_url(study), notice=notice)


@router.get("/admin/studies/{slug}/invitations")
def invitations(
    account: Researcher,
    study: StudyInPath,
    connection: Database,
    visit: Annotated[int, Query(ge=2, le=100)] = 2,
) -> Response:
    ids = ids_to_invite(connection, study=study, visit=visit)
    detail = f"Listed the recruiter's IDs of the {len(ids):,} to invite to visit {visit}."
    audit(connection, actor=account.actor, action="export", study=study.slug, detail=detail)
    text = "".join(f"{each}\n" for each in ids)
    return attachment(text, name=f"{study.slug}-visit-{visit}.txt", media_type="text/plain")
