"""300 people at once, each with a live twin from a lab's own torch module.

It is the `crowd` benchmark, with `examples/models/tanh_net.py` added to both studies' twins. The
lag is that twin's, which is trained in a process of its own beside the built-in twins.
"""

from collections.abc import Iterator

import numpy as np

from benchmarks.bench_crowd import Crowd
from benchmarks.figure import Figure
from benchmarks.twins import with_example_models
from tests.support.rig import open_rig

PEOPLE, TARGET_MS = 300, 1_000


def run() -> Iterator[Figure]:
    with with_example_models(), open_rig() as rig:
        twins = {"lab": {"model": "tanh_net", "learning_rate": 0.02}}
        studies = [rig.add_study(slug=task, task=task, twins=twins) for task in ("plants", "seeds")]
        crowd = Crowd(rig, rig.serve(), studies, "lab")
        rig.start("worker")
        crowd.grow_to(PEOPLE)
        result = crowd.play_while_watched()
    lag_ms = 1000 * np.percentile(result.lag_s, 95)
    yield Figure(
        f"{PEOPLE} participants with a lab's torch module as a live twin: errors, p95 lag",
        f"{result.errors}, {lag_ms:,.0f} ms",
        f"0, {TARGET_MS:,} ms",
        bool(not result.errors and lag_ms < TARGET_MS),
    )
