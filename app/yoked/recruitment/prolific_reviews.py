"""Approves finishers, and asks those who were turned away to return their submissions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Engine, Row

from yoked.accounts.audit import audit
from yoked.config import Config
from yoked.errors import ConflictError
from yoked.recruitment.asking import asking
from yoked.recruitment.batches import refuse_if_restored
from yoked.recruitment.ledger import AUTOMATIC_APPROVAL, Line
from yoked.recruitment.prolific_api import MAX_BATCH
from yoked.recruitment.quotes import (
    Choices,
    Quote,
    QuoteEntry,
    crash_notes,
    submissions_to_approve,
)
from yoked.recruitment.reconcile import (
    Reconciliation,
    compared,
    may_be_asked_to_return,
    outcomes_by_code,
)
from yoked.studies.recruiting import Outcome
from yoked.studies.store import Study

RETURN_REASONS: dict[Outcome, str] = {
    "no_consent": "Did not consent to take part.",
    "failed_comprehension": "Did not pass the comprehension check.",
    "unsuitable_device": "The study cannot run on this device.",
    "study_full": "The study had no place left.",
    "withdrawn": "Withdrew before the end of the study.",
}
_UNFINISHED = "Did not finish the study."


def approve(
    config: Config,
    engine: Engine,
    *,
    study: Study,
    choices: Choices,
    digest: str,
    actor: str,
) -> Quote:
    """Approve the finishers that await review, excluded ones too. Nobody is ever rejected."""
    with compared(config, engine, study) as comparison:
        quote = submissions_to_approve(comparison.ledger, comparison.past).with_choices(choices)
        quote.confirm(digest, comparison.listing.study.reward)
        ids = [str(entry.submission_id) for entry in quote.chosen]
        with engine.begin() as connection:
            refuse_if_restored(connection, study)
            detail = f"Asked Prolific to approve {len(ids)} submissions."
            audit(connection, actor=actor, action="payment", study=study.slug, detail=detail)
        for start in range(0, len(ids), MAX_BATCH):
            with asking(engine, study, "approve", part := ids[start : start + MAX_BATCH]):
                comparison.prolific.approve(part)
    return quote


@dataclass(frozen=True)
class Waiting:
    """People who did not finish, but hold a place at Prolific, and are paid if they keep it."""

    count: int
    first_paid_at: datetime | None


def waiting_to_return(ledger: Sequence[Line], reconciled: Row[Any] | None) -> Waiting:
    """Before Prolific has been asked about someone, they are taken to have entered their code."""
    ours = [
        line.last_seen_at
        for line in ledger
        if not (line.finished or line.awaits_pay_for_time)
        and (line.recruiter_status == "awaiting_review" or _presumed_waiting(line))
    ]
    others = reconciled.waiting_without_session if reconciled else 0
    times = [
        *ours,
        *([reconciled.waiting_since] if reconciled and reconciled.waiting_since else []),
    ]
    return Waiting(len(ours) + others, min(times) + AUTOMATIC_APPROVAL if times else None)


def _presumed_waiting(line: Line) -> bool:
    return line.was_turned_away and (not line.compared or line.recruiter_status == "active")


def list_returns(config: Config, engine: Engine, *, study: Study, choices: Choices) -> Quote:
    with compared(config, engine, study) as comparison:
        return Quote([entry for entry, _ in _returns(engine, comparison, study)]).with_choices(
            choices
        )


def ask_to_return(
    config: Config,
    engine: Engine,
    *,
    study: Study,
    choices: Choices,
    digest: str,
    actor: str,
) -> Quote:
    with compared(config, engine, study) as comparison:
        found = list(_returns(engine, comparison, study))
        reasons = {entry.key: reason for entry, reason in found}
        quote = Quote([entry for entry, _ in found]).with_choices(choices)
        quote.confirm(digest)
        with engine.begin() as connection:
            detail = f"Asked {len(quote.chosen)} people to return their submissions."
            audit(connection, actor=actor, action="payment", study=study.slug, detail=detail)
        for done, entry in enumerate(quote.chosen):
            try:
                with asking(engine, study, "return", [str(entry.submission_id)]):
                    comparison.prolific.ask_to_return(str(entry.submission_id), reasons[entry.key])
            except ConflictError as error:
                raise ConflictError(f"{error} People asked before that: {done}.") from None
    return quote


def _returns(
    engine: Engine, comparison: Reconciliation, study: Study
) -> Iterator[tuple[QuoteEntry, str]]:
    """Everyone who awaits review and did not finish here, with the reason to give them."""
    with engine.connect() as connection:
        outcomes = outcomes_by_code(connection, study)
    lines = {found.id: ln for ln in comparison.ledger if (found := comparison.listing.match(ln))}
    listed = comparison.listing.submissions.values()
    for submission in may_be_asked_to_return(listed, comparison.ledger, outcomes):
        line, entered = lines.get(submission.id), outcomes.get(submission.study_code)
        outcome = (
            (line.screen_out_reason or "withdrawn") if line and line.was_turned_away else entered
        )
        reason = RETURN_REASONS.get(outcome or "finished")
        doubt = (
            "They may have answers still to send."
            if line
            else "No session here matches. Look at the code that they entered on Prolific."
        )
        if line and line.crashed:
            unpaid = ["Pay for their time first."] * line.awaits_pay_for_time
            reason, doubt = None, " ".join(crash_notes(line) + unpaid)
        asked = comparison.past.age("return", submission.id) is not None
        yield (
            QuoteEntry(
                key=line.participant if line else submission.id,
                payee=submission.participant_id,
                submission_id=submission.id,
                line=line,
                note=f"{reason or doubt}{' They have been asked already.' * asked}",
                included=bool(reason) and not asked,
            ),
            reason or _UNFINISHED,
        )
