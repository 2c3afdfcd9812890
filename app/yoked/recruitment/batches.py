"""Bonuses are recorded in batches before any money moves, and a person is in at most one."""

from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from typing import Any, Literal

from sqlalchemy import Connection, Row, delete, exists, func, select, update
from sqlalchemy.dialects.postgresql import insert

from yoked.accounts.audit import audit
from yoked.db.locks import lock
from yoked.db.tables.operations import restores
from yoked.db.tables.recruitment import payment_batches, payment_checks, payments
from yoked.errors import ConflictError, NotFoundError
from yoked.recruitment.ledger import SETTLING_TIME, Line, read_ledger
from yoked.recruitment.quotes import Choices, Quote, bonuses_owed, bonuses_to_list
from yoked.studies.store import Study

Method = Literal["prolific", "list", "found_paid"]
BatchStatus = Literal["uncertain", "accepted", "paid", "not_paid"]
"""`accepted` means only that Prolific has queued it."""
UNSETTLED = ("uncertain", "accepted")


def lock_payments(connection: Connection) -> None:
    """Held only for work in the database, and never while a recruiter is waited for."""
    lock(connection, "payments")


def is_locked_by_restore(connection: Connection, study: Study) -> bool:
    checked = select(payment_checks.c.checked_at).where(payment_checks.c.study_id == study.id)
    since = func.coalesce(checked.scalar_subquery(), study.created_at)
    return bool(connection.scalar(select(exists().where(restores.c.restored_at > since))))


def refuse_if_restored(connection: Connection, study: Study) -> None:
    if is_locked_by_restore(connection, study):
        raise ConflictError(
            "A backup was restored, and payments made since then are not in it. "
            "Check the list against the recruiter on the Recruitment page first."
        )


def record_batch(
    connection: Connection,
    *,
    study: Study,
    amounts: Mapping[int, Decimal],
    method: Method,
    actor: str,
    remote_id: str | None = None,
) -> int:
    """`amounts` are by session id."""
    batch = {
        "study_id": study.id,
        "method": method,
        "status": "paid" if method == "found_paid" else "uncertain",
        "people": len(amounts),
        "total": sum(amounts.values()),
        "remote_id": remote_id,
    }
    statement = insert(payment_batches).values(batch).returning(payment_batches.c.id)
    batch_id: int = connection.execute(statement).scalar_one()
    connection.execute(
        insert(payments).values(batch_id=batch_id),
        [{"session_id": session_id, "amount": amount} for session_id, amount in amounts.items()],
    )
    total = f"{batch['total']} {study.version.spec.pay.currency}"
    detail = f"Batch {batch_id} ({method.replace('_', ' ')}): {total} to {len(amounts)} people."
    audit(connection, actor=actor, action="payment", study=study.slug, detail=detail)
    return batch_id


def make_list(
    connection: Connection, *, study: Study, choices: Choices, digest: str, actor: str
) -> int:
    """Put everyone who is owed on a list to paste. They then appear on no other."""
    lock_payments(connection)
    refuse_if_restored(connection, study)
    quote = bonuses_to_list(read_ledger(connection, study)).with_choices(choices)
    quote.confirm(digest)
    return record_batch(connection, study=study, amounts=quote.amounts, method="list", actor=actor)


def set_batch_status(
    connection: Connection,
    *,
    study: Study,
    batch_id: int,
    status: BatchStatus,
    note: str,
    actor: str,
) -> None:
    """The people of a batch that was not paid are owed again."""
    mine = payment_batches.c.id == batch_id
    connection.execute(
        update(payment_batches).where(mine).values(status=status, note=note, changed_at=func.now())
    )
    if status == "not_paid":
        connection.execute(delete(payments).where(payments.c.batch_id == batch_id))
    detail = f"Batch {batch_id} was {status.replace('_', ' ')}. {note}"
    audit(connection, actor=actor, action="payment", study=study.slug, detail=detail)


def confirm_paid_batches(connection: Connection, *, study: Study, ledger: Sequence[Line]) -> None:
    """Settle each batch for all of whose people Prolific now shows their whole bonus."""
    for batch in list_batches(connection, study):
        lines = [line for line in ledger if line.batch_id == batch.id]
        if batch.status in UNSETTLED and lines and all(line.is_confirmed for line in lines):
            note = "Prolific shows every bonus in it."
            set_batch_status(
                connection,
                study=study,
                batch_id=batch.id,
                status="paid",
                note=note,
                actor="Prolific",
            )


def is_in_doubt(batch: Row[Any], ledger: Sequence[Line]) -> bool:
    """Not settled yet, or else recorded as paid although Prolific still shows less."""
    lines = [line for line in ledger if line.batch_id == batch.id]
    known = [line for line in lines if line.recruiter_bonus is not None and not line.doubt]
    short = not all(line.is_confirmed for line in known)
    return batch.status in UNSETTLED or (batch.status == "paid" and short and batch.has_settled)


def in_question(batch: Row[Any], ledger: Sequence[Line]) -> list[Line]:
    """While there are any, a list cannot be pasted: it might pay them twice, or else lack them."""
    return [line for line in ledger if line.batch_id == batch.id and line.doubt]


def settle_batch(
    connection: Connection, *, study: Study, batch_id: int, paid: bool, actor: str
) -> None:
    """A researcher has looked at the recruiter, and says what became of a batch."""
    lock_payments(connection)
    batch = get_batch(connection, study=study, batch_id=batch_id)
    ledger = read_ledger(connection, study)
    status: BatchStatus = "paid" if paid else "not_paid"
    if batch.status == status:
        return
    if not is_in_doubt(batch, ledger):
        settled = batch.status.replace("_", " ")
        raise ConflictError(f"Batch {batch_id} is settled: it was {settled}. {batch.note}")
    if paid and batch.method == "list" and (unclear := in_question(batch, ledger)):
        raise ConflictError(
            f"First clear up the pay of {unclear[0].participant}. {unclear[0].doubt}"
        )
    if not paid and batch.method == "prolific" and batch.age < SETTLING_TIME:
        raise ConflictError("Prolific may still be paying it. Look again after ten minutes.")
    note = f"So says {actor}."
    set_batch_status(
        connection, study=study, batch_id=batch_id, status=status, note=note, actor=actor
    )
    # Those of its people whom Prolific does show as paid stay paid.
    had_it = {
        line.session_id: line.batch_amount
        for line in ledger
        if line.batch_id == batch_id and line.batch_amount and line.is_confirmed
    }
    if had_it and not paid:
        record_batch(connection, study=study, amounts=had_it, method="found_paid", actor=actor)


def confirm_after_restore(
    connection: Connection, *, study: Study, already_paid: Collection[int], actor: str
) -> None:
    """Record the sessions that the recruiter shows as paid, and allow paying again."""
    lock_payments(connection)
    if any(batch.status in UNSETTLED for batch in list_batches(connection, study)):
        raise ConflictError(
            "First open each batch that is not settled, and say whether it was paid."
        )
    owed = bonuses_owed(read_ledger(connection, study)).lines
    if found := [line for line in owed if line.session_id in already_paid]:
        record_batch(
            connection,
            study=study,
            amounts=Quote.of(found).amounts,
            method="found_paid",
            actor=actor,
        )
    check = insert(payment_checks).values(study_id=study.id)
    connection.execute(
        check.on_conflict_do_update(index_elements=["study_id"], set_={"checked_at": func.now()})
    )
    detail = "Checked the payments against the recruiter after a restore."
    audit(connection, actor=actor, action="payment", study=study.slug, detail=detail)


def list_batches(connection: Connection, study: Study) -> Sequence[Row[Any]]:
    """Newest first."""
    age = (func.now() - payment_batches.c.created_at).label("age")
    has_settled = (payment_batches.c.changed_at < func.now() - SETTLING_TIME).label("has_settled")
    query = select(payment_batches, age, has_settled).where(payment_batches.c.study_id == study.id)
    return connection.execute(query.order_by(payment_batches.c.id.desc())).all()


def get_batch(connection: Connection, *, study: Study, batch_id: int) -> Row[Any]:
    for batch in list_batches(connection, study):
        if batch.id == batch_id:
            return batch
    raise NotFoundError("This study has no such batch of payments.")
