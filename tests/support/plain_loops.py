"""The training loops that anyone would first write in PyTorch, to hold Yoked's engines to."""

from math import sqrt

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


def seed_inputs(settings, session):
    c, off, on = (settings[name] for name in ("similarity", "context_off", "context_on"))
    mixing = torch.eye(6, dtype=torch.float64)
    mixing[0, 2] = mixing[1, 3] = c
    mixing[2, 2] = mixing[3, 3] = sqrt(1 - c * c)
    scale = settings["input_scale"]
    latents = [
        [scale * (trial[name] - 50.5) / 49.5 for name in ("water", "sun", "x", "y")]
        + ([on, off] if trial["domain"] == "conceptual" else [off, on])
        for trial in session.trials.iter_rows(named=True)
    ]
    return (torch.tensor(latents, dtype=torch.float64) @ mixing.T).float()


def seed_loop(model, settings, session):
    """Trains `model`, and gives its output before every step of every pass, then in the tests."""
    optimiser = torch.optim.Adam(model.parameters(), lr=settings["learning_rate"], eps=1e-7)
    trials = list(zip(seed_inputs(settings, session), session.trials.to_dicts(), strict=True))
    outputs = []
    for inputs, trial in trials * settings["passes"]:
        if trial["phase"] != "training":
            continue
        output = model(inputs)
        outputs.append(output.item())
        if trial["choice"] is not None:
            optimiser.zero_grad()
            ((output - (trial["outcome"] == "grow") * 1.0) ** 2).sum().backward()
            optimiser.step()
    with torch.no_grad():
        outputs += [model(x).item() for x, trial in trials if trial["phase"].startswith("test")]
    return np.array(outputs)
