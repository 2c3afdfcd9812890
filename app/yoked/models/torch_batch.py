"""Trains many members of a lab's torch module at once.

Not every module can be: it may keep state, draw random numbers or branch on its data. So a batch is
used only for members of one form, which training leaves as it was, and only once the batch's first
steps have been seen to agree with the plain loop.
"""

import pickle
import random
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from yoked.lessons import Floats, Layout, Lessons, Mask, Probes
from yoked.models import torch_loop
from yoked.models.contract import LEARNING_RATE, Setting, asks_for
from yoked.models.population import Population, Starts, Taught, keep_recorded
from yoked.models.running import LANES, Batching, Point
from yoked.models.torch_form import form_of, loose_numbers
from yoked.models.torch_loop import ModuleLoop
from yoked.models.torch_step import Tensors, TrainingStep, options_of

_TRIAL_STEPS, _TRIAL_SEED = 12, (0, 0, 1)
_COMPILED_LANES = 128
"""Fewer than `LANES`, since a compiled step costs little to call, and these stay in the cache."""

_steps: dict[tuple[Layout, bytes], TrainingStep | None] = {}
"""By form. They are kept, since tracing and compiling one takes seconds."""


def start_modules(
    model: type, layout: Layout, points: Sequence[Point], starts: Starts, batching: Batching
) -> Population:
    # If the fault is the module's own, the plain loop meets it too, and reports it more clearly.
    with suppress(Exception):
        if batching and (step := _step_for(model, layout, tuple(tuple(p.items()) for p in points))):
            return ModuleBatch(model, step, points, starts, compiled=batching == "compiled")
    return ModuleLoop(model, layout, points, starts)


@lru_cache(maxsize=64)
def _step_for(
    model: type, layout: Layout, settings: tuple[tuple[tuple[str, Setting], ...], ...]
) -> TrainingStep | None:
    points = list(map(dict, settings))
    modules = _built(model, layout, points, Starts([_TRIAL_SEED] * len(points)))
    modules += _built(model, layout, points[:1], Starts([(1,)]))
    first, *others = map(loose_numbers, dict.fromkeys(modules))
    varied = [
        name
        for name, value in first.items()
        if isinstance(value, Tensor) or any(other[name] != value for other in others)
    ]
    optimiser = _own_optimiser(modules[0], points[0])
    if (key := (layout, form_of(modules[0], optimiser, varied))) not in _steps:
        _steps[key] = None
        step = TrainingStep(modules[0], optimiser, layout, varied)
        _steps[key] = step if _passes_trial(model, step, points[0]) else None
    return _steps[key]


def _passes_trial(model: type, step: TrainingStep, point: Point) -> bool:
    starts, course = Starts([_TRIAL_SEED]), _trial_course(step.layout)
    loop = ModuleLoop(model, step.layout, [point], starts)
    module = loop.as_module()

    def state() -> tuple[list[Any], object]:
        """The numbers come too, so that no others can take their ids."""
        numbers = [*module.buffers(), *loose_numbers(module).values()]
        marks = [(id(each), getattr(each, "_version", 0)) for each in numbers]
        randomness = pickle.dumps((random.getstate(), np.random.get_state()))
        return numbers, (marks, randomness, form_of(module, None, ()))

    _numbers, before = state()
    expected, _ = loop.teach(*course)
    if state()[1] != before:
        return False
    outputs, _ = ModuleBatch(model, step, [point], starts, compiled=False).teach(*course)
    return np.allclose(outputs, expected, rtol=2e-3, atol=2e-4)


def _trial_course(layout: Layout) -> tuple[Lessons, Mask]:
    draw, steps = np.random.default_rng(0), np.arange(_TRIAL_STEPS)
    inputs = draw.uniform(0, 1 / layout.inputs, (len(steps), layout.inputs)).astype(np.float32)
    targets = draw.random((len(steps), layout.size), np.float32)
    targets[3], targets[5, 0] = np.nan, np.nan
    context, question, none = 0 * steps, steps % layout.questions, np.full(len(steps), np.nan)
    lessons = Lessons(layout, steps, inputs, context, question, targets, none, none, none)
    return lessons, np.ones((1, len(steps)), np.bool_)


def _built(model: type, layout: Layout, points: Sequence[Point], starts: Starts) -> list[nn.Module]:
    """Points that differ in nothing that the constructor sees share one module."""
    known: dict[object, nn.Module] = {}
    asked, modules = [name for name in points[0] if asks_for(model, name)], []
    with torch_loop.own_randomness():
        for point, seed in zip(points, starts.entropy, strict=True):
            if (key := (seed, *map(point.get, asked))) not in known:
                known[key] = torch_loop.build(model, layout, point, seed)
            modules.append(known[key])
    return modules


def _own_optimiser(module: nn.Module, point: Point) -> torch.optim.Optimizer | None:
    return torch_loop.optimiser_of(module, point) if hasattr(module, "optimiser") else None


class ModuleBatch(Population):
    """Raises if a member is not of the step's form."""

    shared_by = "lanes"

    def __init__(
        self,
        model: type,
        step: TrainingStep,
        points: Sequence[Point],
        starts: Starts,
        *,
        compiled: bool,
    ) -> None:
        self.anchored = getattr(model, "anchored", False)
        self._step, self._compiled = step, compiled
        modules = _built(model, step.layout, points, starts)
        places = {module: place for place, module in enumerate(dict.fromkeys(modules))}
        own = [self._tensors_of(module, points[0]) for module in places]
        rows = torch.tensor([places[module] for module in modules])
        self._tensors = {name: torch.stack([each[name] for each in own])[rows] for name in own[0]}
        if not step.moments:
            rates = [point[LEARNING_RATE.name] for point in points]
            self._tensors["/options"][:, 0] = torch.tensor(rates, dtype=torch.float64)
        self._tensors["/steps"] = torch.zeros(len(points))
        for name in step.trained:
            for moment in step.moments:
                self._tensors[f"{name}/{moment}"] = torch.zeros_like(self._tensors[name])

    def _tensors_of(self, module: nn.Module, point: Point) -> Tensors:
        step, optimiser = self._step, _own_optimiser(module, point)
        if form_of(module, optimiser, step.varied) != step.form:
            raise NotImplementedError
        numbers = {
            name: each for name, each in loose_numbers(module).items() if name in step.varied
        }
        return {
            **{name: each.detach() for name, each in module.named_parameters()},
            **dict(module.named_buffers()),
            **{
                name: each if isinstance(each, Tensor) else torch.tensor(each, dtype=step.dtype)
                for name, each in numbers.items()
            },
            "/options": torch.tensor(options_of(optimiser), dtype=torch.float64),
        }

    def teach(self, lessons: Lessons, recorded: Mask) -> Taught:
        return self.teach_together([self], [(lessons, recorded)])[0]

    @classmethod
    def teach_together(
        cls, populations: Sequence[Self], courses: Sequence[tuple[Lessons, Mask]]
    ) -> list[Taught]:
        if not all(isinstance(each, cls) for each in populations):
            return super().teach_together(populations, courses)
        first, (passes, trials) = populations[0], courses[0][1].shape
        step, sizes = first._step, [len(each._tensors["/steps"]) for each in populations]
        owners = torch.arange(len(sizes)).repeat_interleave(torch.tensor(sizes))
        asked = np.eye(step.layout.questions, dtype=np.float32)[..., None]
        own = ((each.inputs, asked[each.question], each.targets) for each, _ in courses)
        columns = [torch.tensor(np.stack(c, 1), dtype=step.dtype) for c in zip(*own, strict=True)]
        tensors = {n: torch.cat([each._tensors[n] for each in populations]) for n in first._tensors}
        outputs = torch.empty(len(owners), passes * trials, step.layout.size, dtype=step.dtype)
        width = _COMPILED_LANES if first._compiled else LANES
        for rows in torch.split(torch.arange(len(owners)), width):
            # The graph has one size, so a short batch is filled up with repeats.
            lanes = rows[torch.arange(width) % len(rows)]
            batch = {name: each.index_select(0, lanes) for name, each in tensors.items()}
            lessons = [column.index_select(1, owners[lanes]) for column in columns]
            outputs[rows] = step.run(batch, lessons, passes, compiled=first._compiled)[: len(rows)]
            for name, each in batch.items():
                tensors[name].index_copy_(0, rows, each[: len(rows)])
        for name, each in tensors.items():
            for population, part in zip(populations, torch.split(each, sizes), strict=True):
                population._tensors[name] = part
        parts = torch.split(outputs.reshape(len(owners), passes, trials, -1), sizes)
        return [keep_recorded(part.numpy(), *c) for part, c in zip(parts, courses, strict=True)]

    def hidden(self, probes: Probes) -> Floats | None:
        inputs = torch.tensor(probes.inputs, dtype=self._step.dtype).flatten(0, 1)
        activity = self._step.hidden(self._tensors, inputs)
        by_probe = torch.unflatten(activity, 1, probes.inputs.shape[:2])
        return by_probe.mean(dim=2).numpy() if activity.numel() else None

    def as_module(self) -> nn.Module:
        raise NotImplementedError("A single twin is trained in the plain loop.")
