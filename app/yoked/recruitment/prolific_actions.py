"""Reconciles, approves and pays through Prolific's API.

Unlike other services these own their transactions: a payment must be on disk before it is sent.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import Engine

from yoked.accounts.audit import audit
from yoked.config import Config
from yoked.errors import ConflictError
from yoked.recruitment import batches
from yoked.recruitment.ledger import (
    Line,
    Quote,
    bonuses_to_send,
    read_ledger,
    submissions_to_approve,
)
from yoked.recruitment.prolific_api import (
    MAX_BATCH,
    NoAnswerError,
    Prolific,
    RefusedError,
    open_prolific,
)
from yoked.recruitment.reconcile import prolific_study_id, store_report
from yoked.studies.store import Study


@dataclass(frozen=True)
class _Visit:
    prolific: Prolific
    study_id: str
    ledger: list[Line]


@contextmanager
def _reconciled(config: Config, engine: Engine, study: Study) -> Iterator[_Visit]:
    """Every action starts from Prolific's latest word, and has the payments to itself."""
    with open_prolific(config) as prolific, engine.begin() as turn:
        batches.lock_payments(turn)
        study_id = prolific_study_id(turn, study)
        report = prolific.submissions(study_id)
        with engine.begin() as connection:
            store_report(connection, study=study, report=report)
            ledger = read_ledger(connection, study)
        yield _Visit(prolific, study_id, ledger)


def reconcile(config: Config, engine: Engine, *, study: Study) -> None:
    with _reconciled(config, engine, study):
        pass


def approve(config: Config, engine: Engine, *, study: Study, digest: str, actor: str) -> Quote:
    """Approve the finishers that await review, excluded ones too. Nobody is ever rejected."""
    with _reconciled(config, engine, study) as visit:
        quote = submissions_to_approve(visit.ledger)
        quote.confirm(digest)
        with engine.begin() as connection:
            batches.refuse_if_restored(connection, study)
            detail = f"Asked Prolific to approve {len(quote.lines)} submissions."
            audit(connection, actor=actor, action="payment", study=study.slug, detail=detail)
        for part in _parts(quote):
            visit.prolific.approve([str(line.submission_id) for line in part.lines])
    return quote


def pay_bonuses(config: Config, engine: Engine, *, study: Study, digest: str, actor: str) -> Quote:
    with _reconciled(config, engine, study) as visit:
        with engine.begin() as connection:
            batches.refuse_if_restored(connection, study)
        quote = bonuses_to_send(visit.ledger)
        quote.confirm(digest)
        for part in _parts(quote):
            _pay_batch(engine, visit, study=study, quote=part, actor=actor)
    return quote


def _parts(quote: Quote) -> Iterator[Quote]:
    for start in range(0, len(quote.lines), MAX_BATCH):
        yield Quote(quote.lines[start : start + MAX_BATCH])


def _pay_batch(engine: Engine, visit: _Visit, *, study: Study, quote: Quote, actor: str) -> None:
    amounts = {str(line.submission_id): line.bonus for line in quote.lines}
    remote_id = visit.prolific.set_up_bonuses(visit.study_id, amounts)
    # Uncertain from here on, even if this process dies, until Prolific or a person says otherwise.
    with engine.begin() as connection:
        batch_id = batches.record_batch(
            connection,
            study=study,
            quote=quote,
            method="prolific",
            remote_id=remote_id,
            actor=actor,
        )

    def close(*, paid: bool, note: str) -> None:
        with engine.begin() as connection:
            batches.close_batch(
                connection, study=study, batch_id=batch_id, paid=paid, note=note, actor=actor
            )

    try:
        visit.prolific.pay(remote_id)
    except RefusedError as refusal:
        close(paid=False, note=f"Prolific refused it, with HTTP {refusal.status}.")
        raise
    except NoAnswerError as silence:
        raise ConflictError(
            f"{silence} Batch {batch_id} may or may not have been paid, and will not be sent "
            "again. Look on Prolific, then settle it on the Recruitment page."
        ) from None
    close(paid=True, note="Prolific accepted it.")
