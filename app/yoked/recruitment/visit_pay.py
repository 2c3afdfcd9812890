"""Keeps pay equal between arms that do the same trials in fewer or more visits."""

from yoked.tasks.factors import arms_of
from yoked.tasks.protocol import AnyTask
from yoked.tasks.visits import visits_of


def merged_visits(task: AnyTask, arm: AnyTask) -> int:
    """How many more visits another arm of the task takes over this arm's number of trials.

    The recruiter pays by the visit, so their rewards have to come with the bonus.
    """
    own = visits_of(arm)
    others = map(visits_of, arms_of(task).values())
    most = max(sum(visit.start < own[-1].stop for visit in visits) for visits in others)
    return max(most - len(own), 0)
