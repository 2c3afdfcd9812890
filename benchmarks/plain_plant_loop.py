"""The baseline for plant twins: the training loop that anyone would first write in PyTorch."""

from collections.abc import Sequence
from time import perf_counter

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from yoked.analysis.players import play_offline
from yoked.analysis.training import twin_module
from yoked.lessons import Lessons, Stage
from yoked.papers.holton.task import HoltonTask
from yoked.tasks.defaults import session_stages
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import SessionData
from yoked.tasks.twins import Twin

PLANTS = HoltonTask(PlantSettings())


def plain_loop(
    model: nn.Module, optimiser: torch.optim.Optimizer, lessons: Lessons, stages: Sequence[Stage]
) -> NDArray[np.float32]:
    """Trains `model`. Returns every output at every step, before its update."""
    criterion, outputs = nn.MSELoss(), []
    for stage in stages:
        part = lessons[stage.rows]
        trials = [
            (torch.tensor(shown), 2 * int(season), torch.tensor(target), not np.isnan(target[0]))
            for shown, season, target in zip(part.inputs, part.question, part.targets, strict=True)
        ]
        for one_hot, first, target, taught in trials * len(stage.recorded):
            output = model(one_hot)
            outputs.append(output.detach())
            if taught:
                optimiser.zero_grad()
                criterion(output[first : first + 2], target).backward()
                optimiser.step()
    return torch.stack(outputs).numpy()


def whole_session(task: AnyTask, condition: str, seed: int) -> SessionData:
    """The first simulated participant from `seed` on who does not drop out."""
    while len((session := play_offline(task, condition, seed)).trials) < task.phase_ends()[-1]:
        seed += 1
    return session


def rich_twin(architecture: str = "linear") -> Twin:
    twins = PLANTS.twins({"rich": {"architecture": architecture}})
    return next(twin for twin in twins if twin.key == "rich/published")


def plain_seconds(
    model: nn.Module,
    optimiser: torch.optim.Optimizer,
    session: SessionData,
    lessons: Lessons,
    passes: int,
) -> float:
    """On one thread, after a pass that is not timed."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    plain_loop(model, optimiser, lessons, session_stages(session, lessons, 1))
    stages, start = session_stages(session, lessons, passes), perf_counter()
    plain_loop(model, optimiser, lessons, stages)
    seconds = perf_counter() - start
    torch.set_num_threads(threads)
    return seconds


def plain_twin_seconds(architecture: str = "linear", task: AnyTask = PLANTS) -> float:
    """The time of one rich twin in the plain loop. The paper's design has 36,000 steps."""
    twin, session = rich_twin(architecture), whole_session(task, "far", 0)
    layers = twin_module(task, twin, session.first(0)).children()
    model = nn.Sequential(*(layer for layer in layers if not isinstance(layer, nn.Identity)))
    optimiser = torch.optim.SGD(model.parameters(), lr=twin.settings["learning_rate"])
    lessons = task.lessons_for(session.trials, twin.protocol, None)
    return plain_seconds(model, optimiser, session, lessons, twin.settings["passes"])
