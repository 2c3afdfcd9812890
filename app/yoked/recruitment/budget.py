"""How many places a study still needs at its recruiter, and what they will cost."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from yoked.recruitment.ledger import Line, to_cents
from yoked.sessions.balance import Balance
from yoked.studies.recruiting import PaySettings

_FEWEST_FOR_A_RATE = 10


@dataclass(frozen=True, kw_only=True)
class Budget:
    to_add: int
    """Places beyond those taken. No more than are sure to be needed, or than the cap allows."""
    total_places: int
    cost: Decimal
    beyond_cap: int
    exclusion_rate: float | None
    likely_to_add: int
    """With the further exclusions that the rate so far suggests."""
    likely_cost: Decimal


def plan_places(balance: Balance, ledger: Sequence[Line], pay: PaySettings) -> Budget:
    to_add = min(balance.free, max(balance.max_enrolments - balance.enrolled, 0))
    usable = sum(places.usable for places in balance.places.values())
    excluded = sum(places.excluded for places in balance.places.values())
    known = usable > 0 and usable + excluded >= _FEWEST_FOR_A_RATE
    likely = math.ceil(balance.free * (usable + excluded) / usable) if known else balance.free
    bonuses = [line.bonus for line in ledger if line.finished]
    bonus = sum(bonuses, Decimal(0)) / len(bonuses) if bonuses else pay.bonus_cap
    each = (pay.reward + bonus) * (1 + pay.fee_percent / 100)
    return Budget(
        to_add=to_add,
        total_places=balance.enrolled + to_add,
        cost=to_cents(to_add * each),
        beyond_cap=balance.free - to_add,
        exclusion_rate=excluded / (usable + excluded) if known else None,
        likely_to_add=likely,
        likely_cost=to_cents(likely * each),
    )
