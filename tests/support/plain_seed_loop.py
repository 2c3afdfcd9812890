"""The training loop for seeds that anyone would first write in PyTorch.

It shares only its starting weights with Yoked's engine, which is held to it and timed against it.
"""

from collections.abc import Mapping
from math import sqrt
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from yoked.tasks.records import SessionData


def plain_inputs(settings: Mapping[str, Any], session: SessionData) -> torch.Tensor:
    c, off, on = settings["similarity"], settings["context_off"], settings["context_on"]
    scale = settings["input_scale"]
    mixing = torch.eye(6, dtype=torch.float64)
    mixing[0, 2] = mixing[1, 3] = c
    mixing[2, 2] = mixing[3, 3] = sqrt(1 - c * c)
    latents = [
        [scale * (trial[name] - 50.5) / 49.5 for name in ("water", "sun", "x", "y")]
        + ([on, off] if trial["domain"] == "conceptual" else [off, on])
        for trial in session.trials.iter_rows(named=True)
    ]
    return (torch.tensor(latents, dtype=torch.float64) @ mixing.T).float()


def plain_loop(
    model: nn.Module, settings: Mapping[str, Any], session: SessionData
) -> NDArray[np.float64]:
    """Trains `model`. Returns its output before every step of every pass, then in the tests."""
    optimiser = torch.optim.Adam(model.parameters(), lr=settings["learning_rate"], eps=1e-7)
    trials = list(zip(plain_inputs(settings, session), session.trials.to_dicts(), strict=True))
    outputs = []
    for _ in range(settings["passes"]):
        for inputs, trial in trials:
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
