"""Plant twins against the plain PyTorch loop, in one run and on one thread.

The baseline trains one rich twin of 36,000 steps with `nn.Linear` and `optim.SGD`. Yoked's time
for one twin is that of `task.train` on sessions that it has not seen, so it includes reading the
trials, drawing the weights and reducing them to sixteen dimensions. Compilation is left out, as it
happens once per installation. The lane kernel is timed on weights that are already drawn.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np

from benchmarks.figure import Figure, best_seconds
from benchmarks.plain_plant_loop import plain_twin_seconds, whole_session
from yoked.networks.linear import reduce_width, train_lanes
from yoked.tasks.plants.course import read_course
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.plants.task import PlantsTask
from yoked.tasks.plants.twin_measures import plan_stages
from yoked.tasks.plants.twins import first_weights

_BATCH = 64
_TARGET_RATIO = 8_000


def run() -> Iterator[Figure]:
    settings = PlantSettings()
    task = PlantsTask(settings)
    twins = {twin.key: twin for twin in task.twins()}
    session = whole_session(task, "far", 0)
    seeds = count()

    def train_new_sessions() -> None:
        sessions = [replace(session, seed=next(seeds)) for _ in range(_BATCH)]
        task.train(twins["rich/published"], sessions)

    plain = plain_twin_seconds()
    yield Figure("One 36,000-step twin, plain PyTorch loop", f"{plain:.1f} s")

    one = best_seconds(train_new_sessions, repeats=10) / _BATCH
    yield Figure(
        "The same twin in Yoked, from its trials",
        _against(plain, one),
        f"{_TARGET_RATIO:,}×",
        plain / one >= _TARGET_RATIO,
    )

    stages = plan_stages(read_course(settings, session.trials), "published", settings.twins.passes)
    starts = reduce_width(np.stack([first_weights(settings.twins, "rich", n) for n in range(64)]))
    rate = settings.twins.learning_rate
    lanes = best_seconds(lambda: train_lanes(starts, rate, stages), repeats=10) / len(starts)
    yield Figure("Each of 64 such networks on one schedule", _against(plain, lanes))

    cohort = [replace(session, seed=seed) for seed in range(500)]
    live = best_seconds(lambda: task.train(twins["live/as_seen"], cohort), repeats=5)
    yield Figure("Retraining the live twins of 500 whole sessions", f"{live * 1e3:.0f} ms")


def _against(plain_seconds: float, seconds: float) -> str:
    return f"{seconds * 1e3:.2f} ms, {plain_seconds / seconds:,.0f}× faster"
