"""The paper's network results, from generated schedules and no participants."""

from collections.abc import Callable

import numpy as np
import polars as pl

from yoked.tasks.charts import MEANS_KEY
from yoked.tasks.columns import table_schema
from yoked.tasks.panels import Panel
from yoked.tasks.plants.results.behaviour import (
    interference_figure,
    interference_tests,
    transfer_figure,
    transfer_tests,
)
from yoked.tasks.plants.results.cohorts import Cohort, means_table, twin_cohort
from yoked.tasks.plants.results.networks import geometry_panel, loss_panel
from yoked.tasks.plants.results.profiles import profile_figures, profile_table, regime_tests
from yoked.tasks.plants.results.published import NETWORKS
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Learner, SessionData, Summary


def replicate(task: AnyTask, seed: int, progress: Callable[[float], None]) -> list[Panel]:
    """As many rich and lazy twins as the paper had, under its protocol."""
    random = np.random.default_rng(seed)
    learners: list[Learner] = []
    for condition, count in NETWORKS.items():
        seeds = random.integers(2**48, size=count).tolist()
        learners += _train(task, [_unplayed_session(task, condition, each) for each in seeds])
        progress(len(learners) / sum(NETWORKS.values()))
    rich, lazy = (
        twin_cohort(task.settings, learners, f"{name}/published") for name in ("rich", "lazy")
    )
    return [
        _behaviour_panel(rich, lazy),
        loss_panel(task.settings, rich, lazy),
        geometry_panel(rich, lazy),
        Panel(
            name="regimes",
            title="Rich and lazy twins in Near",
            note=MEANS_KEY,
            figures=profile_figures({}, rich, lazy),
            tables=[profile_table({}, rich, lazy)],
            comparisons=regime_tests(rich, lazy),
        ),
    ]


def _unplayed_session(task: AnyTask, condition: str, seed: int) -> SessionData:
    steps = task.draw_schedule(condition, seed)
    rows = [{**vars(step), "trial_index": index} for index, step in enumerate(steps)]
    trials = pl.DataFrame(rows, schema=table_schema(task.trial_model))
    return SessionData(participant=str(seed), condition=condition, seed=seed, trials=trials)


def _train(task: AnyTask, sessions: list[SessionData]) -> list[Learner]:
    trained = {
        twin.key: task.train(twin, sessions)
        for twin in task.twins()
        if twin.protocol == "published"
    }
    return [
        Learner(
            participant=session.participant,
            condition=session.condition,
            summary=Summary({}),
            twins={
                key: twins[index].summarise()
                for key, twins in trained.items()
                if not twins[index].diverged
            },
        )
        for index, session in enumerate(sessions)
    ]


def _behaviour_panel(rich: Cohort, lazy: Cohort) -> Panel:
    twins = [rich, lazy]
    generated = sum(NETWORKS.values())
    return Panel(
        name="behaviour",
        title="Transfer and interference",
        note=f"A rich and a lazy twin on each of {generated} generated schedules, trained on the "
        f"true locations. Diverged, and left out: {2 * generated - rich.size - lazy.size}.",
        figures=[transfer_figure(twins, "transfer"), interference_figure(twins, "interference")],
        tables=[
            means_table(twins, "transfer", "Transfer"),
            means_table(twins, "interference", "Interference"),
        ],
        comparisons=[*transfer_tests(rich), *interference_tests(rich)],
    )
