"""Both engines of the `linear` model, held step for step to a plain PyTorch model."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support.plain_loops import two_layer_loop, two_layer_model
from yoked.lessons import Lessons
from yoked.models.library.linear import Linear
from yoked.models.population import Starts
from yoked.models.running import start

BOTH_ENGINES = pytest.mark.parametrize("architecture", ["linear", "relu"])


def stages(seed, *, inputs=12, trials=30, passes=(3, 2)):
    """The lessons of each, and which of its steps are recorded."""
    random = np.random.default_rng(seed)
    made = []
    for count in passes:
        targets = random.uniform(-1, 1, (trials, 2)).astype(np.float32)
        targets[random.random(trials) < 0.2] = np.nan
        lessons = Lessons.of(
            "angle",
            inputs=random.integers(inputs, size=trials),
            stimuli=inputs,
            question=random.integers(2, size=trials),
            questions=2,
            **dict.fromkeys(("response", "feedback", "correct"), np.zeros(trials)),
        )
        made.append((replace(lessons, targets=targets), np.ones((count, trials), bool)))
    return made


def networks(*members, inputs=12, width=50, architecture="linear"):
    """Each member is its seed, its initial scale and its learning rate."""
    shared = {"architecture": architecture, "width": width, "output_init_scale": 0.001}
    points = [shared | {"init_scale": scale, "learning_rate": rate} for _, scale, rate in members]
    layout = stages(0, inputs=inputs)[0][0].layout
    return start(Linear, layout, points, Starts([(seed,) for seed, _, _ in members]))


def taught(population, course):
    """The outputs and the losses of every stage, joined."""
    found = [population.teach(*stage) for stage in course]
    return [np.concatenate(parts, axis=1) for parts in zip(*found, strict=True)]


def in_pytorch(member, course, *, inputs=12, width=50, relu=False):
    seed, scale, rate = member
    weights = np.random.default_rng(seed).standard_normal((inputs + 4, width), dtype=np.float32)
    weights[:inputs] *= scale
    weights[inputs:] *= 0.001
    model = two_layer_model(weights, inputs=inputs, relu=relu)
    plain = [
        (len(recorded), lessons.inputs.argmax(axis=1), lessons.question, lessons.targets)
        for lessons, recorded in course
    ]
    return two_layer_loop(model, rate, plain), weights_of(model)


def weights_of(model):
    return np.concatenate([model[0].weight.detach().T, model[-1].weight.detach()])


@pytest.mark.parametrize(
    ("inputs", "width", "scale", "rate"),
    [
        (12, 50, 0.001, 0.3),
        (12, 50, 2.0, 0.005),
        (12, 5, 0.3, 0.1),
        (6, 16, 0.3, 0.1),
        (7, 2, 1.0, 0.1),
    ],
)
def test_the_linear_kernel_follows_pytorch(inputs, width, scale, rate):
    member, course = (0, scale, rate), stages(0, inputs=inputs)
    expected, weights = in_pytorch(member, course, inputs=inputs, width=width)
    network = networks(member, inputs=inputs, width=width)

    [outputs], _ = taught(network, course)

    np.testing.assert_allclose(outputs, expected, atol=2e-5)
    np.testing.assert_allclose(weights_of(network.as_module()), weights, atol=2e-5)


def test_each_lane_follows_its_own_start_and_learning_rate():
    course, rates = stages(1), np.linspace(0.01, 0.1, 11).tolist()
    members = [(seed, 0.03 * (seed + 1), rate) for seed, rate in enumerate(rates)]
    together = networks(*members)

    outputs, losses = taught(together, course)

    for lane, member in enumerate(members):
        alone = networks(member)
        [own_outputs], [own_losses] = taught(alone, course)
        np.testing.assert_allclose(outputs[lane], own_outputs, atol=1e-5)
        np.testing.assert_allclose(losses[lane], own_losses, atol=1e-5)
        np.testing.assert_allclose(together.weights[lane], alone.weights[0], atol=1e-5)


def test_a_diverging_lane_is_marked_and_leaves_the_others_alone():
    together = networks((0, 2.0, 0.001), (0, 2.0, 1.0), (0, 2.0, 0.001))
    outputs, _ = taught(together, stages(0))
    assert together.diverged().tolist() == [False, True, False]
    np.testing.assert_array_equal(outputs[0], outputs[2])


@pytest.mark.parametrize(
    "course", [stages(0), stages(1, trials=7, passes=(4,)), stages(2, passes=(1, 1, 2))]
)
def test_relu_networks_follow_pytorch_alone_and_in_company(course):
    members = [(seed, 0.3, 0.05) for seed in range(3)]
    together = networks(*members, architecture="relu")

    outputs, _ = taught(together, course)

    for lane, member in enumerate(members):
        expected, weights = in_pytorch(member, course, relu=True)
        np.testing.assert_allclose(outputs[lane], expected, atol=2e-5)
        np.testing.assert_allclose(together.weights[lane, :, :50], weights, atol=2e-5)
        [alone], _ = taught(networks(member, architecture="relu"), course)
        np.testing.assert_array_equal(alone, outputs[lane])


@BOTH_ENGINES
def test_recording_fewer_steps_changes_nothing_else(architecture):
    lessons, every = stages(3)[0]
    chosen = np.random.default_rng(0).random(every.shape) < 0.2
    full, sparse = (networks((0, 0.3, 0.05), architecture=architecture) for _ in range(2))
    np.testing.assert_array_equal(
        sparse.teach(lessons, chosen)[0], full.teach(lessons, every)[0][:, chosen.ravel()]
    )
    np.testing.assert_array_equal(sparse.weights, full.weights)


@BOTH_ENGINES
def test_the_loss_of_a_pass_is_the_mean_over_the_steps_that_taught(architecture):
    lessons, every = stages(3)[0]
    [outputs], [loss] = networks((0, 0.3, 0.05), architecture=architecture).teach(lessons, every)
    errors = outputs.reshape(3, 30, 2) - lessons.targets
    np.testing.assert_allclose(loss, np.nanmean((errors**2).sum(axis=2) / 2, axis=1), rtol=1e-5)


@pytest.mark.parametrize(
    "wrong", [{"inputs": np.eye(13, dtype=np.float32)[[12] * 30]}, {"question": np.full(30, -1)}]
)
def test_the_kernel_refuses_a_trial_that_is_outside_the_network(wrong):
    lessons, every = stages(0)[0]
    with pytest.raises(ValueError, match="that the network lacks"):
        networks((0, 0.3, 0.05)).teach(replace(lessons, **wrong), every)
