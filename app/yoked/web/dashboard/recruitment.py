"""The Recruitment page: the link, the places still needed, what was paid by hand, identifiers."""

from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, ParamSpec, get_args

from fastapi import APIRouter, Form, Request, Response

from yoked.errors import ConflictError
from yoked.recruitment import batches, quotes, reconcile, sona, time_pay
from yoked.recruitment.asking import PastRequests
from yoked.recruitment.budget import read_budget
from yoked.recruitment.identifiers import count_identifiers, loose_ends, remove_identifiers
from yoked.recruitment.ledger import NOTHING, read_ledger
from yoked.recruitment.links import RECRUITERS, entry_link, way_out
from yoked.recruitment.prolific_reviews import waiting_to_return
from yoked.studies.recruiting import Money, Outcome
from yoked.studies.store import Study
from yoked.web.access import Researcher
from yoked.web.dashboard.pages import redirect, render, study_url
from yoked.web.dashboard.parameters import Id, Ticked
from yoked.web.dependencies import (
    Database,
    DatabaseEngine,
    DetachedStudy,
    ServerConfig,
    StudyInPath,
)

ParametersT = ParamSpec("ParametersT")

PREFIX = "/admin/studies/{slug}/recruitment"
router = APIRouter(prefix=PREFIX, include_in_schema=False)


def back_to_recruitment(request: Request, study: Study, notice: str) -> Response:
    return redirect(request, f"{study_url(study)}/recruitment", notice=notice)


def refusals_on_the_page(route: Callable[ParametersT, Response]) -> Callable[ParametersT, Response]:
    """Shows a refusal within the study's pages. The route must own its transactions.

    The page has no figures, since a reload gives the same response however much has changed.
    """

    @wraps(route)
    def showing(*arguments: ParametersT.args, **named: ParametersT.kwargs) -> Response:
        try:
            return route(*arguments, **named)
        except ConflictError as refusal:
            given: dict[str, Any] = dict(named)
            page = {"study": given["study"], "refusal": str(refusal)}
            return render(
                given["request"], "dashboard/recruitment_refusal.html", status=409, **page
            )

    return showing


@router.get("")
def recruitment_page(
    _: Researcher, request: Request, study: StudyInPath, connection: Database, config: ServerConfig
) -> Response:
    spec = study.version.spec
    lines = read_ledger(connection, study)
    on_prolific = spec.recruiter.name == "prolific"
    reconciled = reconcile.last_reconciliation(connection, study) if on_prolific else None
    all_batches = batches.list_batches(connection, study)
    past = PastRequests(connection, study)
    unpaid_time = time_pay.to_pay_for_time(lines, past)
    return render(
        request,
        "dashboard/recruitment.html",
        study=study,
        spec=spec,
        recruiter=RECRUITERS[spec.recruiter.name],
        link=entry_link(config.public_url, study.version),
        exits=[way_out(spec.recruiter, outcome) for outcome in get_args(Outcome)],
        budget=read_budget(connection, study, lines),
        can_ask_prolific=on_prolific and config.prolific_token is not None,
        prolific_study_id=on_prolific and reconcile.prolific_study_id(connection, study),
        reconciled=reconciled,
        mismatches=list(reconcile.mismatches(lines, as_of=reconciled.reconciled_at))
        if reconciled
        else [],
        waiting=waiting_to_return(lines, reconciled) if on_prolific else None,
        locked=batches.is_locked_by_restore(connection, study),
        rates=list(dict.fromkeys((ln.pay.bonus_per_point, ln.pay.bonus_cap) for ln in lines)),
        owed=quotes.bonuses_owed(lines),
        unpaid_time=unpaid_time,
        as_seen=time_pay.as_seen,
        settled_time=[line for line in lines if line.ever_crashed and line not in unpaid_time],
        to_list=quotes.bonuses_to_list(lines),
        to_send=quotes.bonuses_to_send(lines),
        to_approve=quotes.submissions_to_approve(lines, past),
        batches=all_batches,
        in_doubt={batch.id for batch in all_batches if batches.is_in_doubt(batch, lines)},
        without_credit=sona.without_credit(connection, study),
        identified=count_identifiers(connection, study),
        loose_ends=loose_ends(connection, study, lines),
    )


@router.post("/credits")
def retry_credits(
    _: Researcher, request: Request, study: StudyInPath, connection: Database
) -> Response:
    sona.try_credits_again(connection, study)
    return back_to_recruitment(request, study, "SONA will be asked again in a moment.")


@router.post("/credits/{session_id}")
def mark_credit(
    account: Researcher, request: Request, study: StudyInPath, session_id: Id, connection: Database
) -> Response:
    notice = sona.mark_granted(connection, study=study, session_id=session_id, actor=account.actor)
    return back_to_recruitment(request, study, notice)


@router.post("/time/{session_id}")
def mark_time(
    account: Researcher,
    request: Request,
    study: StudyInPath,
    session_id: Id,
    connection: Database,
    seen: Annotated[str, Form()],
    paid: Annotated[bool, Form()],
    as_bonus: Annotated[Money, Form()] = NOTHING,
) -> Response:
    notice = time_pay.mark_time(
        connection,
        study=study,
        session_id=session_id,
        paid=paid,
        as_bonus=as_bonus,
        seen=seen,
        actor=account.actor,
    )
    return back_to_recruitment(request, study, notice)


@router.post("/time/{session_id}/undo")
def unmark_time(
    account: Researcher, request: Request, study: StudyInPath, session_id: Id, connection: Database
) -> Response:
    notice = time_pay.unmark_time(
        connection, study=study, session_id=session_id, actor=account.actor
    )
    return back_to_recruitment(request, study, notice)


@router.post("/remove-identifiers")
@refusals_on_the_page
def remove_study_identifiers(
    account: Researcher,
    request: Request,
    study: DetachedStudy,
    engine: DatabaseEngine,
    config: ServerConfig,
    anyway: Ticked = False,
) -> Response:
    with engine.begin() as connection:
        removed = remove_identifiers(
            connection,
            study=study,
            anyway=anyway,
            ledger=config.erasure_ledger,
            actor=account.actor,
        )
    return back_to_recruitment(request, study, f"Removed the identifiers of {removed:,} people.")
