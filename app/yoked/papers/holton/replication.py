"""The paper's network results, from generated schedules and no participants."""

from collections.abc import Callable

import numpy as np
import polars as pl

from yoked.analysis.people import train_all
from yoked.papers.holton.networks import behaviour_parts, geometry_panel, loss_panel
from yoked.papers.holton.profiles import profile_parts, regime_tests, rich_and_lazy
from yoked.papers.holton.published import NETWORKS
from yoked.tasks import Cohorts, Panel, SessionData
from yoked.tasks.charts import MEANS_KEY
from yoked.tasks.columns import table_schema
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Person


def replicate(task: AnyTask, seed: int, progress: Callable[[float], None]) -> list[Panel]:
    """As many rich and lazy twins as the paper had, under its protocol."""
    random, people, generated = np.random.default_rng(seed), [], sum(NETWORKS.values())
    twins = [twin for twin in task.twins({}) if twin.protocol == "published"]
    for condition, count in NETWORKS.items():
        for own_seed in random.integers(2**48, size=count).tolist():
            steps = enumerate(task.draw_schedule(condition, own_seed))
            rows = [{**vars(step), "trial_index": index} for index, step in steps]
            trials = pl.DataFrame(rows, schema=table_schema(task.trial_model))
            session = SessionData(participant="", condition=condition, seed=own_seed, trials=trials)
            people.append(
                Person(participant="", condition=condition, twins=train_all(task, twins, session))
            )
        progress(len(people) / generated)
    sample = Cohorts(task, twins, people)
    rich, lazy = rich_and_lazy(sample, "published")
    figures, tables, tests = behaviour_parts(sample, "")
    by_regime, table = profile_parts(sample, "published")
    return [
        Panel(
            name="behaviour",
            title="Transfer and interference",
            note=f"A rich and a lazy twin on each of {generated} generated schedules, trained on "
            f"the true locations. Diverged, and left out: {2 * generated - len(rich) - len(lazy)}.",
            figures=figures,
            tables=tables,
            comparisons=tests,
        ),
        loss_panel(sample, "published"),
        geometry_panel(sample, "published"),
        Panel(
            name="regimes",
            title="Rich and lazy twins in Near",
            note=MEANS_KEY,
            figures=by_regime,
            tables=[table],
            comparisons=regime_tests(rich, lazy),
        ),
    ]
