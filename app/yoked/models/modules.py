"""Hands trained models over as ordinary PyTorch modules."""

from copy import deepcopy

import numpy as np
import torch
from torch import nn

from yoked.lessons import Floats
from yoked.models.plain import PlainPopulation

ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh, "linear": nn.Identity}


def linear_layer(weight: Floats, bias: Floats | None = None) -> nn.Linear:
    # On the meta device, making a layer draws nothing from the caller's random numbers.
    layer = nn.Linear(weight.shape[1], weight.shape[0], bias=bias is not None, device="meta")
    layer.weight = nn.Parameter(torch.tensor(weight).contiguous())
    if bias is not None:
        layer.bias = nn.Parameter(torch.tensor(bias))
    return layer


class GatedModule(nn.Module):
    """A network whose last hidden layer is gated by the context among its inputs.

    It answers each row as if that came next, so some of the last context is carried over.
    """

    gates: torch.Tensor
    fresh: torch.Tensor
    kept: torch.Tensor

    def __init__(self, network: nn.Sequential, gates: Floats, fresh: Floats, kept: Floats) -> None:
        super().__init__()
        self.body, self.head = network[:-2], network[-2:]
        for name, values in (("gates", gates), ("fresh", fresh), ("kept", kept)):
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        context = inputs[..., -len(self.gates) :].argmax(dim=-1)
        activity = self.body(inputs * self.fresh + self.kept)
        outputs: torch.Tensor = self.head(activity * self.gates[context])
        return outputs


class PlainModule(nn.Module):
    """What a plain class would predict next, without gradients. `model` is the trained instance."""

    def __init__(self, population: PlainPopulation) -> None:
        super().__init__()
        self._population, self.model = population, population.instances[0]

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        layout = self._population.layout
        rows = inputs.detach().reshape(-1, layout.inputs).numpy()
        cues = [
            self._population.cue(row, row[-layout.contexts :].argmax(), question)
            for row in rows
            for question in range(layout.questions)
        ]
        outputs = np.array([self._population.predict(deepcopy(self.model), cue) for cue in cues])
        return torch.tensor(outputs, dtype=inputs.dtype).reshape(*inputs.shape[:-1], -1)
