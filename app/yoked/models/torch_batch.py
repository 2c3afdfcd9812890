"""Trains many members of a lab's torch module at once.

Not every module can be: it may keep state, draw random numbers or branch on its data. So a batch is
used only once its first steps have been seen to agree with the plain loop.
"""

from collections.abc import Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import vmap

from yoked.lessons import Floats, Layout, Lessons, Mask, Probes
from yoked.models import torch_loop
from yoked.models.contract import LEARNING_RATE, Setting, asks_for
from yoked.models.population import Population, Starts, Taught, keep_recorded
from yoked.models.running import LANES, Batching, Point
from yoked.models.torch_loop import ModuleLoop
from yoked.models.torch_step import Step, Tensors, loose_numbers, options_of

_TRIAL_STEPS = 12

_steps: dict[object, Step] = {}
"""Kept, since tracing and compiling one takes seconds."""


def start_modules(
    model: type, layout: Layout, points: Sequence[Point], starts: Starts, batching: Batching
) -> Population:
    if batching and (step := _tried_step(model, layout, tuple(tuple(p.items()) for p in points))):
        return ModuleBatch(model, step, points, starts, compiled=batching == "compiled")
    return ModuleLoop(model, layout, points, starts)


@lru_cache(maxsize=64)
def _tried_step(
    model: type, layout: Layout, settings: tuple[tuple[tuple[str, Setting], ...], ...]
) -> Step | None:
    points = list(map(dict, settings))
    # Each setting's lowest and highest value, in case the module hides one where it is not batched.
    ends = [pick(points, key=itemgetter(name)) for name in points[0] for pick in (min, max)]
    ends = [dict(each) for each in dict.fromkeys(tuple(end.items()) for end in ends)] or points[:1]
    starts, course = Starts([(at,) for at in range(len(ends))]), _trial_course(layout)
    loop = ModuleLoop(model, layout, ends, starts)
    module, before = loop.as_module(), _attributes(loop.as_module())
    expected, _ = loop.teach(*course)
    if _attributes(module) != before:
        return None
    try:
        step = _step_for(model, layout, points)
        outputs, _ = ModuleBatch(model, step, ends, starts, compiled=False).teach(*course)
    except Exception:  # The plain loop ran, so the module is sound and only cannot be batched.
        return None
    return step if np.allclose(outputs, expected, rtol=2e-3, atol=2e-4, equal_nan=True) else None


def _trial_course(layout: Layout) -> tuple[Lessons, Mask]:
    random, steps = np.random.default_rng(0), np.arange(_TRIAL_STEPS)
    inputs = random.uniform(0, 1 / layout.inputs, (len(steps), layout.inputs)).astype(np.float32)
    targets = random.random((len(steps), layout.size), np.float32)
    targets[3], targets[5, 0] = np.nan, np.nan
    context, question, none = 0 * steps, steps % layout.questions, np.full(len(steps), np.nan)
    lessons = Lessons(layout, steps, inputs, context, question, targets, none, none, none)
    return lessons, np.ones((1, len(steps)), np.bool_)


def _attributes(module: nn.Module) -> str:
    """All but its weights. If training changes any of it, the module keeps state."""
    own = [vars(layer) | {"_parameters": None, "_modules": None} for layer in module.modules()]
    return repr(own)


def _step_for(model: type, layout: Layout, points: Sequence[Point]) -> Step:
    twice = [*points, points[0]]
    modules = _built(model, layout, twice, Starts([(at,) for at in range(len(twice))]))
    first, *others = map(loose_numbers, modules)
    varied = [
        name
        for name, value in first.items()
        if isinstance(value, Tensor) or any(other[name] != value for other in others)
    ]
    # A setting that is the same throughout may be built into the graph.
    same = [(n, value) for n, value in points[0].items() if all(p[n] == value for p in points)]
    key = (model, layout, *(each for each in same if asks_for(model, each[0])), *varied)
    if key not in _steps:
        optimiser = torch_loop.optimiser_of(modules[0], points[0])
        _steps[key] = Step(modules[0], optimiser, layout, varied)
    return _steps[key]


def _built(model: type, layout: Layout, points: Sequence[Point], starts: Starts) -> list[nn.Module]:
    """Points that differ in nothing that the constructor sees share one module."""
    known: dict[object, nn.Module] = {}
    asked, modules = [name for name in points[0] if asks_for(model, name)], []
    with torch_loop.own_randomness():
        for point, seed in zip(points, starts.seeds, strict=True):
            if (key := (seed, *map(point.get, asked))) not in known:
                known[key] = torch_loop.build(model, layout, point, seed)
            modules.append(known[key])
    return modules


class ModuleBatch(Population):
    shared_by = "lanes"

    def __init__(
        self, model: type, step: Step, points: Sequence[Point], starts: Starts, *, compiled: bool
    ) -> None:
        self.anchored = getattr(model, "anchored", False)
        self._step, self._compiled = step, compiled
        modules = _built(model, step.layout, points, starts)
        places = {module: place for place, module in enumerate(dict.fromkeys(modules))}
        own = [self._tensors_of(module, points[0]) for module in places]
        rows = torch.tensor([places[module] for module in modules])
        self._tensors = {name: torch.stack([each[name] for each in own])[rows] for name in own[0]}
        if not hasattr(model, "optimiser"):
            rates = [point[LEARNING_RATE.name] for point in points]
            self._tensors["/options"][:, 0] = torch.tensor(rates, dtype=torch.float64)
        self._tensors["/steps"] = torch.zeros(len(points))
        for name in step.trained:
            for moment in step.moments:
                self._tensors[f"{name}/{moment}"] = torch.zeros_like(self._tensors[name])

    def _tensors_of(self, module: nn.Module, point: Point) -> Tensors:
        own = hasattr(module, "optimiser")
        options = options_of(torch_loop.optimiser_of(module, point)) if own else [0.0] * 5
        numbers = loose_numbers(module)
        return {
            **{name: each.detach() for name, each in module.named_parameters()},
            **dict(module.named_buffers()),
            **{name: torch.as_tensor(numbers[name]) for name in self._step.varied},
            "/options": torch.tensor(options, dtype=torch.float64),
        }

    def teach(self, lessons: Lessons, recorded: Mask) -> Taught:
        return self.teach_together([self], [(lessons, recorded)])[0]

    @classmethod
    def teach_together(
        cls, populations: Sequence[Self], courses: Sequence[tuple[Lessons, Mask]]
    ) -> list[Taught]:
        first, (passes, trials) = populations[0], courses[0][1].shape
        layout, sizes = first._step.layout, [len(each._tensors["/steps"]) for each in populations]
        owners = torch.arange(len(sizes)).repeat_interleave(torch.tensor(sizes))
        asked = np.eye(layout.questions, dtype=np.float32)[..., None]
        own = ((each.inputs, asked[each.question], each.targets) for each, _ in courses)
        columns = [torch.tensor(np.stack(column, axis=1)) for column in zip(*own, strict=True)]
        tensors = {n: torch.cat([each._tensors[n] for each in populations]) for n in first._tensors}
        outputs = torch.empty(len(owners), passes * trials, layout.size)
        for rows in torch.split(torch.arange(len(owners)), LANES):
            # The graph has one size, so a short batch is filled up with repeats.
            lanes = rows[torch.arange(LANES) % len(rows)]
            batch = {name: each[lanes] for name, each in tensors.items()}
            lessons = [column[:, owners[lanes]].contiguous() for column in columns]
            taught = first._step.run(batch, lessons, passes, compiled=first._compiled)
            outputs[rows] = taught[: len(rows)]
            for name, each in batch.items():
                tensors[name][rows] = each[: len(rows)]
        for place, population in enumerate(populations):
            population._tensors = {name: each[owners == place] for name, each in tensors.items()}
        parts = torch.split(outputs.reshape(len(owners), passes, trials, -1), sizes)
        return [keep_recorded(part.numpy(), *c) for part, c in zip(parts, courses, strict=True)]

    def hidden(self, probes: Probes) -> Floats | None:
        inputs = torch.tensor(probes.inputs).flatten(0, 1)

        def look(tensors: Tensors) -> Tensor:
            seen = self._step.call(tensors, torch_loop.hidden_activity, inputs)
            if seen is None:
                return inputs[:0]
            return seen.reshape(*probes.inputs.shape[:2], -1).mean(dim=1)  # type: ignore[no-any-return]

        with torch.no_grad():
            activity = vmap(look)(self._tensors)
        return activity.numpy() if activity.numel() else None

    def as_module(self) -> nn.Module:
        raise NotImplementedError("A single twin is trained in the plain loop.")
