"""Records that a researcher has paid someone for their time, which Yoked cannot do or see."""

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from sqlalchemy import Connection
from sqlalchemy.dialects.postgresql import insert

from yoked.accounts.audit import audit
from yoked.db.tables.recruitment import time_payments
from yoked.errors import ConflictError, NotFoundError
from yoked.recruitment.asking import PastRequests
from yoked.recruitment.batches import lock_payments
from yoked.recruitment.ledger import NOTHING, Line, read_ledger, to_cents
from yoked.recruitment.quotes import is_being_approved
from yoked.studies.store import Study


class _Mark(NamedTuple):
    paid_ms: float | None = None
    bonus_for_time: Decimal = NOTHING
    bonus_for_points: Decimal = NOTHING

    @classmethod
    def of(cls, line: Line) -> "_Mark":
        return cls(line.paid_ms, line.bonus_for_time, line.bonus_for_points)


def to_pay_for_time(ledger: Sequence[Line], past: PastRequests) -> list[Line]:
    """An approval that was just asked for counts, or a colleague might pay them as well."""
    return [ln for ln in ledger if ln.awaits_pay_for_time and not is_being_approved(ln, past)]


def as_seen(line: Line) -> str:
    """Sent back with a mark, so that it covers no crash or money that the page did not show."""
    return f"{line.lost_ms} {line.paid_ms} {line.bonus_for_time} {line.doubt}"


def mark_time(
    connection: Connection,
    *,
    study: Study,
    session_id: int,
    paid: bool,
    as_bonus: Decimal,
    seen: str,
    actor: str,
) -> str:
    """`as_bonus` is the part of their bonuses that was for time. It is kept even if not `paid`."""
    line = _locked_line(connection, study, session_id)
    mark = _Mark.of(line)._replace(bonus_for_time=as_bonus)
    if paid:
        mark = mark._replace(paid_ms=line.lost_ms or 0)
        detail = f"Marked {line.participant} as paid for their time"
        detail += f", with a bonus of {to_cents(as_bonus)}." if as_bonus else "."
    else:
        # Only this answers for the total that was shown. A payment may be newer than that.
        if line.doubt and line.recruiter_bonus and as_bonus <= line.recruiter_bonus:
            mark = mark._replace(bonus_for_points=line.recruiter_bonus - as_bonus)
        detail = (
            f"Noted that {to_cents(as_bonus)} of {line.participant}'s bonus was for their time."
        )
    if mark != _Mark.of(line) and seen != as_seen(line):
        raise ConflictError(
            f"What is known of {line.participant}'s pay has changed since you saw it, perhaps "
            "because someone else has marked it. Look again, so that they are not paid twice."
        )
    return _store(connection, study, line, mark, detail, actor)


def unmark_time(connection: Connection, *, study: Study, session_id: int, actor: str) -> str:
    line = _locked_line(connection, study, session_id)
    detail = f"Took back every mark of pay for {line.participant}'s time."
    return _store(connection, study, line, _Mark(), detail, actor)


def _locked_line(connection: Connection, study: Study, session_id: int) -> Line:
    lock_payments(connection)
    line = next((ln for ln in read_ledger(connection, study) if ln.session_id == session_id), None)
    if line is None or not line.ever_crashed:
        raise NotFoundError("The experiment did not crash in this session.")
    return line


def _store(
    connection: Connection, study: Study, line: Line, mark: _Mark, detail: str, actor: str
) -> str:
    if mark != _Mark.of(line):
        row = insert(time_payments).values(session_id=line.session_id, **mark._asdict())
        connection.execute(
            row.on_conflict_do_update(time_payments.primary_key, set_=mark._asdict())
        )
        audit(connection, actor=actor, action="payment", study=study.slug, detail=detail)
    return detail
