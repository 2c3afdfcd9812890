"""Pays bonuses through Prolific's API.

Unlike other services these own their transactions: a payment must be on disk before it is sent,
and none may be open while Prolific is waited for.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from sqlalchemy import Engine

from yoked.config import Config
from yoked.errors import ConflictError
from yoked.recruitment import batches
from yoked.recruitment.ledger import NOTHING, read_ledger
from yoked.recruitment.prolific_api import MAX_BATCH, Charge, NoAnswerError, Prolific, RefusedError
from yoked.recruitment.quotes import Choices, Quote, bonuses_owed, bonuses_to_send
from yoked.recruitment.reconcile import Reconciliation, compared, last_reconciliation, reconcile
from yoked.studies.store import Study


@dataclass(frozen=True)
class Bill:
    """Bonuses that Prolific has set up, with what it would charge for them."""

    quote: Quote
    parts: list[tuple[Quote, Charge]]
    currency_is_known: bool

    def sum_of(self, field: str) -> Decimal:
        return sum((getattr(charge, field) for _, charge in self.parts), NOTHING)

    @property
    def total(self) -> Decimal:
        return self.sum_of("total_amount")

    @property
    def digest(self) -> str:
        return self.quote.digest(self.total)


def bill_bonuses(config: Config, engine: Engine, *, study: Study, choices: Choices) -> Bill:
    """Pays nothing."""
    with compared(config, engine, study) as comparison:
        return _bill(engine, comparison, study, choices)


def pay_bonuses(
    config: Config,
    engine: Engine,
    *,
    study: Study,
    choices: Choices,
    digest: str,
    currency_checked: bool,
    actor: str,
) -> Bill:
    with compared(config, engine, study) as comparison:
        bill = _bill(engine, comparison, study, choices)
        bill.quote.confirm(digest, bill.total)
        if not (bill.currency_is_known or currency_checked):
            raise ConflictError(
                "Prolific did not say in which currency it pays. Check that, and tick the box. "
                "Nothing was paid."
            )
        for done, (part, charge) in enumerate(bill.parts):
            try:
                _pay_batch(engine, comparison.prolific, study, part, charge, actor)
            except ConflictError as error:
                earlier = f" The {done} batches before it were accepted." if done else ""
                raise ConflictError(f"{error}{earlier}") from None
    return bill


def compare_if_possible(config: Config, engine: Engine, study: Study) -> str:
    """Before a list to paste, which has to work while Prolific does not. Gives any failure."""
    try:
        if config.prolific_token and study.version.spec.recruiter.name == "prolific":
            reconcile(config, engine, study=study)
    except ConflictError as failure:
        return str(failure)
    return ""


def settle_batch(
    config: Config, engine: Engine, *, study: Study, batch_id: int, paid: bool, actor: str
) -> None:
    """Nobody becomes owed again without Prolific's latest word, wherever that can be had."""
    with engine.connect() as connection:
        can_compare = config.prolific_token and last_reconciliation(connection, study)
    if not paid and can_compare and study.version.spec.recruiter.name == "prolific":
        reconcile(config, engine, study=study)
    with engine.begin() as connection:
        batches.settle_batch(connection, study=study, batch_id=batch_id, paid=paid, actor=actor)


def _bill(engine: Engine, comparison: Reconciliation, study: Study, choices: Choices) -> Bill:
    with engine.connect() as connection:
        batches.refuse_if_restored(connection, study)
    ours, theirs = study.version.spec.pay.currency, comparison.listing.study.currency_code
    if theirs not in (None, ours):
        raise ConflictError(
            f"These bonuses are in {ours}, but Prolific pays this study's in {theirs}. Nothing was "
            "paid. Make a list, convert its amounts, and pay them on Prolific."
        )
    quote = bonuses_to_send(comparison.ledger).with_choices(choices)
    parts = []
    for study_id, part in _parts(quote, comparison.listing.study.id):
        amounts = {str(line.submission_id): line.due for line in part.lines}
        parts.append((part, comparison.prolific.set_up_bonuses(study_id, amounts)))
    return Bill(quote, parts, currency_is_known=theirs is not None)


def _parts(quote: Quote, usual_study_id: str) -> Iterator[tuple[str, Quote]]:
    """A batch belongs to one study at Prolific, and a quota sample has several."""
    for study_id in dict.fromkeys(line.recruiter_study_id for line in quote.lines):
        lines = [line for line in quote.lines if line.recruiter_study_id == study_id]
        for start in range(0, len(lines), MAX_BATCH):
            yield study_id or usual_study_id, Quote.of(lines[start : start + MAX_BATCH])


def _pay_batch(
    engine: Engine, prolific: Prolific, study: Study, quote: Quote, charge: Charge, actor: str
) -> None:
    # Uncertain from here on, even if this process dies, until Prolific or a person says otherwise.
    with engine.begin() as connection:
        batches.lock_payments(connection)
        # Someone may have put these people on a list to paste while Prolific was being asked.
        wanted = {line.session_id for line in quote.lines}
        owed = bonuses_owed(read_ledger(connection, study)).lines
        Quote.of([line for line in owed if line.session_id in wanted]).confirm(quote.digest())
        batch_id = batches.record_batch(
            connection,
            study=study,
            amounts=quote.amounts,
            method="prolific",
            remote_id=charge.id,
            actor=actor,
        )

    def note(status: batches.BatchStatus, words: str) -> None:
        with engine.begin() as connection:
            batches.set_batch_status(
                connection, study=study, batch_id=batch_id, status=status, note=words, actor=actor
            )

    try:
        prolific.pay(charge)
    except RefusedError as refusal:
        note("not_paid", f"Prolific refused it, with HTTP {refusal.status}.")
        raise ConflictError(f"{refusal} Batch {batch_id} was not paid.") from None
    except NoAnswerError as silence:
        raise ConflictError(
            f"{silence} Batch {batch_id} may or may not have been paid, and will not be sent "
            "again. Compare with Prolific in a few minutes."
        ) from None
    note("accepted", f"Prolific queued it, at {charge.total_amount} with fees and tax.")
