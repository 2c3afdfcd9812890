"""Removes a closed study's recruiter identifiers."""

from pathlib import Path

from sqlalchemy import Connection, func, select

from yoked.accounts.audit import audit
from yoked.accounts.sent_forms import forget_outcomes
from yoked.db.tables.sessions import recruiter_identities, sessions
from yoked.errors import ConflictError
from yoked.recruitment.asking import forget_requests
from yoked.recruitment.batches import UNSETTLED, list_batches, lock_payments
from yoked.recruitment.ledger import Line, read_ledger
from yoked.recruitment.quotes import bonuses_to_list
from yoked.recruitment.sona import without_credit
from yoked.sessions.erasure_ledger import note_erasures
from yoked.sessions.identities import forget_identities
from yoked.studies.store import Study


def loose_ends(connection: Connection, study: Study, ledger: list[Line]) -> list[str]:
    """What could no longer be done without the identifiers."""
    counts = {
        "unpaid bonuses": len(bonuses_to_list(ledger).entries),
        "unsettled batches": sum(b.status in UNSETTLED for b in list_batches(connection, study)),
        "people not marked as paid after a crash": sum(
            bool(line.awaits_pay_for_time and line.payee) for line in ledger
        ),
        "totals at Prolific not explained": sum(bool(ln.doubt and ln.payee) for ln in ledger),
        "credits not granted": len(without_credit(connection, study)),
        "people still under way": sum(
            line.status == "running" or line.may_go_on for line in ledger
        ),
    }
    return [f"{name}: {count}" for name, count in counts.items() if count]


def count_identifiers(connection: Connection, study: Study) -> int:
    ours = select(func.count()).where(recruiter_identities.c.study_id == study.id)
    return connection.execute(ours).scalar_one()


def remove_identifiers(
    connection: Connection, *, study: Study, anyway: bool, ledger: Path, actor: str
) -> int:
    """`ledger` is the list of erasures, by which they stay removed across a restore."""
    if study.status != "closed":
        raise ConflictError("Close the study first.")
    lock_payments(connection)
    if not anyway and (open_ends := loose_ends(connection, study, read_ledger(connection, study))):
        raise ConflictError(f"Nothing was removed, because of {'; '.join(open_ends)}.")
    identified = select(sessions.c.uid).join(recruiter_identities)
    uids = connection.scalars(identified.where(sessions.c.study_id == study.id)).all()
    note_erasures(ledger, uids, "identity")
    forget_identities(connection, uids=uids)
    forget_outcomes(connection)
    forget_requests(connection, study)
    detail = f"Removed the recruiter's identifiers of {len(uids)} people."
    audit(connection, actor=actor, action="erasure", study=study.slug, detail=detail)
    return len(uids)
