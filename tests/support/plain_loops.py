"""The training loops that anyone would first write in PyTorch, to hold Yoked's engines to."""

import numpy as np
import torch
from torch import nn


def two_layer_model(weights, *, inputs, relu):
    """From a row of weights for each input, and then one for each output."""
    hidden = nn.Linear(inputs, weights.shape[1], bias=False)
    readout = nn.Linear(weights.shape[1], len(weights) - inputs, bias=False)
    hidden.weight.data = torch.tensor(weights[:inputs].T).contiguous()
    readout.weight.data = torch.tensor(weights[inputs:])
    return nn.Sequential(hidden, nn.ReLU() if relu else nn.Identity(), readout)


def two_layer_loop(model, learning_rate, stages):
    """Trains `model`, and gives the two outputs that were asked for, before every step.

    A stage is its passes, and then each trial's picture, question and target.
    """
    optimiser = torch.optim.SGD(model.parameters(), lr=learning_rate)
    pictures, outputs = torch.eye(model[0].in_features), []
    for passes, *columns in stages:
        for picture, question, target in list(zip(*columns, strict=True)) * passes:
            output = model(pictures[picture])[2 * question : 2 * question + 2]
            outputs.append(output.detach())
            if not np.isnan(target[0]):
                optimiser.zero_grad()
                nn.functional.mse_loss(output, torch.tensor(target)).backward()
                optimiser.step()
    return torch.stack(outputs).numpy()
