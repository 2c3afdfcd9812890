"""A study's real participants, with what each is owed and what the recruiter says of them."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal

from sqlalchemy import Connection, func, select

from yoked.db.tables.recruitment import payments, reconciliations, submissions, time_payments
from yoked.db.tables.sessions import recruiter_identities, sessions
from yoked.recruitment.visit_pay import merged_visits
from yoked.sessions.crashes import CRASHED, LOST_MS
from yoked.sessions.life import DUE, EARLY, PAID_FROM, TAKES_NEW_TRIALS
from yoked.studies.recruiting import Outcome, PaySettings
from yoked.studies.store import Study
from yoked.studies.versions import list_versions

NOTHING = Decimal("0.00")

GAVE_UP = ("returned", "timed_out", "rejected", "screened_out")
"""The statuses at Prolific that free a place."""
CLAIMS_COMPLETION = ("awaiting_review", "approved", "partially_approved")
AUTOMATIC_APPROVAL = timedelta(days=21)
SETTLING_TIME = timedelta(minutes=10)
"""Prolific works in the background, so until then a result's absence there proves nothing."""
_GRACE = timedelta(days=1)
"""After both the window and the last sign of life, for someone who came back and broke off."""
_MAY_GO_ON = (
    EARLY
    | DUE
    | (CRASHED & sessions.c.erased_at.is_(None) & (func.now() < sessions.c.last_seen_at + _GRACE))
    | (
        sessions.c.status.in_(TAKES_NEW_TRIALS)
        & (func.now() < func.greatest(sessions.c.closes_at, sessions.c.last_seen_at) + _GRACE)
        & (sessions.c.visit > 1)
    )
)


def to_cents(amount: Decimal) -> Decimal:
    return amount.quantize(NOTHING, ROUND_HALF_UP)


def bonus_for(points: int, pay: PaySettings) -> Decimal:
    return to_cents(min(max(points, 0) * pay.bonus_per_point, pay.bonus_cap))


@dataclass(frozen=True, kw_only=True)
class Line:
    session_id: int
    participant: str
    status: str
    screen_out_reason: Outcome | None
    consented_at: datetime
    last_seen_at: datetime
    finished_at: datetime | None
    """Also set for those who were then excluded, or withdrew: they are paid all the same.
    In a design with waits it is the end of the first visit, which is the recruiter's study."""
    crashed: bool
    """An uploaded experiment broke down after they had begun to work. They are owed for that."""
    lost_ms: float | None
    """The time that crashes cost them, by their browser's clock. None if there was none."""
    paid_ms: float | None
    """How much of that a researcher has marked as paid. None if there is no such mark."""
    may_go_on: bool
    """They may yet do another visit or run. A bonus is paid once, so theirs has to wait."""
    points: int
    pay: PaySettings
    """That of the version that the session began with."""
    merged_rewards: Decimal
    """Those of later visits whose trials they finished without the wait."""
    payee: str | None
    """Whom the recruiter knows, or on an open link the participant's code. None once removed."""
    submission_id: str | None
    project_id: str | None
    batch_id: int | None
    batch_amount: Decimal | None
    compared: bool
    """They had begun by the last comparison with Prolific."""
    recruiter_status: str | None
    recruiter_study_id: str | None
    recruiter_bonus: Decimal | None
    """What Prolific shows as paid to them, by anyone. None if it has not said."""
    bonus_for_time: Decimal
    bonus_for_points: Decimal
    """How a researcher has split that total, for someone who crashed."""

    @property
    def finished(self) -> bool:
        return self.finished_at is not None

    @property
    def time_was_paid(self) -> bool:
        return self.paid_ms is not None

    @property
    def all_time_was_paid(self) -> bool:
        """They may have begun again since the mark, and crashed again."""
        return self.paid_ms is not None and self.paid_ms >= (self.lost_ms or 0)

    @property
    def is_marked(self) -> bool:
        return self.time_was_paid or bool(self.bonus_for_time or self.bonus_for_points)

    @property
    def ever_crashed(self) -> bool:
        return self.lost_ms is not None or self.is_marked

    @property
    def unpaid_minutes(self) -> int:
        """Never more than the server itself has seen pass."""
        seen = (self.last_seen_at - self.consented_at).total_seconds()
        unpaid = ((self.lost_ms or 0) - (self.paid_ms or 0)) / 1000
        return math.ceil(max(min(unpaid, seen), 0) / 60)

    @property
    def is_approved(self) -> bool:
        return self.recruiter_status in ("approved", "partially_approved")

    @property
    def awaits_pay_for_time(self) -> bool:
        return self.crashed and not (self.is_approved or self.all_time_was_paid)

    @property
    def doubt(self) -> str:
        """Prolific shows only a total. This says why, after a crash, that cannot be split."""
        total, for_time = self.recruiter_bonus, self.bonus_for_time
        if total is None or not self.ever_crashed:
            return ""
        shown = f"Prolific shows {total} in all"
        if total < for_time:
            marked = f"the {for_time} marked as paid for their time"
            return f"{shown}, which is less than {marked}. Compare again, or correct the amount."
        by_hand, in_batch = self.bonus_for_points, self.batch_amount or NOTHING
        if total - for_time in (NOTHING, by_hand, in_batch, by_hand + in_batch):
            return ""
        listed = f", and batch {self.batch_id} lists {in_batch}" if self.batch_id else ""
        return f"{shown}{listed}. Enter how much of that total was for their time after a crash."

    @property
    def promised_pay(self) -> bool:
        """Whether or not they have earned it yet."""
        return bool(self.pay.reward or self.pay.later_reward or self.pay.bonus_per_point)

    @property
    def bonus(self) -> Decimal:
        if self.may_go_on or not (self.finished or self.crashed):
            return NOTHING
        return bonus_for(self.points, self.pay) + self.merged_rewards

    @property
    def bonus_shown(self) -> Decimal:
        """What Prolific shows as paid, apart from anything that may be pay for their time."""
        if self.doubt or self.recruiter_bonus is None:
            return NOTHING
        return self.recruiter_bonus - self.bonus_for_time

    @property
    def shown_in_words(self) -> str:
        return f"{self.bonus_shown}{' beyond the pay for their time' * bool(self.bonus_for_time)}"

    @property
    def due(self) -> Decimal:
        return max(self.bonus - self.bonus_shown, NOTHING)

    @property
    def outstanding(self) -> Decimal:
        """What Prolific has yet to show. A batch stands even if they start again and earn less."""
        return max(self.due, (self.batch_amount or NOTHING) - self.bonus_shown)

    @property
    def is_confirmed(self) -> bool:
        return not self.outstanding

    @property
    def is_owed(self) -> bool:
        return self.due > 0 and self.batch_id is None

    @property
    def is_unknown_to_recruiter(self) -> bool:
        return self.compared and self.recruiter_status is None

    @property
    def was_turned_away(self) -> bool:
        """They left with a code, though not that of a finisher."""
        return not self.finished and self.status in ("screened_out", "withdrawn")


def read_ledger(connection: Connection, study: Study) -> list[Line]:
    versions = {version.id: version for version in list_versions(connection, study_id=study.id)}
    compared_at = select(reconciliations.c.reconciled_at).filter_by(study_id=study.id)
    compared = func.coalesce(sessions.c.consented_at <= compared_at.scalar_subquery(), False)
    rows = connection.execute(
        select(
            sessions.c.id.label("session_id"),
            *sessions.c["version_id", "participant", "status", "screen_out_reason"],
            *sessions.c["consented_at", "last_seen_at", "points", "arm"],
            sessions.c.finished_at.is_not(None).label("did_every_visit"),
            PAID_FROM.label("finished_at"),
            CRASHED.label("crashed"),
            LOST_MS.label("lost_ms"),
            func.coalesce(_MAY_GO_ON, False).label("may_go_on"),
            *recruiter_identities.c["person_id", "submission_id", "project_id"],
            payments.c.batch_id,
            payments.c.amount.label("batch_amount"),
            compared.label("compared"),
            submissions.c.status.label("recruiter_status"),
            submissions.c.prolific_study_id.label("recruiter_study_id"),
            submissions.c.bonus.label("recruiter_bonus"),
            time_payments.c.paid_ms,
            func.coalesce(time_payments.c.bonus_for_time, NOTHING).label("bonus_for_time"),
            func.coalesce(time_payments.c.bonus_for_points, NOTHING).label("bonus_for_points"),
        )
        .select_from(
            sessions.outerjoin(recruiter_identities)
            .outerjoin(payments)
            .outerjoin(submissions)
            .outerjoin(time_payments)
        )
        .where(sessions.c.study_id == study.id, sessions.c.kind == "real", ~sessions.c.imported)
        .order_by(sessions.c.id)
    )
    lines = []
    for row in rows:
        values = row._asdict()
        version, person_id = versions[values.pop("version_id")], values.pop("person_id")
        spec, arm = version.spec, version.task_for(shortened=False, arm=values.pop("arm"))
        merged = merged_visits(version.task, arm) if values.pop("did_every_visit") else 0
        values["merged_rewards"] = to_cents(merged * spec.pay.later_reward)
        payee = row.participant if spec.recruiter.name == "open" else person_id
        lines.append(Line(pay=spec.pay, payee=payee, **values))
    return lines
