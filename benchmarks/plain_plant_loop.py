"""The baseline for plant twins: the training loop that anyone would first write in PyTorch."""

from collections.abc import Sequence
from time import perf_counter

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from yoked.networks.lessons import Stage, Weights
from yoked.analysis.players import play_offline
from yoked.tasks.plants.course import read_course
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.plants.task import PlantsTask
from yoked.tasks.plants.twin_measures import plan_stages
from yoked.tasks.plants.twins import first_weights
from yoked.tasks.records import SessionData


def plain_loop(
    weights: Weights, learning_rate: float, stages: Sequence[Stage], *, relu: bool = False
) -> tuple[NDArray[np.float32], nn.Sequential]:
    """Every output at every step, before its update, and the trained model."""
    inputs, width = stages[0].lessons.input_count, weights.shape[1]
    hidden = nn.Linear(inputs, width, bias=False)
    readout = nn.Linear(width, len(weights) - inputs, bias=False)
    hidden.weight.data = torch.tensor(weights[:inputs].T).contiguous()
    readout.weight.data = torch.tensor(weights[inputs:])
    model = nn.Sequential(hidden, nn.ReLU(), readout) if relu else nn.Sequential(hidden, readout)
    optimiser = torch.optim.SGD(model.parameters(), lr=learning_rate)
    criterion = nn.MSELoss()

    outputs = []
    for stage in stages:
        lessons = stage.lessons
        trials = [
            (torch.eye(inputs)[shown], 2 * int(head), torch.tensor(target), not np.isnan(target[0]))
            for shown, head, target in zip(
                lessons.inputs, lessons.heads, lessons.targets, strict=True
            )
        ]
        for one_hot, first, target, taught in trials * len(stage.recorded):
            output = model(one_hot)
            outputs.append(output.detach())
            if taught:
                optimiser.zero_grad()
                criterion(output[first : first + 2], target).backward()
                optimiser.step()
    return torch.stack(outputs).numpy(), model


def whole_session(task: PlantsTask, condition: str, seed: int) -> SessionData:
    """The first simulated participant from `seed` on who does not drop out."""
    while len((session := play_offline(task, condition, seed)).trials) < task.phase_ends()[-1]:
        seed += 1
    return session


def plain_twin_seconds(*, relu: bool = False) -> float:
    """The time that one rich twin of 36,000 steps takes in the plain loop, on one thread."""
    settings = PlantSettings()
    course = read_course(settings, whole_session(PlantsTask(settings), "far", 0).trials)
    weights, rate = first_weights(settings.twins, "rich", 0), settings.twins.learning_rate
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    plain_loop(weights, rate, plan_stages(course, "published", 1), relu=relu)
    stages = plan_stages(course, "published", settings.twins.passes)
    start = perf_counter()
    plain_loop(weights, rate, stages, relu=relu)
    seconds = perf_counter() - start
    torch.set_num_threads(threads)
    return seconds
