"""Simulated samples, with no server."""

from dataclasses import replace
from itertools import count, cycle

from yoked.analysis.people import assess
from yoked.analysis.players import play_offline
from yoked.analysis.training import train, trials_due
from yoked.datasets.columns import Participation
from yoked.datasets.dataset import Dataset, RecordedSession
from yoked.studies.validation import bind_task, parse_spec
from yoked.tasks.factors import cells_of


def simulated_dataset(people, *, task="plants", kind="real", settings=None, twins=None, **fields):
    """`people` finishers, dealt to the cells in turn."""
    document = {"slug": "study", "title": "A study", "task": task, "settings": settings or {}}
    spec = parse_spec(document | {"consent": "I agree.", "twins": twins or {}, **fields})
    cells, seeds, sessions = cycle(cells_of(bind_task(spec)).values()), count(), []
    for number, cell in zip(range(people), cells, strict=False):
        plays = (play_offline(cell.task, cell.condition, seed) for seed in seeds)
        data = next(play for play in plays if len(play.trials) == cell.task.phase_ends()[-1])
        facts = Participation(
            participant=f"p{number}",
            kind=kind,
            condition=cell.condition,
            status="finished",
            seed=data.seed,
        )
        sessions.append(
            RecordedSession(facts=facts, trials=data.trials, answers=data.answers, arm=cell.arm)
        )
    return Dataset(versions={1: spec}, sessions=sessions)


def with_twins(task, session, twins=None):
    """The person of a session, with these twins or else with the task's quick ones."""
    twins = twins or [twin for twin in task.twins({}) if not twin.fitted]
    due = [twin for twin in twins if trials_due(task, twin, len(session.trials))]
    trained = {twin.key: train(task, twin, session) for twin in due}
    return replace(assess(task, session, finished=False), twins=trained)
