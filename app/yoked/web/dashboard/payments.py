"""Approving, paying and asking to return. Each takes a confirmation that shows the people."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Request, Response

from yoked.recruitment import batches, prolific_bonuses, prolific_reviews, quotes, reconcile
from yoked.recruitment.asking import PastRequests
from yoked.recruitment.ledger import read_ledger
from yoked.recruitment.time_pay import to_pay_for_time
from yoked.studies.store import Study
from yoked.web.access import Researcher
from yoked.web.dashboard.choices import ChoicesInLink, Confirmation
from yoked.web.dashboard.pages import redirect, render, study_url
from yoked.web.dashboard.parameters import Id, Ticked
from yoked.web.dashboard.recruitment import PREFIX, back_to_recruitment, refusals_on_the_page
from yoked.web.dependencies import (
    Database,
    DatabaseEngine,
    DetachedStudy,
    ServerConfig,
    StudyInPath,
)

router = APIRouter(prefix=PREFIX, include_in_schema=False)


def _show_again(request: Request, study: Study, action: str, revision: str) -> Response:
    return redirect(request, f"{study_url(study)}/recruitment/confirm?action={action}&{revision}")


@router.get("/confirm")
@refusals_on_the_page
def confirmation_page(
    _: Researcher,
    request: Request,
    study: DetachedStudy,
    config: ServerConfig,
    engine: DatabaseEngine,
    choices: ChoicesInLink,
    action: Literal["approve", "pay", "list", "check", "return"] = "list",
) -> Response:
    shown: dict[str, Any]
    if action == "pay":
        bill = prolific_bonuses.bill_bonuses(config, engine, study=study, choices=choices)
        shown = {"quote": bill.quote, "digest": bill.digest, "bill": bill}
    elif action == "return":
        quote = prolific_reviews.list_returns(config, engine, study=study, choices=choices)
        shown = {"quote": quote, "digest": quote.digest()}
    else:
        stale = (
            prolific_bonuses.compare_if_possible(config, engine, study) if action == "list" else ""
        )
        with engine.connect() as connection:
            ledger, past = read_ledger(connection, study), PastRequests(connection, study)
            reconciled = reconcile.last_reconciliation(connection, study)
        quote = {
            "approve": quotes.submissions_to_approve(ledger, past),
            "list": quotes.bonuses_to_list(ledger),
            "check": quotes.bonuses_owed(ledger),
        }[action].with_choices(choices)
        further = [reconciled and reconciled.reward] if action == "approve" else []
        shown = {
            "quote": quote,
            "digest": quote.digest(*further),
            "reconciled": reconciled,
            "stale": stale,
            "unpaid_time": to_pay_for_time(ledger, past),
        }
    template = "dashboard/confirm_payment.html"
    return render(request, template, study=study, action=action, choices=choices, **shown)


@router.post("/reconcile")
@refusals_on_the_page
def compare(
    _: Researcher,
    request: Request,
    study: DetachedStudy,
    config: ServerConfig,
    engine: DatabaseEngine,
) -> Response:
    reconcile.reconcile(config, engine, study=study)
    return back_to_recruitment(request, study, "Compared with Prolific.")


@router.post("/approve")
@refusals_on_the_page
def approve(
    account: Researcher,
    request: Request,
    study: DetachedStudy,
    config: ServerConfig,
    engine: DatabaseEngine,
    form: Confirmation,
) -> Response:
    if form.revision is not None:
        return _show_again(request, study, "approve", form.revision)
    done = prolific_reviews.approve(
        config, engine, study=study, choices=form.choices, digest=form.digest, actor=account.actor
    )
    notice = f"Submissions that Prolific is approving: {len(done.chosen):,}."
    return back_to_recruitment(request, study, f"{notice} Compare again in a minute.")


@router.post("/return")
@refusals_on_the_page
def ask_to_return(
    account: Researcher,
    request: Request,
    study: DetachedStudy,
    config: ServerConfig,
    engine: DatabaseEngine,
    form: Confirmation,
) -> Response:
    if form.revision is not None:
        return _show_again(request, study, "return", form.revision)
    done = prolific_reviews.ask_to_return(
        config, engine, study=study, choices=form.choices, digest=form.digest, actor=account.actor
    )
    notice = f"People whom Prolific is asking to return their submissions: {len(done.chosen):,}."
    return back_to_recruitment(request, study, notice)


@router.post("/pay")
@refusals_on_the_page
def pay(
    account: Researcher,
    request: Request,
    study: DetachedStudy,
    config: ServerConfig,
    engine: DatabaseEngine,
    form: Confirmation,
    currency_checked: Ticked = False,
) -> Response:
    if form.revision is not None:
        return _show_again(request, study, "pay", form.revision)
    bill = prolific_bonuses.pay_bonuses(
        config,
        engine,
        study=study,
        choices=form.choices,
        digest=form.digest,
        currency_checked=currency_checked,
        actor=account.actor,
    )
    total = f"{bill.quote.bonuses} {study.version.spec.pay.currency}"
    notice = f"Prolific is paying {total} in bonuses. Compare in a few minutes to see them arrive."
    return back_to_recruitment(request, study, notice)


@router.post("/list")
@refusals_on_the_page
def make_list(
    account: Researcher,
    request: Request,
    study: DetachedStudy,
    engine: DatabaseEngine,
    form: Confirmation,
) -> Response:
    if form.revision is not None:
        return _show_again(request, study, "list", form.revision)
    with engine.begin() as connection:
        batch_id = batches.make_list(
            connection, study=study, choices=form.choices, digest=form.digest, actor=account.actor
        )
    return redirect(request, f"{study_url(study)}/recruitment/batches/{batch_id}")


@router.post("/check")
@refusals_on_the_page
def confirm_after_restore(
    account: Researcher,
    request: Request,
    study: DetachedStudy,
    engine: DatabaseEngine,
    checked: Annotated[Literal["true"], Form()],
    already_paid: Annotated[list[int], Form(default_factory=list)],
) -> Response:
    with engine.begin() as connection:
        batches.confirm_after_restore(
            connection, study=study, already_paid=set(already_paid), actor=account.actor
        )
    return back_to_recruitment(request, study, "Paying is unlocked.")


@router.get("/batches/{batch_id}")
def batch_page(
    _: Researcher, request: Request, study: StudyInPath, batch_id: Id, connection: Database
) -> Response:
    batch = batches.get_batch(connection, study=study, batch_id=batch_id)
    lines = [line for line in read_ledger(connection, study) if line.batch_id == batch_id]
    return render(
        request,
        "dashboard/payment_batch.html",
        study=study,
        batch=batch,
        lines=lines,
        in_doubt=batches.is_in_doubt(batch, lines),
        in_question=batches.in_question(batch, lines),
        reconciled=reconcile.last_reconciliation(connection, study),
        locked=batches.is_locked_by_restore(connection, study),
    )


@router.post("/batches/{batch_id}")
@refusals_on_the_page
def settle_batch(
    account: Researcher,
    request: Request,
    study: DetachedStudy,
    batch_id: Id,
    config: ServerConfig,
    engine: DatabaseEngine,
    paid: Annotated[bool, Form()],
) -> Response:
    prolific_bonuses.settle_batch(
        config, engine, study=study, batch_id=batch_id, paid=paid, actor=account.actor
    )
    return back_to_recruitment(request, study, f"Batch {batch_id} is settled.")
