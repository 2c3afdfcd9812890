"""What a design will take in time and money, before anyone has taken part."""

import math
from decimal import Decimal

from yoked.recruitment.ledger import to_cents
from yoked.studies.recruiting import PaySettings
from yoked.tasks.protocol import AnyTask

MINUTES_BESIDE_THE_TRIALS = 5


def visit_minutes(task: AnyTask) -> list[int]:
    """About how long the trials of each visit take, in one arm."""
    seconds = [0.0]
    for phase in task.phases():
        if phase.wait_hours:
            seconds.append(0.0)
        seconds[-1] += phase.trials * task.seconds_per_trial(phase.name)
    return [math.ceil(each / 60) for each in seconds] if len(seconds) > 1 else [task.minutes()]


def cost_of(people: int, pay: PaySettings, *, visits: int = 1) -> Decimal:
    """Of that many finishers, with the largest bonus. Zero where the reward is not known."""
    each = (pay.reward + pay.bonus_cap) * (1 + pay.fee_percent / 100) if pay.reward else Decimal(0)
    return to_cents(people * each)
