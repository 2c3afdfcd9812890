"""What a design will take: its people, their minutes, and the money."""

from collections import Counter
from dataclasses import dataclass
from decimal import Decimal

from yoked.recruitment.expected import MINUTES_BESIDE_THE_TRIALS, cost_of
from yoked.recruitment.visit_pay import merged_visits
from yoked.studies.spec import StudySpec
from yoked.studies.versions import targets_of
from yoked.tasks.factors import cells_of
from yoked.tasks.protocol import AnyTask
from yoked.tasks.visits import visits_of
from yoked.web.dashboard.study_form.sketch import Bar, sketch_of


@dataclass(frozen=True)
class ArmOutline:
    """What the people of one arm go through, or those of several that look alike."""

    arms: tuple[str, ...]
    bars: tuple[Bar, ...]
    minutes: tuple[int, ...]
    """In each visit, with the pages around the trials."""


@dataclass(frozen=True, kw_only=True)
class StudyEstimate:
    people: int
    groups: int
    courses: list[ArmOutline]
    cost: Decimal
    """Zero where the reward is not known."""
    currency: str

    @property
    def minutes(self) -> str:
        """For one person, in all visits."""
        totals = sorted({sum(course.minutes) for course in self.courses})
        return f"{totals[0]}–{totals[-1]}" if len(totals) > 1 else str(totals[0])

    @property
    def visits(self) -> int:
        return max(len(course.minutes) for course in self.courses)


def estimate_of(spec: StudySpec, task: AnyTask) -> StudyEstimate:
    """For the cells that have a target."""
    targets, cells = targets_of(spec, task), cells_of(task)
    arms = {cells[name].arm: cells[name].task for name in targets or cells}
    minutes = {
        name: tuple(each.minutes + MINUTES_BESIDE_THE_TRIALS for each in visits_of(arm))
        for name, arm in arms.items()
    }
    alike: dict[tuple[tuple[Bar, ...], tuple[int, ...]], list[str]] = {}
    for name, arm in arms.items():
        alike.setdefault((sketch_of(arm), minutes[name]), []).append(name)
    by_visits = Counter[int]()
    for name, people in targets.items():
        cell = cells[name]
        by_visits[len(minutes[cell.arm]) + merged_visits(task, cell.task)] += people
    costs = [cost_of(people, spec.pay, visits=visits) for visits, people in by_visits.items()]
    return StudyEstimate(
        people=sum(targets.values()),
        groups=len(targets),
        courses=[ArmOutline(tuple(names), *course) for course, names in alike.items()],
        cost=sum(costs, Decimal(0)),
        currency=spec.pay.currency,
    )
