"""Records that a researcher has paid someone for their time, which Yoked cannot do or see."""

from collections.abc import Sequence
from decimal import Decimal

from sqlalchemy import Connection
from sqlalchemy.dialects.postgresql import insert

from yoked.accounts.audit import audit
from yoked.db.tables.recruitment import time_payments
from yoked.errors import ConflictError, NotFoundError
from yoked.recruitment.asking import PastRequests
from yoked.recruitment.batches import lock_payments
from yoked.recruitment.ledger import Line, read_ledger, to_cents
from yoked.recruitment.quotes import is_being_approved
from yoked.studies.store import Study


def to_pay_for_time(ledger: Sequence[Line], past: PastRequests) -> list[Line]:
    """An approval that was just asked for counts, or a colleague might pay them as well."""
    return [ln for ln in ledger if ln.awaits_pay_for_time and not is_being_approved(ln, past)]


def mark_time_paid(
    connection: Connection, *, study: Study, session_id: int, as_bonus: Decimal | None, actor: str
) -> str:
    """`as_bonus` is how much of it was a bonus on Prolific. None takes the mark back."""
    lock_payments(connection)
    line = next((ln for ln in read_ledger(connection, study) if ln.session_id == session_id), None)
    if line is None or not line.ever_crashed:
        raise NotFoundError("The experiment did not crash in this session.")
    if line.time_was_paid and as_bonus not in (None, line.bonus_for_time):
        raise ConflictError(
            f"{line.participant} is marked as paid already, with a bonus of {line.bonus_for_time}. "
            "Check that they have not been paid twice. To change the amount, first undo the mark."
        )
    detail = f"Marked {line.participant} as {'not ' * (as_bonus is None)}paid for their time"
    detail += f", with a bonus of {to_cents(as_bonus)}." if as_bonus else "."
    if as_bonus != line.bonus_for_time:
        mark = insert(time_payments).values(session_id=session_id, as_bonus=as_bonus)
        connection.execute(
            mark.on_conflict_do_update(index_elements=["session_id"], set_={"as_bonus": as_bonus})
        )
        audit(connection, actor=actor, action="payment", study=study.slug, detail=detail)
    return detail
