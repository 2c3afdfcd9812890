"""A lab's torch module in a sweep, against the same module in the plain PyTorch loop.

The module is `examples/models/tanh_net.py`, on plants, where it has 12 inputs, 50 hidden units and
4 outputs. A sweep's time is that of `Grid.train`, job by job: sending the trials to the model's
process, building the modules, training them and taking every measure. The plain loop only trains.
Each grid is run once beforehand, so that starting that process and compiling are left out.

The small grid has 7 learning rates, on 36 people. The large one has 256 points, with 16
values of a setting that the constructor takes, on 4 people.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from benchmarks.figure import Figure, best_seconds
from benchmarks.plain_plant_loop import PLANTS, plain_seconds, whole_session
from benchmarks.twins import with_example_models
from yoked.analysis.grid import Grid, make_grid
from yoked.analysis.training import twin_module
from yoked.models.running import Batching
from yoked.tasks.records import SessionData

_PASSES, _RATE = 10, 0.02
_TARGETS: dict[Batching, int] = {"compiled": 200, "eager": 40}
_SMALL = {"learning_rate": np.geomspace(0.002, 0.05, 7).tolist()}
_LARGE = {
    "gain": np.geomspace(0.25, 2, 16).tolist(),
    "learning_rate": np.geomspace(0.002, 0.05, 16).tolist(),
}


def run() -> Iterator[Figure]:
    sessions = [whole_session(PLANTS, PLANTS.conditions()[n % 3], 100 * n) for n in range(36)]
    with with_example_models():
        for passes in (_PASSES, 1):
            twins = PLANTS.twins({"lab": {"model": "tanh_net", "passes": passes}})
            module = twin_module(PLANTS, twins[-1], sessions[0].first(0))
            optimiser = torch.optim.SGD(module.parameters(), lr=_RATE)
            lessons = PLANTS.lessons(sessions[0].trials)
            plain = (
                plain_seconds(module, optimiser, sessions[0], lessons, _PASSES) * passes / _PASSES
            )
            for levels, people in ((_SMALL, sessions), (_LARGE, sessions[:4])):
                grid = make_grid(PLANTS, twins, twin="lab", levels=levels)
                grid = grid.sized_for(PLANTS, len(people))
                for batching, target in _TARGETS.items():
                    sweep = partial(_sweep, replace(grid, batching=batching), people)
                    sweep()
                    each = best_seconds(sweep, repeats=2) / grid.size / len(people)
                    yield Figure(
                        f"A lab's torch twin of {passes * len(lessons):,} steps in a sweep of "
                        f"{grid.size} points, {'with' if batching == 'compiled' else 'without'} "
                        "a compiler",
                        f"{each * 1e3:.2f} ms, {plain / each:.0f}× faster than {plain:.2f} s",
                        f"{target}×",
                        plain / each >= target,
                    )


def _sweep(grid: Grid, sessions: Sequence[SessionData]) -> None:
    for points in grid.runs(PLANTS):
        together = grid.sessions_per_job(PLANTS, points)
        for first in range(0, len(sessions), together):
            swept = grid.train(PLANTS, sessions[first : first + together], points)
            if any(each.diverged.any() for each in swept):
                raise RuntimeError("A twin diverged, and so was not measured.")
