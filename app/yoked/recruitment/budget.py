"""How many places a study still needs at its recruiter, and what they will cost."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from sqlalchemy import Connection

from yoked.recruitment.expected import cost_of, most_visits
from yoked.recruitment.ledger import CLAIMS_COMPLETION, GAVE_UP, Line
from yoked.recruitment.reconcile import last_reconciliation
from yoked.sessions.balance import Balance, count_places
from yoked.studies.store import Study

_FEWEST_FOR_A_RATE = 10


@dataclass(frozen=True, kw_only=True)
class Budget:
    balance: Balance
    to_add: int
    """Places beyond those taken. No more than are sure to be needed, or than the cap allows."""
    total_places: int
    """To set at the recruiter, where people of no use to the targets hold places too."""
    cost: Decimal
    """Zero where the reward is not known."""
    beyond_cap: int
    exclusion_rate: float | None
    likely_to_add: int
    """With the further exclusions that the rate so far suggests."""
    likely_cost: Decimal


def read_budget(connection: Connection, study: Study, ledger: Sequence[Line]) -> Budget:
    spec = study.version.spec
    balance = count_places(connection, version=study.version)
    pay, reward = spec.pay, spec.pay.reward
    held = sum(line.finished or line.status == "running" for line in ledger)
    if spec.recruiter.name == "prolific":
        held = sum(map(_holds_a_place_at_prolific, ledger))
        if reconciled := last_reconciliation(connection, study):
            held += reconciled.claims_without_session
            reward = reconciled.reward or reward
    allowed = min(balance.free, max(balance.max_enrolments - balance.enrolled, 0))
    to_add = min(allowed, balance.fillable())
    usable = sum(places.usable for places in balance.places.values())
    excluded = sum(places.excluded for places in balance.places.values())
    known = usable > 0 and usable + excluded >= _FEWEST_FOR_A_RATE
    likely = math.ceil(balance.free * (usable + excluded) / usable) if known else balance.free
    # The cost counts every later reward already.
    bonuses = [ln.bonus - ln.merged_rewards for ln in ledger if ln.finished and not ln.may_go_on]
    bonus = sum(bonuses, Decimal(0)) / len(bonuses) if bonuses else pay.bonus_cap
    paid, visits = pay.model_copy(update={"reward": reward}), most_visits(study.version.task)
    return Budget(
        balance=balance,
        to_add=to_add,
        total_places=held + to_add,
        cost=cost_of(to_add, paid, visits=visits, bonus=bonus),
        beyond_cap=balance.free - allowed,
        exclusion_rate=excluded / (usable + excluded) if known else None,
        likely_to_add=likely,
        likely_cost=cost_of(likely, paid, visits=visits, bonus=bonus),
    )


def _holds_a_place_at_prolific(line: Line) -> bool:
    """Someone who was turned away keeps theirs until they return it."""
    # A submission whose identifiers are gone is counted among those that match no session.
    unmatched = line.is_unknown_to_recruiter or (line.compared and not line.payee)
    if unmatched or line.recruiter_status in GAVE_UP:
        return False
    claimed = line.recruiter_status in CLAIMS_COMPLETION
    return claimed or line.finished or line.was_turned_away or line.status == "running"
