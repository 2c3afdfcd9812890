"""A model as a torch module. Put this file in the lab's folder, and name it `tanh_net`."""

from typing import Annotated

import torch
from torch import nn

from yoked.models import Layout, Range


class TanhNet(nn.Module):
    """One hidden layer of tanh units."""

    def __init__(
        self,
        layout: Layout,
        width: Annotated[int, Range(2, 500, "The number of hidden units.")] = 50,
        gain: Annotated[float, Range(0.1, 10, "The units' steepness.", log=True)] = 1.0,
    ) -> None:
        super().__init__()
        self.gain = gain
        self.first = nn.Linear(layout.inputs, width)
        self.last = nn.Linear(width, layout.outputs)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.last(torch.tanh(self.gain * self.first(inputs)))
