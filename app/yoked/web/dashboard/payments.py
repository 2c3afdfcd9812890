"""Approving and paying. Each takes a confirmation that shows the people and the total."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response

from yoked.recruitment import batches, ledger, prolific_actions
from yoked.web.access import Researcher
from yoked.web.dashboard.pages import redirect, render, study_url
from yoked.web.dashboard.parameters import Id, Text
from yoked.web.dashboard.recruitment import back_to_recruitment
from yoked.web.dependencies import (
    Database,
    DatabaseEngine,
    DetachedStudy,
    ServerConfig,
    StudyInPath,
)

router = APIRouter(prefix="/admin/studies/{slug}/recruitment", include_in_schema=False)

_QUOTES = {
    "approve": ledger.submissions_to_approve,
    "pay": ledger.bonuses_to_send,
    "list": ledger.bonuses_to_list,
    "check": ledger.bonuses_owed,
}


@router.get("/confirm")
def confirmation_page(
    _: Researcher,
    request: Request,
    study: StudyInPath,
    connection: Database,
    action: Literal["approve", "pay", "list", "check"] = "list",
) -> Response:
    quote = _QUOTES[action](ledger.read_ledger(connection, study))
    return render(
        request, "dashboard/confirm_payment.html", study=study, action=action, quote=quote
    )


@router.post("/reconcile")
def reconcile(
    _: Researcher,
    request: Request,
    study: DetachedStudy,
    config: ServerConfig,
    engine: DatabaseEngine,
) -> Response:
    prolific_actions.reconcile(config, engine, study=study)
    return back_to_recruitment(request, study, "Compared with Prolific.")


@router.post("/approve")
def approve(
    account: Researcher,
    request: Request,
    study: DetachedStudy,
    config: ServerConfig,
    engine: DatabaseEngine,
    digest: Text = "",
) -> Response:
    done = prolific_actions.approve(config, engine, study=study, digest=digest, actor=account.actor)
    notice = f"Prolific is approving {len(done.lines):,} submissions. Compare again in a minute."
    return back_to_recruitment(request, study, notice)


@router.post("/pay")
def pay(
    account: Researcher,
    request: Request,
    study: DetachedStudy,
    config: ServerConfig,
    engine: DatabaseEngine,
    digest: Text = "",
) -> Response:
    done = prolific_actions.pay_bonuses(
        config, engine, study=study, digest=digest, actor=account.actor
    )
    total = f"{done.bonuses} {study.version.spec.pay.currency}"
    return back_to_recruitment(request, study, f"Prolific is paying {total} in bonuses.")


@router.post("/list")
def make_list(
    account: Researcher,
    request: Request,
    study: StudyInPath,
    connection: Database,
    digest: Text = "",
) -> Response:
    batch_id = batches.make_list(connection, study=study, digest=digest, actor=account.actor)
    return redirect(request, f"{study_url(study)}/recruitment/batches/{batch_id}")


@router.post("/check")
def confirm_after_restore(
    account: Researcher,
    request: Request,
    study: StudyInPath,
    connection: Database,
    checked: Annotated[Literal["true"], Form()],
    already_paid: Annotated[list[int] | None, Form()] = None,
) -> Response:
    batches.confirm_after_restore(
        connection, study=study, already_paid=set(already_paid or ()), actor=account.actor
    )
    return back_to_recruitment(request, study, "Paying is unlocked.")


@router.get("/batches/{batch_id}")
def batch_page(
    _: Researcher, request: Request, study: StudyInPath, batch_id: Id, connection: Database
) -> Response:
    return render(
        request,
        "dashboard/payment_batch.html",
        study=study,
        batch=batches.get_batch(connection, study=study, batch_id=batch_id),
        lines=[ln for ln in ledger.read_ledger(connection, study) if ln.batch_id == batch_id],
        locked=batches.is_locked_by_restore(connection, study),
    )


@router.post("/batches/{batch_id}")
def settle_batch(
    account: Researcher,
    request: Request,
    study: StudyInPath,
    batch_id: Id,
    connection: Database,
    paid: Annotated[bool, Form()],
) -> Response:
    batches.settle_batch(connection, study=study, batch_id=batch_id, paid=paid, actor=account.actor)
    return back_to_recruitment(request, study, f"Batch {batch_id} is settled.")
