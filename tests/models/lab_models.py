"""Models as labs write them. Each has a decimal setting called `amount`."""

import numpy as np
import torch
from torch import nn

WIDTH = 6


class Net(nn.Module):
    def __init__(self, layout, amount: float = 0.5):
        super().__init__()
        self.amount, self.layout = amount, layout
        self.first, self.last = nn.Linear(layout.inputs, WIDTH), nn.Linear(WIDTH, layout.outputs)
        self.prepare(amount)

    def prepare(self, amount):
        pass

    def between(self, activity):
        return torch.tanh(self.amount * activity)

    def forward(self, inputs):
        return self.last(self.between(self.first(inputs)))


class OwnAdam(Net):
    def optimiser(self):
        betas = (0.9 * self.amount, 0.99)
        return torch.optim.Adam(self.parameters(), 0.02 * self.amount, betas, weight_decay=0.01)


class OwnAdamW(Net):
    def optimiser(self):
        return torch.optim.AdamW(self.parameters(), 0.02, weight_decay=self.amount)


class DecoupledAdam(Net):
    def optimiser(self):
        options = {"weight_decay": 1e-3, "decoupled_weight_decay": True}
        return torch.optim.Adam(self.parameters(), 0.02, **options)


class MomentumOnTheLastLayer(Net):
    def optimiser(self):
        return torch.optim.SGD(self.last.parameters(), 0.02, self.amount - 0.1, weight_decay=0.1)


class RatesByLayer(Net):
    def optimiser(self):
        groups = [
            {"params": self.first.parameters(), "lr": 0.2},
            {"params": self.last.parameters()},
        ]
        return torch.optim.SGD(groups, 0.02)


class OwnRmsProp(Net):
    def optimiser(self):
        return torch.optim.RMSprop(self.parameters())


class LateSchedule(Net):
    def optimiser(self):
        optimiser = torch.optim.SGD(self.parameters(), 0.1)
        schedule = torch.optim.lr_scheduler.StepLR(optimiser, 20)
        optimiser.register_step_post_hook(lambda *_: schedule.step())
        return optimiser


class ClippedSlopes(Net):
    def prepare(self, amount):
        self.first.weight.register_hook(lambda slope: slope.clamp(-0.1, 0.1))


class DistanceLoss(Net):
    """Its slope is not finite where there is no error."""

    def loss(self, output, target):
        return (output - target).square().sum().sqrt() + 0.01 * self.last.weight.square().sum()


class CrossEntropy(Net):
    def prepare(self, amount):
        self.loss = nn.CrossEntropyLoss()


class Normalised(Net):
    def prepare(self, amount):
        self.norms = nn.Sequential(nn.LayerNorm(WIDTH), nn.BatchNorm1d(WIDTH).eval())

    def between(self, activity):
        return nn.functional.gelu(self.norms(activity)) / 4


class Stack(nn.Sequential):
    def __init__(self, layout, amount: float = 0.5):
        first, last = nn.Linear(layout.inputs, WIDTH), nn.Linear(WIDTH, layout.outputs)
        super().__init__(first, nn.ReLU(inplace=True), last)
        nn.init.normal_(first.weight, std=amount)


class HiddenIsALayer(Net):
    def prepare(self, amount):
        self.hidden = nn.Linear(WIDTH, WIDTH)

    def between(self, activity):
        return self.hidden(activity).tanh()


class Tied(Net):
    def prepare(self, amount):
        self.second, self.third = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.third.weight = self.second.weight

    def between(self, activity):
        return self.third(self.second(activity).tanh()).tanh()


class Double(Net):
    def prepare(self, amount):
        self.double()


class OneRowOnly(Net):
    def forward(self, inputs):
        return super().forward(inputs.view(self.layout.inputs))


class FixedMask(Net):
    def prepare(self, amount):
        self.mask = torch.rand(WIDTH)
        self.register_buffer("shift", torch.randn(WIDTH))

    def between(self, activity):
        return (activity * self.mask + self.shift).tanh()


class ClosureOnSelf(Net):
    def prepare(self, amount):
        self.second = nn.Linear(WIDTH, WIDTH)
        self.between = lambda activity: self.second(self.amount * activity).tanh()


class SettingInAClosure(Net):
    """The setting matters too little for a few steps to show it."""

    def prepare(self, amount):
        self.between = lambda activity: (activity + amount * 1e-3 * activity**3).tanh()


class SettingAsACount(Net):
    def prepare(self, amount):
        self.silent = int(amount * 3)

    def between(self, activity):
        return activity.tanh() * (torch.arange(WIDTH) >= self.silent)


class DrawnInNumpy(Net):
    def __init__(self, layout, random, amount: float = 0.5):
        super().__init__(layout, amount)
        self.shift = random.normal(size=WIDTH).astype(np.float32)

    def between(self, activity):
        return (activity + torch.from_numpy(self.shift)).tanh()


class NoiseFromNumpy(Net):
    def __init__(self, layout, random, amount: float = 0.5):
        super().__init__(layout, amount)
        self.random = random

    def between(self, activity):
        return (activity + 1e-4 * self.random.normal()).tanh()


class Dropout(Net):
    def prepare(self, amount):
        self.drop = nn.Dropout(amount / 2)

    def between(self, activity):
        return self.drop(activity.tanh())


class Branching(Net):
    def between(self, activity):
        return activity / 2 if activity.max() > 0.9 else activity


class WarmingUp(Net):
    def prepare(self, amount):
        self.register_buffer("steps", torch.zeros(()))

    def between(self, activity):
        self.steps = self.steps + 1
        return activity.tanh() * torch.where(self.steps > 20, 1, 0.5)


class Recurrent(Net):
    """Its state is called `hidden`, is for one row, and is still in the graph between trials."""

    def prepare(self, amount):
        self.cell, self.hidden = nn.LSTMCell(WIDTH, WIDTH), None

    def between(self, activity):
        self.hidden = self.cell(activity, self.hidden and [each.detach() for each in self.hidden])
        return self.hidden[0]


class RowsAsASequence(Net):
    def prepare(self, amount):
        self.layer, self.state = nn.GRU(WIDTH, WIDTH), torch.zeros(1, WIDTH)

    def between(self, activity):
        activity, state = self.layer(activity, self.state)
        self.state = state.detach()
        return activity


class Remembering(Net):
    def prepare(self, amount):
        self.past, self.trace = [], torch.zeros(WIDTH)

    def between(self, activity):
        self.past.append(activity.detach().mean(dim=0))
        self.trace.mul_(0.5).add_(self.past[-3:][0])
        return (activity + self.amount * self.trace).tanh()


class NoisyAverage:
    """A plain class."""

    def __init__(self, layout, random, amount: float = 0.5):
        self.amount, self.random = amount, random
        self.weights = np.zeros((layout.questions, layout.size, layout.inputs))

    def predict(self, cue):
        return self.weights[cue.question] @ cue.inputs

    def learn(self, cue, target, response):
        error = np.nan_to_num(target - self.predict(cue)) * self.random.random()
        self.weights[cue.question] += self.amount / 10 * np.outer(error, cue.inputs)


class BatchedAverage:
    """A plain class that holds all its members."""

    batched = True

    def __init__(self, layout, amount: float = 0.5):
        self.amount, self.means = amount[:, None], np.zeros((len(amount), layout.size))

    def predict(self, cue):
        return self.means

    def learn(self, cue, target, response):
        self.means += self.amount * np.nan_to_num(target - self.means)
