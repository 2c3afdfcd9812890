"""Trying a study out: previews and simulated participants."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from yoked.sessions.clearing import UnrealKind, clear_sessions
from yoked.sessions.preview import start_preview
from yoked.sessions.roster import tally
from yoked.sessions.simulated import MAX_SIMULATED, request_simulation
from yoked.sessions.tokens import session_link
from yoked.tasks.factors import arms_of
from yoked.web.access import Researcher
from yoked.web.dashboard.pages import redirect, render, study_url
from yoked.web.dashboard.parameters import Text, Ticked
from yoked.web.dependencies import Database, StudyInPath

router = APIRouter(prefix="/admin/studies/{slug}", include_in_schema=False)


@router.get("/try")
def try_page(_: Researcher, request: Request, study: StudyInPath, connection: Database) -> Response:
    study.version.task.require_playable()
    tallies = tally(connection, study=study)
    arms = arms_of(study.version.task).values()
    return render(
        request,
        "dashboard/try.html",
        study=study,
        tallies=tallies,
        most=MAX_SIMULATED,
        phases=dict.fromkeys(phase.name for arm in arms for phase in arm.phases()),
        short=max(arm.shortened().phase_ends()[-1] for arm in arms),
        long=max(arm.phase_ends()[-1] for arm in arms),
    )


@router.post("/previews")
def preview(
    _: Researcher,
    request: Request,
    study: StudyInPath,
    connection: Database,
    condition: Text = "",
    phase: Text = "",
    shortened: Ticked = False,
) -> Response:
    token = start_preview(
        connection, study=study, condition=condition, phase=phase or None, shortened=shortened
    )
    # On the host that the researcher is using, since a form may lead to no other.
    return redirect(request, session_link("", slug=study.slug, token=token))


@router.post("/simulations")
def simulate(
    _: Researcher,
    request: Request,
    study: StudyInPath,
    connection: Database,
    participants: Annotated[int, Form()],
    paced: Ticked = False,
) -> Response:
    request_simulation(connection, study=study, participants=participants, paced=paced)
    notice = f"Simulated participants are on their way ({participants:,}). Open one to watch."
    return redirect(request, f"{study_url(study)}?kind=simulated", notice=notice)


@router.post("/clear")
def clear(
    account: Researcher,
    request: Request,
    study: StudyInPath,
    connection: Database,
    kind: Annotated[UnrealKind, Form()],
) -> Response:
    count = clear_sessions(connection, study=study, kind=kind, actor=account.actor)
    return redirect(
        request, f"{study_url(study)}/try", notice=f"Deleted {count:,} {kind} sessions."
    )
