"""From trials to a person's measures and twins. The worker and `yoked analyse` both use this."""

from collections.abc import Sequence
from dataclasses import replace

from yoked.analysis.answers import curve_detail
from yoked.analysis.training import train, trials_due
from yoked.tasks.factors import arm_of
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Json, Person, SessionData, Summary, TwinRecord
from yoked.tasks.remix import DEFAULT
from yoked.tasks.twins import Twin

INCOMPLETE = "incomplete"
BLOCKS = "adaptive_blocks"
"""In a person's detail: how many they played, and how many of those were defaults."""


def assess(task: AnyTask, session: SessionData, *, finished: bool) -> Person:
    """Without twins. The exclusion is the design's, and is settled only once they finish."""
    task = arm_of(task, session.arm)
    whole = session.first(task.whole_phase_trials(len(session.trials)))
    exclusion = None
    if finished:
        complete = len(whole.trials) >= task.fewest_trials()
        exclusion = task.exclusion(session) if complete else INCOMPLETE
    summary = task.summarise(whole)
    curve = curve_detail(task, task.analysed(whole.trials)["accuracy"].to_numpy())
    return Person(
        participant=session.participant,
        condition=session.cell,
        summary=Summary(summary.measures, {**summary.detail, **curve, **_blocks(task, whole)}),
        exclusion=exclusion,
    )


def _blocks(task: AnyTask, session: SessionData) -> Json:
    """A yoked partner has none."""
    firsts = [each.trials.start for each in task.remix.blocks]
    if not (firsts := [index for index in firsts if index < len(session.trials)]):
        return {}
    played = session.trials["played_alternative"][firsts].drop_nulls().to_list()
    return {BLOCKS: [len(played), played.count(DEFAULT)]} if played else {}


def train_all(task: AnyTask, twins: Sequence[Twin], session: SessionData) -> dict[str, TwinRecord]:
    """Each twin that has trials to learn from, without its answers."""
    due = (twin for twin in twins if trials_due(task, twin, len(session.trials)))
    return {twin.key: replace(train(task, twin, session), answers={}) for twin in due}
