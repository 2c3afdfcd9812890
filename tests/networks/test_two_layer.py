"""Both engines, held step for step to a plain PyTorch model."""

from dataclasses import replace

import numpy as np
import pytest
from yoked.networks.lessons import Lessons, Stage, draw_start, scale_start
from yoked.networks.linear import reduce_width, restore_width, train_lanes, train_one
from yoked.networks.relu import train_cohort

from benchmarks.plain_plant_loop import plain_loop


def stages(seed, *, inputs=12, trials=30, passes=(3, 2)):
    random = np.random.default_rng(seed)
    made = []
    for count in passes:
        targets = random.uniform(-1, 1, (trials, 2)).astype(np.float32)
        targets[random.random(trials) < 0.2] = np.nan
        shown, heads = random.integers(inputs, size=trials), random.integers(2, size=trials)
        made.append(Stage(Lessons(shown, heads, targets, inputs), np.ones((count, trials), bool)))
    return made


def start(seed, *, inputs=12, width=50, scale=0.3):
    unit = draw_start(np.random.default_rng(seed), inputs=inputs, outputs=4, width=width)
    return scale_start(unit, inputs=inputs, input_scale=scale, output_scale=0.001)


def outputs(traces):
    return np.concatenate([trace.outputs for trace in traces], axis=-2)


def weights_of(model):
    return np.concatenate([model[0].weight.detach().T, model[-1].weight.detach()])


@pytest.mark.parametrize(
    ("inputs", "width", "scale", "rate"),
    [
        (12, 50, 0.001, 0.3),
        (12, 50, 2, 0.005),
        (12, 5, 0.3, 0.1),
        (6, 16, 0.3, 0.1),
        (7, 2, 1, 0.1),
    ],
)
def test_the_linear_kernel_follows_pytorch(inputs, width, scale, rate):
    weights, course = start(0, inputs=inputs, width=width, scale=scale), stages(0, inputs=inputs)
    expected, model = plain_loop(weights, rate, course)

    traces = train_one(reduce_width(weights), rate, course)

    np.testing.assert_allclose(outputs(traces), expected, atol=2e-5)
    restored = restore_width(traces[-1].weights, weights)
    np.testing.assert_allclose(restored, weights_of(model), atol=2e-5)


def test_each_lane_follows_its_own_start_and_learning_rate():
    course, rates = stages(1), np.linspace(0.01, 0.1, 11)
    starts = reduce_width(np.stack([start(seed, scale=0.03 * (seed + 1)) for seed in range(11)]))

    together = train_lanes(starts, rates, course)

    for lane, (weights, rate) in enumerate(zip(starts, rates, strict=True)):
        alone = train_one(weights, rate, course)
        np.testing.assert_allclose(outputs(together)[lane], outputs(alone), atol=1e-5)
        np.testing.assert_allclose(together[-1].loss[lane], alone[-1].loss, atol=1e-5)
        np.testing.assert_allclose(together[-1].weights[lane], alone[-1].weights, atol=1e-5)


def test_a_diverging_lane_is_marked_and_leaves_the_others_alone():
    starts = reduce_width(np.stack([start(0, scale=2)] * 3))
    trace = train_lanes(starts, [0.001, 1.0, 0.001], stages(0))[-1]
    assert trace.diverged.tolist() == [False, True, False]
    np.testing.assert_array_equal(trace.outputs[0], trace.outputs[2])


def test_a_relu_cohort_follows_pytorch_though_its_courses_differ_in_length():
    courses = [stages(0), stages(1, trials=7, passes=(4,)), [], stages(2, passes=(1, 1, 2))]
    starts = [start(seed) for seed in range(4)]

    cohort = train_cohort(starts, 0.05, courses)

    assert [len(traces) for traces in cohort] == [2, 1, 0, 3]
    for network in (0, 1, 3):
        expected, model = plain_loop(starts[network], 0.05, courses[network], relu=True)
        np.testing.assert_allclose(outputs(cohort[network]), expected, atol=2e-5)
        np.testing.assert_allclose(cohort[network][-1].weights, weights_of(model), atol=2e-5)
        [alone] = train_cohort([starts[network]], 0.05, [courses[network]])
        np.testing.assert_array_equal(outputs(alone), outputs(cohort[network]))


ENGINES = {
    "linear": lambda stage: train_one(reduce_width(start(0)), 0.05, [stage])[0],
    "relu": lambda stage: train_cohort([start(0)], 0.05, [[stage]])[0][0],
}


@pytest.mark.parametrize("train", ENGINES.values(), ids=ENGINES)
def test_recording_fewer_steps_changes_nothing_else(train):
    stage = stages(3)[0]
    chosen = np.random.default_rng(0).random(stage.recorded.shape) < 0.2
    full, sparse = train(stage), train(replace(stage, recorded=chosen))
    np.testing.assert_array_equal(sparse.outputs, full.outputs[chosen.ravel()])
    np.testing.assert_array_equal(sparse.weights, full.weights)


@pytest.mark.parametrize("train", ENGINES.values(), ids=ENGINES)
def test_the_loss_of_a_pass_is_the_mean_over_the_steps_that_taught(train):
    stage = stages(3)[0]
    trace, lessons = train(stage), stage.lessons
    probed = trace.outputs.reshape(3, 30, 2, 2)[:, np.arange(30), lessons.heads]
    expected = np.nanmean(((probed - lessons.targets) ** 2).sum(axis=2) / 2, axis=1)
    np.testing.assert_allclose(trace.loss, expected, rtol=1e-5)


@pytest.mark.parametrize("wrong", [{"inputs": np.full(30, 12)}, {"heads": np.full(30, -1)}])
def test_the_kernel_refuses_a_trial_that_is_outside_the_network(wrong):
    stage = stages(0)[0]
    with pytest.raises(ValueError, match="that the network lacks"):
        ENGINES["linear"](replace(stage, lessons=replace(stage.lessons, **wrong)))
