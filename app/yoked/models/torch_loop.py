"""Trains a lab's torch module in the ordinary way: one trial, one step of its optimiser."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from yoked.errors import YokedError
from yoked.lessons import Floats, Layout, Lessons, Mask, Probes
from yoked.models.contract import LEARNING_RATE, construct
from yoked.models.population import Population, Starts, Taught, keep_recorded
from yoked.models.running import Point


@contextmanager
def own_randomness() -> Iterator[None]:
    """Leaves the caller's random numbers as they were."""
    state = torch.get_rng_state()
    try:
        yield
    finally:
        torch.set_rng_state(state)


def build(model: type, layout: Layout, point: Point, seed: tuple[int, ...]) -> nn.Module:
    """Call it with `own_randomness`."""
    random = np.random.default_rng(seed)
    torch.default_generator.manual_seed(int(random.integers(2**63)))
    module: nn.Module = construct(model, layout=layout, random=random, **point)
    return module


def optimiser_of(module: Any, point: Point) -> torch.optim.Optimizer:
    if hasattr(module, "optimiser"):
        own: torch.optim.Optimizer = module.optimiser()
        return own
    return torch.optim.SGD(module.parameters(), lr=float(point[LEARNING_RATE.name]))


def by_question(module: nn.Module, layout: Layout, outputs: Any) -> Tensor:
    if not isinstance(outputs, Tensor) or outputs.numel() != layout.outputs:
        given = tuple(outputs.shape) if isinstance(outputs, Tensor) else type(outputs).__name__
        raise YokedError(
            f"{type(module).__name__}.forward must give layout.outputs numbers for each row of "
            f"inputs. For one row of this task that is {layout.outputs}, but it gave {given}."
        )
    return outputs.reshape(layout.questions, layout.size)


def loss_of(module: Any, output: Tensor, target: Tensor) -> Tensor:
    """What was not shown of the target is taken to be as the module expected."""
    target = torch.where(target.isnan(), output.detach(), target)
    if hasattr(module, "loss"):
        own: Tensor = module.loss(output, target)
        return own.sum()
    return (output - target).square().sum() / 2


def hidden_activity(module: Any, inputs: Tensor) -> Tensor | None:
    """What its `hidden` method gives or else what its last linear layer reads, if it has two."""
    if hasattr(module, "hidden") and not isinstance(module.hidden, nn.Module | Tensor | int):
        own: Tensor = module.hidden(inputs)
        return own
    read: list[Tensor] = []
    hooks = [
        layer.register_forward_pre_hook(lambda _layer, given: read.append(given[0]))
        for layer in module.modules()
        if isinstance(layer, nn.Linear)
    ]
    try:
        module(inputs)
    finally:
        for hook in hooks:
            hook.remove()
    return read[-1] if read and read[-1] is not inputs else None


class ModuleLoop(Population):
    def __init__(
        self, model: type, layout: Layout, points: Sequence[Point], starts: Starts
    ) -> None:
        self.anchored = getattr(model, "anchored", False)
        self._layout, self._members = layout, []
        with own_randomness():
            for point, seed in zip(points, starts.seeds, strict=True):
                module = build(model, layout, point, seed)
                self._members.append((module, optimiser_of(module, point), torch.get_rng_state()))

    def teach(self, lessons: Lessons, recorded: Mask) -> Taught:
        outputs = torch.empty(len(self._members), *recorded.shape, self._layout.size)
        teaches = [not np.isnan(row).all() for row in lessons.targets]
        # A tensor each, since a view would let the module reach the trials still to come.
        inputs = [torch.tensor(row[None]) for row in lessons.inputs]
        targets = [torch.tensor(row) for row in lessons.targets]
        questions = lessons.question.tolist()
        for own, (module, optimiser, randomness) in zip(outputs, self._members, strict=True):
            with own_randomness(), torch.enable_grad():
                torch.set_rng_state(randomness)
                for repetition, at in np.ndindex(recorded.shape):
                    output = by_question(module, self._layout, module(inputs[at]))[questions[at]]
                    own[repetition, at] = output.detach()
                    if teaches[at]:
                        optimiser.zero_grad()
                        loss_of(module, output, targets[at]).backward()  # type: ignore[no-untyped-call]
                        optimiser.step()
                randomness.copy_(torch.get_rng_state())
        return keep_recorded(outputs.double().numpy(), lessons, recorded)

    def hidden(self, probes: Probes) -> Floats | None:
        inputs, activity = torch.tensor(probes.inputs).flatten(0, 1), []
        for module, _, _ in self._members:
            with _looking(module):
                if (seen := hidden_activity(module, inputs)) is None:
                    return None
            activity.append(seen.reshape(*probes.inputs.shape[:2], -1).mean(dim=1).numpy())
        return np.stack(activity)

    def as_module(self) -> nn.Module:
        return self._members[0][0]


@contextmanager
def _looking(module: nn.Module) -> Iterator[None]:
    """Puts back whatever state a forward pass assigns, such as a recurrent layer's."""
    layers = [(each, dict(vars(each)), dict(each._buffers)) for each in module.modules()]
    try:
        with own_randomness(), torch.no_grad():
            module.eval()
            yield
    finally:
        for layer, attributes, buffers in layers:
            vars(layer).update(attributes)
            layer._buffers.update(buffers)
