"""Hands trained models over as ordinary PyTorch modules."""

from copy import deepcopy

import numpy as np
import torch
from torch import nn

from yoked.lessons import Floats, Layout, Lessons
from yoked.models.population import Population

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


class PredictingModule(nn.Module):
    """What a model that is no network would predict next, without gradients.

    For a plain class, `model` is the trained instance.
    """

    def __init__(self, population: Population, layout: Layout, model: object = None) -> None:
        super().__init__()
        self._population, self._layout, self.model = population, layout, model

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        layout, outputs = self._layout, []
        none, unseen = np.full(1, np.nan), np.full((1, layout.size), np.nan, np.float32)
        for row in inputs.detach().reshape(-1, 1, layout.inputs).numpy():
            context = row[:, -layout.contexts :].argmax(axis=1)
            for question in np.arange(layout.questions)[:, None]:
                asked = Lessons(layout, question, row, context, question, unseen, none, none, none)
                taught, _ = deepcopy(self._population).teach(asked, np.ones((1, 1), np.bool_))
                outputs.append(taught[0, 0])
        return torch.tensor(np.array(outputs), dtype=inputs.dtype).reshape(*inputs.shape[:-1], -1)
