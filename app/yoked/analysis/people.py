"""From trials to a person's measures and twins. The worker and `yoked analyse` both use this."""

from collections.abc import Sequence
from dataclasses import replace

from yoked.analysis.answers import curve_detail
from yoked.analysis.training import train, trials_due
from yoked.tasks.factors import arm_of
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Person, SessionData, Summary, TwinRecord
from yoked.tasks.twins import Twin

INCOMPLETE = "incomplete"


def assess(task: AnyTask, session: SessionData, *, finished: bool) -> Person:
    """Without twins. The exclusion is the design's, and is settled only once they finish."""
    task = arm_of(task, session.arm)
    whole = session.first(task.whole_phase_trials(len(session.trials)))
    exclusion = None
    if finished:
        complete = len(whole.trials) >= task.fewest_trials()
        exclusion = task.exclusion(session) if complete else INCOMPLETE
    summary = task.summarise(whole)
    curve = curve_detail(task, whole.trials["accuracy"].to_numpy())
    return Person(
        participant=session.participant,
        condition=session.cell,
        summary=Summary(summary.measures, summary.detail | curve),
        exclusion=exclusion,
    )


def train_all(task: AnyTask, twins: Sequence[Twin], session: SessionData) -> dict[str, TwinRecord]:
    """Each twin that has trials to learn from, without its answers."""
    due = (twin for twin in twins if trials_due(task, twin, len(session.trials)))
    return {twin.key: replace(train(task, twin, session), answers={}) for twin in due}
