"""Trains a lab's torch module in the ordinary way: one trial, one step of its optimiser."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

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
    for name in ("optimiser", "optimizer", "configure_optimizers"):
        if hasattr(module, name) and not hasattr(model, "optimiser"):
            raise YokedError(
                f"Yoked would not use {model.__name__}.{name}. In its place, write a method "
                "optimiser(self) that returns the optimiser."
            )
    return module


def optimiser_of(module: Any, point: Point) -> torch.optim.Optimizer:
    if hasattr(module, "optimiser"):
        own: torch.optim.Optimizer = module.optimiser()
        return own
    return torch.optim.SGD(module.parameters(), lr=float(point[LEARNING_RATE.name]))


def dtype_of(module: nn.Module) -> torch.dtype:
    return next(module.parameters()).dtype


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
    if callable(getattr(module, "hidden", None)) and not isinstance(module.hidden, nn.Module):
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
        self._layout, self._members, self._origin = layout, [], (model, layout, points, starts)
        with own_randomness():
            for point, seed in zip(points, starts.entropy, strict=True):
                module = build(model, layout, point, seed)
                self._members.append((module, optimiser_of(module, point), torch.get_rng_state()))

    def __deepcopy__(self, _memo: object) -> Self:
        """Built anew, since a plain copy would lose its hooks, and its closures would not move."""
        copy = type(self)(*self._origin)
        for old, new in zip(self._members, copy._members, strict=True):
            holders = [[*module.modules(), optimiser] for module, optimiser, _ in (old, new)]
            weights = dict(zip(old[0].parameters(), new[0].parameters(), strict=True))
            for source, target in (*weights.items(), (old[2], new[2])):
                target.detach().copy_(source.detach())
            _hand_state(dict(zip(*holders, strict=True)), weights)
        return copy

    def teach(self, lessons: Lessons, recorded: Mask) -> Taught:
        dtype = dtype_of(self.as_module())
        outputs = torch.empty(len(self._members), *recorded.shape, self._layout.size, dtype=dtype)
        teaches = [not np.isnan(row).all() for row in lessons.targets]
        # A tensor each, since a view would let the module reach the trials still to come.
        inputs = [torch.tensor(row[None], dtype=dtype) for row in lessons.inputs]
        targets = [torch.tensor(row, dtype=dtype) for row in lessons.targets]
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
            if (seen := _activity_by_row(module, inputs.to(dtype_of(module)))) is None:
                return None
            activity.append(seen.reshape(*probes.inputs.shape[:2], -1).mean(dim=1).numpy())
        return np.stack(activity)

    def as_module(self) -> nn.Module:
        return self._members[0][0]


def _activity_by_row(module: nn.Module, inputs: Tensor) -> Tensor | None:
    """What each row would bring about if it came next."""

    def look(rows: Tensor) -> Any:
        with looking(module):
            seen = hidden_activity(module, rows)
        return None if seen is None else seen.reshape(len(rows), -1)

    if (last := look(inputs[-1:])) is None:
        return None
    # All at once is far quicker, but a recurrent module may refuse it, or take it for a sequence.
    with suppress(Exception):
        if torch.allclose((together := look(inputs))[-1:], last, atol=1e-5):
            return torch.as_tensor(together)
    return torch.cat([look(row[None]) for row in inputs])


@contextmanager
def looking(module: nn.Module) -> Iterator[None]:
    """Meanwhile it has a copy of its state, so that a forward pass leaves no trace."""
    kept = {layer: dict(vars(layer)) for layer in module.modules()}
    try:
        _hand_state({layer: layer for layer in kept}, {})
        with own_randomness(), torch.no_grad():
            module.eval()
            yield
    finally:
        for layer, attributes in kept.items():
            layer.__dict__ = attributes


def _hand_state(heirs: dict[Any, Any], weights: dict[Any, Any]) -> None:
    """Each heir gets a copy of its key's data, in which heirs and weights stand for their keys."""
    memo = {id(old): new for old, new in (heirs | weights).items()}
    data = [
        {name: each for name, each in vars(old).items() if not (callable(each) or "_hook" in name)}
        for old in heirs
    ]
    with _Detaching():
        for heir, own in zip(heirs.values(), deepcopy(data, memo), strict=True):
            vars(heir).update(own)


class _Detaching(TorchFunctionMode):
    """Lets a recurrent state be copied, though it is still part of a graph."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is Tensor.__deepcopy__ and not args[0].is_leaf:
            return args[0].detach().clone()
        return func(*args, **kwargs or {})
