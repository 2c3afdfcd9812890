"""Hands over a trained model that is no network as a PyTorch module."""

from copy import deepcopy

import numpy as np
import torch

from yoked.lessons import Lessons
from yoked.models.compiled import Compiled


class CompiledModule(torch.nn.Module):
    """What the model would predict next, without gradients."""

    def __init__(self, population: Compiled) -> None:
        super().__init__()
        self._population = population

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        layout, outputs = self._population.layout, []
        none, unseen = np.full(1, np.nan), np.full((1, layout.size), np.nan, np.float32)
        for row in inputs.detach().reshape(-1, 1, layout.inputs).numpy():
            context = row[:, -layout.contexts :].argmax(axis=1)
            for question in np.arange(layout.questions)[:, None]:
                asked = Lessons(layout, question, row, context, question, unseen, none, none, none)
                taught, _ = deepcopy(self._population).teach(asked, np.ones((1, 1), np.bool_))
                outputs.append(taught[0, 0])
        return torch.tensor(np.array(outputs), dtype=inputs.dtype).reshape(*inputs.shape[:-1], -1)
