"""Trains two-layer ReLU networks in torch, a whole cohort in each step.

Every network has its own lessons. Only elementwise arithmetic and sums along a row are used, so a
network's result does not depend on which others it is trained with.
"""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from yoked.networks.lessons import Stage, Trace, Weights


def train_cohort(
    starts: Sequence[Weights], learning_rates: ArrayLike, courses: Sequence[Sequence[Stage]]
) -> list[list[Trace]]:
    """For each network, a trace of each of its stages. One rate for all, or one for each."""
    rates = np.broadcast_to(learning_rates, len(starts)).astype(np.float32)
    traces: list[list[Trace]] = [[] for _ in starts]
    for stages in zip_longest(*courses):
        due = [network for network, stage in enumerate(stages) if stage is not None]
        weights = np.stack([traces[n][-1].weights if traces[n] else starts[n] for n in due])
        trained = _train_stage(weights, rates[due], [stages[network] for network in due])
        for network, trace in zip(due, trained, strict=True):
            traces[network].append(trace)
    return traces


class _Batch:
    """The stages of many networks, padded to one shape with steps that do nothing."""

    def __init__(self, stages: Sequence[Stage], rows: int) -> None:
        passes, trials = np.max([stage.recorded.shape for stage in stages], axis=0)
        self.recorded = np.zeros((passes, trials, len(stages)), np.bool_)
        self.taught = np.zeros_like(self.recorded)
        targets = np.zeros((trials, len(stages), 2, 1), np.float32)
        touched = np.tile(np.arange(3), (trials, len(stages), 1))
        for network, stage in enumerate(stages):
            lessons, (own_passes, own_trials) = stage.lessons, stage.recorded.shape
            self.recorded[:own_passes, :own_trials, network] = stage.recorded
            self.taught[:own_passes, :own_trials, network] = ~np.isnan(lessons.targets[:, 0])
            targets[:own_trials, network, :, 0] = np.nan_to_num(lessons.targets)
            head = lessons.input_count + 2 * lessons.heads
            touched[:own_trials, network] = np.stack([lessons.inputs, head, head + 1], axis=1)
        touched += rows * np.arange(len(stages))[:, None]
        self.targets = torch.from_numpy(targets).unbind()
        self.touched = torch.from_numpy(touched).flatten(1).unbind()
        """For each trial, every network's input row and two output rows."""


@torch.inference_mode()
def _train_stage(
    starts: Weights, learning_rates: NDArray[np.float32], stages: Sequence[Stage]
) -> list[Trace]:
    networks, rows, width = starts.shape
    batch = _Batch(stages, rows)
    rates = torch.from_numpy(learning_rates).view(networks, 1, 1)
    weights = torch.tensor(starts, dtype=torch.float32)
    all_rows, readout = weights.view(-1, width), weights[:, stages[0].lessons.input_count :]
    now = torch.empty(networks * 3, width)
    before_relu, head = now.view(networks, 3, width).split_with_sizes([1, 2], dim=1)
    any_recorded, any_taught = batch.recorded.sum(axis=2) > 0, batch.taught.sum(axis=2) > 0
    outputs = torch.empty(int(any_recorded.sum()), *readout.shape[:2])
    slots = iter(outputs)
    squared_errors = torch.zeros(len(batch.taught), networks, 2, 1)

    for repetition, squared_error in enumerate(squared_errors):
        taught = torch.from_numpy(batch.taught[repetition, :, :, None, None]).float().unbind()
        for trial in np.flatnonzero(any_recorded[repetition] | any_taught[repetition]).tolist():
            torch.index_select(all_rows, 0, batch.touched[trial], out=now)
            hidden = before_relu.relu()
            if any_recorded[repetition, trial]:
                torch.sum(readout * hidden, dim=2, out=next(slots))
            error = (head * hidden).sum(2, keepdim=True)
            error.sub_(batch.targets[trial]).mul_(taught[trial])
            squared_error.add_(error * error)
            error.mul_(rates)
            before_relu.sub_((head * error).sum(1, keepdim=True).mul_(hidden.sign()))
            head.sub_(error * hidden)
            all_rows.index_copy_(0, batch.touched[trial], now)

    lessons_taught = np.maximum(batch.taught.sum(axis=1, dtype=np.float32), 1)
    loss = squared_errors.sum(dim=(2, 3)).numpy() / (2 * lessons_taught)
    kept = batch.recorded[any_recorded]
    return [
        Trace(
            outputs.numpy()[kept[:, network], network],
            loss[: len(stage.recorded), network],
            weights.numpy()[network],
        )
        for network, stage in enumerate(stages)
    ]
