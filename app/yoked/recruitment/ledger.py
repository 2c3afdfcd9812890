"""A study's real participants, with what each is owed and what the recruiter says of them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal

from sqlalchemy import Connection, select

from yoked.db.tables.recruitment import payments, submissions
from yoked.db.tables.sessions import recruiter_identities, sessions
from yoked.errors import ConflictError
from yoked.studies.recruiting import PaySettings
from yoked.studies.store import Study
from yoked.studies.versions import list_versions

NOTHING = Decimal("0.00")


def to_cents(amount: Decimal) -> Decimal:
    return amount.quantize(NOTHING, ROUND_HALF_UP)


def bonus_for(points: int, pay: PaySettings) -> Decimal:
    return to_cents(min(max(points, 0) * pay.bonus_per_point, pay.bonus_cap))


@dataclass(frozen=True, kw_only=True)
class Line:
    session_id: int
    participant: str
    status: str
    finished_at: datetime | None
    """Also set for those who were then excluded, or withdrew: they are paid all the same."""
    points: int
    reward: Decimal
    bonus: Decimal
    """Under the version that the session began with."""
    promised_pay: bool
    """That version offers a reward or a bonus, whether or not they have earned it yet."""
    payee: str | None
    """Whom the recruiter knows, or on an open link the participant's code. None once removed."""
    submission_id: str | None
    batch_id: int | None
    recruiter_status: str | None
    recruiter_has_bonus: bool

    @property
    def finished(self) -> bool:
        return self.finished_at is not None

    @property
    def is_owed(self) -> bool:
        return self.bonus > 0 and self.batch_id is None


def read_ledger(connection: Connection, study: Study) -> list[Line]:
    specs = {version.id: version.spec for version in list_versions(connection, study_id=study.id)}
    rows = connection.execute(
        select(
            sessions.c.id,
            sessions.c.version_id,
            sessions.c.participant,
            sessions.c.status,
            sessions.c.finished_at,
            sessions.c.points,
            recruiter_identities.c.person_id,
            recruiter_identities.c.submission_id,
            payments.c.batch_id,
            submissions.c.status.label("recruiter_status"),
            submissions.c.has_bonus,
        )
        .select_from(
            sessions.outerjoin(recruiter_identities).outerjoin(payments).outerjoin(submissions)
        )
        .where(sessions.c.study_id == study.id, sessions.c.kind == "real", ~sessions.c.imported)
        .order_by(sessions.c.id)
    )
    lines = []
    for row in rows:
        spec, finished = specs[row.version_id], row.finished_at is not None
        lines.append(
            Line(
                session_id=row.id,
                participant=row.participant,
                status=row.status,
                finished_at=row.finished_at,
                points=row.points,
                reward=spec.pay.reward,
                bonus=bonus_for(row.points, spec.pay) if finished else NOTHING,
                promised_pay=bool(spec.pay.reward or spec.pay.bonus_per_point),
                payee=row.participant if spec.recruiter.name == "open" else row.person_id,
                submission_id=row.submission_id,
                batch_id=row.batch_id,
                recruiter_status=row.recruiter_status,
                recruiter_has_bonus=bool(row.has_bonus),
            )
        )
    return lines


@dataclass(frozen=True)
class Quote:
    """What a researcher is asked to confirm."""

    lines: Sequence[Line]

    @property
    def bonuses(self) -> Decimal:
        return sum((line.bonus for line in self.lines), NOTHING)

    @property
    def rewards(self) -> Decimal:
        return sum((line.reward for line in self.lines), NOTHING)

    @property
    def digest(self) -> str:
        """Sent back with the confirmation, so that only what was seen is done."""
        seen = [(line.session_id, line.payee, line.bonus, line.reward) for line in self.lines]
        return hashlib.sha256(repr(seen).encode()).hexdigest()

    def confirm(self, digest: str) -> None:
        if not self.lines or digest != self.digest:
            raise ConflictError(
                "The list has changed since you saw it, so nothing was done. Look at it again."
            )


def bonuses_owed(ledger: Sequence[Line]) -> Quote:
    return Quote([line for line in ledger if line.is_owed])


def bonuses_to_list(ledger: Sequence[Line]) -> Quote:
    return Quote([ln for ln in ledger if ln.is_owed and ln.payee and not ln.recruiter_has_bonus])


def bonuses_to_send(ledger: Sequence[Line]) -> Quote:
    """Only submissions that Prolific knows: one that it does not would fail the whole batch."""
    return Quote([line for line in bonuses_to_list(ledger).lines if line.recruiter_status])


def submissions_to_approve(ledger: Sequence[Line]) -> Quote:
    waiting = (line for line in ledger if line.recruiter_status == "awaiting_review")
    return Quote([line for line in waiting if line.finished and line.submission_id])
