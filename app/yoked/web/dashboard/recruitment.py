"""The Recruitment page: the link, the places still needed, credit and identifiers."""

from typing import get_args

from fastapi import APIRouter, Request, Response

from yoked.recruitment import batches, ledger, reconcile, sona
from yoked.recruitment.budget import plan_places
from yoked.recruitment.identifiers import loose_ends, remove_identifiers
from yoked.recruitment.links import RECRUITERS, entry_link, way_out
from yoked.sessions.balance import count_places
from yoked.studies.recruiting import Outcome
from yoked.studies.store import Study
from yoked.web.access import Researcher
from yoked.web.dashboard.pages import redirect, render, study_url
from yoked.web.dashboard.parameters import Ticked
from yoked.web.dependencies import Database, ServerConfig, StudyInPath

router = APIRouter(prefix="/admin/studies/{slug}/recruitment", include_in_schema=False)


def back_to_recruitment(request: Request, study: Study, notice: str) -> Response:
    return redirect(request, f"{study_url(study)}/recruitment", notice=notice)


@router.get("")
def recruitment_page(
    _: Researcher, request: Request, study: StudyInPath, connection: Database, config: ServerConfig
) -> Response:
    spec = study.version.spec
    lines = ledger.read_ledger(connection, study)
    balance = count_places(connection, version=study.version)
    reconciled = reconcile.last_reconciliation(connection, study)
    return render(
        request,
        "dashboard/recruitment.html",
        study=study,
        spec=spec,
        recruiter=RECRUITERS[spec.recruiter.name],
        link=entry_link(config.public_url, study.version),
        exits=[way_out(spec.recruiter, outcome) for outcome in get_args(Outcome)],
        balance=balance,
        budget=plan_places(balance, lines, spec.pay),
        has_token=config.prolific_token is not None,
        reconciled=reconciled,
        mismatches=list(reconcile.mismatches(lines, as_of=reconciled.reconciled_at))
        if reconciled
        else [],
        locked=batches.is_locked_by_restore(connection, study),
        to_list=ledger.bonuses_to_list(lines),
        to_send=ledger.bonuses_to_send(lines),
        to_approve=ledger.submissions_to_approve(lines),
        batches=batches.list_batches(connection, study),
        without_credit=sona.without_credit(connection, study),
        identified=sum(line.payee not in (None, line.participant) for line in lines),
        loose_ends=loose_ends(connection, study, lines),
    )


@router.post("/credits")
def retry_credits(
    _: Researcher, request: Request, study: StudyInPath, connection: Database
) -> Response:
    sona.try_credits_again(connection, study)
    return back_to_recruitment(request, study, "SONA will be asked again in a moment.")


@router.post("/remove-identifiers")
def remove_study_identifiers(
    account: Researcher,
    request: Request,
    study: StudyInPath,
    connection: Database,
    config: ServerConfig,
    anyway: Ticked = False,
) -> Response:
    removed = remove_identifiers(
        connection, study=study, anyway=anyway, ledger=config.erasure_ledger, actor=account.actor
    )
    return back_to_recruitment(request, study, f"Removed the identifiers of {removed:,} people.")
