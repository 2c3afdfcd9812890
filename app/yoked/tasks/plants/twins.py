"""Trains the live, rich and lazy twins."""

import zlib
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING

import numpy as np

from yoked.networks import linear
from yoked.networks.lessons import Stage, Trace, Weights, draw_start, scale_start
from yoked.stats.circular import accuracy, wrap
from yoked.tasks.plants.course import Course, read_course
from yoked.tasks.plants.settings import PICTURES, PlantSettings, TwinSettings
from yoked.tasks.plants.twin_measures import first_pass, plan_stages, summarise_twin
from yoked.tasks.records import SessionData, TrainedTwin, TwinSpec

if TYPE_CHECKING:
    import torch

OUTPUTS = 4
"""Cosine and sine for summer, then for winter."""


def train(
    settings: PlantSettings, twin: TwinSpec, sessions: Sequence[SessionData]
) -> list[TrainedTwin]:
    relu = settings.twins.architecture == "relu"
    return [
        _trained_twin(session, course, stages, traces, relu=relu)
        for session, course, stages, traces in _run(settings, twin, sessions)
    ]


def as_module(settings: PlantSettings, twin: TwinSpec, session: SessionData) -> "torch.nn.Module":
    """Maps a one-hot picture to cosine and sine of its summer place, then of its winter place."""
    from yoked.networks.two_layer_module import two_layer_module

    [(_, _, _, traces)] = _run(settings, twin, [session])
    relu = settings.twins.architecture == "relu"
    start = first_weights(settings.twins, twin.name, session.seed)
    if not traces:
        weights = start
    elif relu:
        weights = traces[-1].weights
    else:
        weights = linear.restore_width(traces[-1].weights, start)
    return two_layer_module(weights, inputs=PICTURES, relu=relu)


def unit_start(name: str, seed: int, width: int) -> Weights:
    """Both protocols start from the same weights, so they differ only in what they are taught."""
    random = np.random.default_rng([seed, zlib.crc32(name.encode())])
    return draw_start(random, inputs=PICTURES, outputs=OUTPUTS, width=width)


def first_weights(settings: TwinSettings, name: str, seed: int) -> Weights:
    return scale_start(
        unit_start(name, seed, settings.hidden_units),
        inputs=PICTURES,
        input_scale=settings.regime(name).init_scale,
        output_scale=settings.output_init_scale,
    )


# The live twin is trained again after every trial, and its start costs more than its training.
@lru_cache(maxsize=4096)
def _reduced_weights(settings: TwinSettings, name: str, seed: int) -> Weights:
    return linear.reduce_width(first_weights(settings, name, seed))


def _run(
    settings: PlantSettings, twin: TwinSpec, sessions: Sequence[SessionData]
) -> list[tuple[SessionData, Course, list[Stage], list[Trace]]]:
    network = settings.twins
    _, rate, passes = network.regime(twin.name)
    courses = [read_course(settings, session.trials) for session in sessions]
    plans = [plan_stages(course, twin.protocol, passes) for course in courses]
    if network.architecture == "relu":
        from yoked.networks.relu import train_cohort

        starts = [first_weights(network, twin.name, session.seed) for session in sessions]
        traces = train_cohort(starts, rate, plans)
    else:
        traces = [
            linear.train_one(_reduced_weights(network, twin.name, session.seed), rate, stages)
            for session, stages in zip(sessions, plans, strict=True)
        ]
    return list(zip(sessions, courses, plans, traces, strict=True))


def _trained_twin(
    session: SessionData, course: Course, stages: list[Stage], traces: list[Trace], *, relu: bool
) -> TrainedTwin:
    responses, accuracies = np.full((2, len(session.trials)), np.nan)
    diverged = bool(traces and traces[-1].diverged)
    if traces:
        answers = first_pass(stages, traces)
        responses[: len(course)] = wrap(answers)
        accuracies[: len(course)] = accuracy(answers - course.location)
    return TrainedTwin(
        answers={"accuracy": accuracies, "response_rad": responses},
        summarise=partial(summarise_twin, course, session.condition, stages, traces, relu=relu),
        diverged=diverged,
    )
