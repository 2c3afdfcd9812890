"""The study's own entry at Prolific: its draft, and its places."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from yoked.recruitment import prolific_study
from yoked.recruitment.asking import PastRequests
from yoked.recruitment.checklist import is_local
from yoked.recruitment.links import entry_link
from yoked.web.access import Researcher
from yoked.web.dashboard.pages import render
from yoked.web.dashboard.parameters import Text, Ticked
from yoked.web.dashboard.recruitment import PREFIX, back_to_recruitment, refusals_on_the_page
from yoked.web.dependencies import DatabaseEngine, DetachedStudy, ServerConfig

router = APIRouter(prefix=PREFIX, include_in_schema=False)


@router.get("/draft")
@refusals_on_the_page
def confirm_draft(
    _: Researcher,
    request: Request,
    study: DetachedStudy,
    config: ServerConfig,
    engine: DatabaseEngine,
) -> Response:
    with engine.connect() as connection:
        draft = prolific_study.propose_draft(connection, study)
        tried_before = PastRequests(connection, study).age("draft") is not None
    return render(
        request,
        "dashboard/prolific_draft.html",
        study=study,
        draft=draft,
        link=entry_link(config.public_url, study.version),
        local=is_local(config.public_url),
        tried_before=tried_before,
    )


@router.post("/draft")
@refusals_on_the_page
def create_draft(
    account: Researcher,
    request: Request,
    study: DetachedStudy,
    config: ServerConfig,
    engine: DatabaseEngine,
    description: Annotated[str, Form(min_length=1, max_length=10_000)],
    minutes: Annotated[int, Form(ge=1, le=1_440)],
    places: Annotated[int, Form(ge=1, le=1_000_000)],
    version: Annotated[int, Form()],
    project: Text = "",
    none_exists: Ticked = False,
) -> Response:
    draft = prolific_study.ProlificDraft(
        description=description,
        minutes=minutes,
        places=places,
        project=project.strip(),
        version=version,
    )
    prolific_study.create_draft(
        config, engine, study=study, draft=draft, none_exists=none_exists, actor=account.actor
    )
    notice = "The draft is on Prolific, unpublished. Open the study here, then publish it there."
    return back_to_recruitment(request, study, notice)


@router.get("/places")
@refusals_on_the_page
def confirm_places(
    _: Researcher,
    request: Request,
    study: DetachedStudy,
    config: ServerConfig,
    engine: DatabaseEngine,
) -> Response:
    offer = prolific_study.offer_places(config, engine, study=study)
    return render(request, "dashboard/prolific_places.html", study=study, offer=offer)


@router.post("/places")
@refusals_on_the_page
def add_places(
    account: Researcher,
    request: Request,
    study: DetachedStudy,
    config: ServerConfig,
    engine: DatabaseEngine,
    digest: Text = "",
) -> Response:
    offer = prolific_study.add_places(
        config, engine, study=study, digest=digest, actor=account.actor
    )
    return back_to_recruitment(request, study, f"Prolific now has {offer.total:,} places in all.")
