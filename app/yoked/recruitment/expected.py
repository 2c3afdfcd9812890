"""What a design will take in time and money, before anyone has taken part."""

from decimal import Decimal

from yoked.recruitment.ledger import to_cents
from yoked.studies.recruiting import PaySettings
from yoked.tasks.factors import arms_of
from yoked.tasks.protocol import AnyTask
from yoked.tasks.visits import visits_of

MINUTES_BESIDE_THE_TRIALS = 5


def most_visits(task: AnyTask) -> int:
    return max(len(visits_of(arm)) for arm in arms_of(task).values())


def cost_of(
    people: int, pay: PaySettings, *, visits: int = 1, bonus: Decimal | None = None
) -> Decimal:
    """Of that many finishers, by default with the largest bonus. Zero without a known reward."""
    each = (
        pay.reward + (visits - 1) * pay.later_reward + (pay.bonus_cap if bonus is None else bonus)
    )
    return to_cents(people * each * (1 + pay.fee_percent / 100) * bool(pay.reward))
