"""The library's networks, held step for step to plain PyTorch, and to what they are for."""

from functools import cache

import numpy as np
import pytest
import torch
from scipy.stats import ttest_rel
from torch import nn

from tests.models.support import LESSONS, TASKS, started, taught
from yoked.analysis.training import train
from yoked.lessons import Probes

each_kind = pytest.mark.parametrize("lessons", LESSONS.values(), ids=LESSONS)
WITH_CONTEXTS = {name: each for name, each in LESSONS.items() if each.layout.contexts > 1}


def close(ours, expected):
    np.testing.assert_allclose(ours, expected, rtol=1e-3, atol=1e-4)


def answer(outputs, lessons, at):
    """The outputs for the question asked, and their errors where a target was shown."""
    output = outputs.reshape(lessons.layout.questions, -1)[lessons.question[at]]
    target = torch.tensor(lessons.targets[at])
    seen = ~target.isnan()
    if len(output) == lessons.layout.size:
        return output, (output - target)[seen]
    both = torch.cat([1 - output, output])
    return both, (both - target)[seen][:1]


def in_torch(forward, optimiser, lessons, order, *, after_backward=lambda: None):
    outputs = []
    for at in order:
        output, errors = answer(forward(at), lessons, at)
        outputs.append(output.detach().numpy())
        if len(errors):
            optimiser.zero_grad()
            errors.square().sum().backward()
            after_backward()
            optimiser.step()
    return np.array(outputs)


def on_inputs(module, lessons):
    return lambda at: module(torch.tensor(lessons.inputs[at]))


def adam(module):
    return torch.optim.Adam(module.parameters(), lr=0.01, eps=1e-7)


def twice(lessons):
    return [*range(len(lessons))] * 2


@each_kind
@pytest.mark.parametrize("architecture", ["linear", "relu"])
def test_linear_is_sgd_on_half_the_squared_error(lessons, architecture):
    settings = {"architecture": architecture, "width": 21, "init_scale": 0.3}
    ours = started("linear", lessons, settings | {"output_init_scale": 0.2, "learning_rate": 0.04})
    module = ours.as_module()
    assert isinstance(module[1], nn.ReLU) == (architecture == "relu")
    optimiser = torch.optim.SGD(module.parameters(), lr=0.04 / 2)
    expected = in_torch(on_inputs(module, lessons), optimiser, lessons, twice(lessons))

    outputs, loss = ours.teach(lessons, np.ones((2, len(lessons)), np.bool_))

    close(outputs[0], expected)
    squares = np.square(expected.reshape(2, *lessons.targets.shape) - lessons.targets)
    with_target = (~np.isnan(lessons.targets)).any(axis=1).sum()
    close(loss[0], np.nansum(squares, axis=(1, 2)) / 2 / with_target)
    hidden = ours.hidden(Probes(lessons.inputs[:, None], lessons.context))
    close(hidden[0], module[:2](torch.tensor(lessons.inputs)).detach())


def test_linear_networks_side_by_side_match_torch_over_a_long_stage():
    lessons, rates = LESSONS["one-hot angles"], np.linspace(0.002, 0.02, 9).tolist()
    recorded = np.zeros((42, len(lessons)), np.bool_)
    recorded[-1] = True
    ours = started("linear", lessons, *({"learning_rate": r} for r in rates), seeds=range(9))
    module = started("linear", lessons, seeds=[8]).as_module()
    optimiser = torch.optim.SGD(module.parameters(), lr=rates[8] / 2)
    expected = in_torch(on_inputs(module, lessons), optimiser, lessons, twice(lessons) * 21)
    close(ours.teach(lessons, recorded)[0][8], expected[-len(lessons) :])


@each_kind
@pytest.mark.parametrize(("architecture", "layers"), [("relu", 1), ("tanh", 3), ("linear", 2)])
def test_mlp_is_adam_on_the_squared_error(lessons, architecture, layers):
    settings = {"architecture": architecture, "hidden_layers": layers, "width": 5}
    ours = started("mlp", lessons, settings)
    module = ours.as_module()
    expected = in_torch(on_inputs(module, lessons), adam(module), lessons, twice(lessons))

    close(taught(ours, lessons, 2)[0], expected)
    hidden = ours.hidden(Probes(lessons.inputs[:, None], lessons.context))
    close(hidden[0], module[:-2](torch.tensor(lessons.inputs)).detach())


@each_kind
def test_ewc_adds_the_slope_of_its_penalty(lessons):
    ours = started("ewc", lessons, {"width": 7, "protection": 3.0, "interval": 10})
    module = ours.as_module()
    weights = list(module.parameters())
    importance, consolidated, steps = [torch.zeros_like(each) for each in weights], [], []

    def protect():
        if len(steps) % 10 == 0:
            pairs = zip(weights, importance, strict=True)
            consolidated[:] = [(w, w.detach().clone(), own.clone()) for w, own in pairs]
        steps.append(None)
        for own, weight in zip(importance, weights, strict=True):
            own += weight.grad.square()
        sum(3 / 2 * (own * (w - was).square()).sum() for w, was, own in consolidated).backward()

    forward = on_inputs(module, lessons)
    expected = in_torch(forward, adam(module), lessons, twice(lessons), after_backward=protect)
    close(taught(ours, lessons, 2)[0], expected)
    assert abs(taught(started("mlp", lessons, {"width": 7}), lessons, 2) - expected).max() > 0.01


def split_mix(seed, step):
    mixed = (seed + step * 0x9E3779B97F4A7C15) % 2**64
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB % 2**64
    return mixed ^ mixed >> 31


@each_kind
def test_rehearsal_relearns_trials_from_its_memory(lessons):
    ours = started("rehearsal", lessons, {"width": 7, "rehearsals": 1.5, "memory": 9})
    module, seed = ours.as_module(), int(np.random.default_rng(0).spawn(1)[0].integers(2**62))
    order, shown, memory, with_target, steps = [], [], {}, 0, 0
    for at in range(len(lessons)):
        shown.append(len(order))
        order.append(at)
        if not np.isnan(lessons.targets[at]).all():
            memory[with_target % 9], with_target, steps = at, with_target + 1, steps + 1
            for _ in range(1 if with_target % 2 else 2):
                order.append(memory[split_mix(seed, steps) % len(memory)])
                steps += 1
    expected = in_torch(on_inputs(module, lessons), adam(module), lessons, order)
    close(taught(ours, lessons)[0], expected[shown])


@pytest.mark.parametrize("lessons", WITH_CONTEXTS.values(), ids=WITH_CONTEXTS)
def test_gated_damps_units_by_a_context_that_lags(lessons):
    network = {"width": 7, "hidden_layers": 2}
    ours = started("gated", lessons, network | {"gating": 0.8, "carry_over": 0.4})
    module = started("mlp", lessons, network).as_module()
    inputs = torch.tensor(lessons.inputs)
    for at in range(1, len(inputs)):
        inputs[at, -2:] = 0.6 * inputs[at, -2:] + 0.4 * inputs[at - 1, -2:]

    def forward(at):
        own_context = inputs[at, -2:][torch.arange(7) % 2]
        return module[-2:](module[:-2](inputs[at]) * (0.2 + 0.8 * own_context))

    expected = in_torch(forward, adam(module), lessons, range(len(lessons)))
    close(taught(ours, lessons)[0], expected)


@pytest.mark.parametrize(
    ("model", "settings", "kind"),
    [
        ("ewc", {"protection": 0.0, "interval": 5}, "angles"),
        ("rehearsal", {"rehearsals": 0.0}, "three options"),
        ("gated", {}, "numbers"),
        ("gated", {"gating": 0.0, "carry_over": 0.0}, "two options"),
    ],
)
def test_an_extension_that_is_off_leaves_the_plain_network(model, settings, kind):
    lessons = LESSONS[kind]
    plain = taught(started("mlp", lessons), lessons)
    np.testing.assert_array_equal(taught(started(model, lessons, settings), lessons), plain)


@cache
def winter_accuracies(model):
    """For each of 120 schedules: in the last block of A, the last of B, and the retest."""
    task = TASKS["plants"]
    twin, (a, b, end, *_) = task.twins({"tried": {"model": model}})[-1], task.phase_ends()
    sessions = [task.finisher(("near", "far")[seed % 2], seed) for seed in range(120)]
    records = [train(task, twin, session, summarise=False) for session in sessions]
    accuracy = np.array([record.answers["accuracy"] for record in records])
    stretches = ((a - 12, a), (b - 12, b), (b, end))
    return [accuracy[:, first + 1 : last : 2].mean(axis=1) for first, last in stretches]


@pytest.mark.parametrize("model", ["ewc", "rehearsal"])
def test_with_its_defaults_it_learns_as_well_as_mlp_and_forgets_less(model):
    plain_a, plain_b, plain_retest = winter_accuracies("mlp")
    after_a, after_b, retest = winter_accuracies(model)
    assert after_a.mean() > plain_a.mean() - 0.01
    assert after_b.mean() > plain_b.mean() - 0.01
    assert ttest_rel(after_a - retest, plain_a - plain_retest, alternative="less").pvalue < 0.001
