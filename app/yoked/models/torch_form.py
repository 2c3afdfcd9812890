"""Tells whether two torch modules differ only in numbers that a batch can hold for each member."""

import pickle
from collections.abc import Collection
from io import BytesIO
from types import FunctionType, ModuleType
from typing import Any

import torch
from torch import Tensor, nn

_BATCHED_OPTIONS = ("params", "lr", "weight_decay", "momentum", "betas", "eps")


def loose_numbers(module: nn.Module) -> dict[str, Any]:
    """The decimal numbers and tensors that a module keeps as plain attributes."""
    return {
        f"{path}.{name}".lstrip("."): value
        for path, layer in module.named_modules()
        for name, value in vars(layer).items()
        if isinstance(value, float | Tensor)
    }


def form_of(
    module: nn.Module, optimiser: torch.optim.Optimizer | None, varied: Collection[str]
) -> bytes:
    """All that they hold, even in closures, but for weights, buffers and the `varied` numbers."""
    layers, parts = dict(module.named_modules()), list[Any]()
    for path, layer in layers.items():
        parts.append(id(type(layer)))
        for name, value in vars(layer).items():
            if name in ("_parameters", "_buffers"):
                parts += [(key, _outline(each)) for key, each in value.items()]
            elif not (isinstance(value, dict) and not value):
                is_varied = f"{path}.{name}".lstrip(".") in varied
                parts.append((name, _outline(value) if is_varied else value))
    for group in optimiser.param_groups if optimiser else ():
        optimised = set(map(id, group["params"]))
        parts += [id(type(optimiser)), [id(each) in optimised for each in module.parameters()]]
        parts += [each for each in group.items() if each[0] not in _BATCHED_OPTIONS]
    _Writer(written := BytesIO(), layers).dump(parts)
    return written.getvalue()


def _outline(value: Any) -> str:
    is_tensor = isinstance(value, Tensor)
    return str((value.shape, value.dtype, value.requires_grad) if is_tensor else type(value))


class _Writer(pickle.Pickler):
    """What it writes is only compared, and never read."""

    def __init__(self, file: BytesIO, layers: dict[str, nn.Module]) -> None:
        super().__init__(file)
        # Fast, so that it matters only what a value is, and not which others are the same object.
        self.fast, self._paths = True, {id(layer): path for path, layer in layers.items()}

    def reducer_override(self, thing: Any) -> Any:
        if id(thing) in self._paths:
            return tuple, (self._paths[id(thing)],)
        if isinstance(thing, Tensor):
            return tuple, (thing.tolist(),)
        if isinstance(thing, FunctionType):
            cells = [cell.cell_contents for cell in thing.__closure__ or ()]
            return tuple, (id(thing.__code__), thing.__defaults__, thing.__kwdefaults__, cells)
        if isinstance(thing, type | ModuleType) and thing is not tuple:
            return tuple, (id(thing),)
        return NotImplemented
