"""Hands a trained two-layer network over as an ordinary PyTorch model."""

import torch
from torch import nn

from yoked.networks.lessons import Weights


def two_layer_module(weights: Weights, *, inputs: int, relu: bool) -> nn.Sequential:
    return nn.Sequential(
        _layer(weights[:inputs].T), nn.ReLU() if relu else nn.Identity(), _layer(weights[inputs:])
    )


def _layer(weight: Weights) -> nn.Linear:
    # On the meta device, making a layer draws nothing from the caller's random numbers.
    layer = nn.Linear(weight.shape[1], weight.shape[0], bias=False, device="meta")
    layer.weight = nn.Parameter(torch.tensor(weight).contiguous())
    return layer
