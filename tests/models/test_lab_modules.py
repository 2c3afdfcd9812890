"""A batch of a lab's torch modules gives what the plain loop gives, or is not used."""

from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from tests.models import lab_models as lab
from tests.models.support import LESSONS, TASKS, session_of, started, taught
from yoked.analysis.speed import speed_of
from yoked.analysis.training import train_points
from yoked.errors import YokedError
from yoked.lessons import Probes, Stage
from yoked.models.registry import find_model
from yoked.models.running import Curriculum, go_through

BATCHED = [
    lab.Net,
    lab.OwnAdam,
    lab.OwnAdamW,
    lab.DecoupledAdam,
    lab.MomentumOnTheLastLayer,
    lab.DistanceLoss,
    lab.CrossEntropy,
    lab.Normalised,
    lab.Stack,
    lab.HiddenIsALayer,
    lab.Tied,
    lab.Double,
    lab.OneRowOnly,
    lab.FixedMask,
    lab.ClosureOnSelf,
]
STATEFUL = [lab.WarmingUp, lab.Recurrent, lab.RowsAsASequence, lab.Remembering]
LOOPED = [
    *STATEFUL,
    lab.RatesByLayer,
    lab.OwnRmsProp,
    lab.LateSchedule,
    lab.ClippedSlopes,
    lab.SettingInAClosure,
    lab.SettingAsACount,
    lab.DrawnInNumpy,
    lab.NoiseFromNumpy,
    lab.Dropout,
    lab.Branching,
]
CHOICES = LESSONS["three options"][:36]
PROBES = Probes(CHOICES.inputs[:6].reshape(3, 2, -1), np.zeros(3, np.int64))
POINTS = [{"amount": 0.1, "learning_rate": 0.1}, {"amount": 0.9, "learning_rate": 0.03}]


def swept(model, batching, lessons=CHOICES, points=POINTS):
    """On two sessions, with a look between two passes. Gives whether each was batched, too."""
    populations = [
        started(model, lessons, *points, seeds=[seed] * len(points), batching=batching)
        for seed in (0, 7)
    ]
    stages = [
        Stage(slice(0, 8), np.ones((2, 8), np.bool_), [8]),
        Stage(slice(8, None), np.ones((1, len(lessons) - 8), np.bool_), [len(lessons) - 8]),
    ]
    runs = go_through(populations, [Curriculum(lessons[::way], stages, PROBES) for way in (1, -1)])
    arrays = [each for run in runs for each in (*run.hidden, *(t.outputs for t in run.traces))]
    assert len(arrays) == 8
    batched = [each.shared_by == "lanes" for each in populations]
    return np.concatenate([each.ravel() for each in arrays]), batched


def agree(ours, expected, tolerance=2e-5):
    np.testing.assert_allclose(ours, expected, atol=tolerance, rtol=tolerance, equal_nan=False)


def test_the_plain_loop_is_what_a_lab_would_write():
    lessons = LESSONS["three-armed bandit"]
    ours = started(lab.Net, lessons)
    module, expected = deepcopy(ours.as_module()), []
    optimiser = torch.optim.SGD(module.parameters(), lr=0.1)
    for inputs, target in zip(lessons.inputs, lessons.targets, strict=True):
        output, chosen = module(torch.tensor(inputs)), np.nanargmax(target)
        expected.append(output.detach().numpy())
        optimiser.zero_grad()
        ((output[chosen] - target[chosen]) ** 2 / 2).backward()
        optimiser.step()
    agree(taught(ours, lessons)[0], expected)


@pytest.mark.parametrize("model", BATCHED)
def test_a_batch_agrees_with_the_plain_loop(model):
    ours, batched = swept(model, "eager")
    assert all(batched)
    agree(ours, swept(model, None)[0], 1e-12 if model is lab.Double else 2e-5)


def test_a_batch_learns_from_partial_feedback_as_the_plain_loop_does():
    lessons = LESSONS["three-armed bandit"]
    ours, batched = swept(lab.OwnAdam, "eager", lessons)
    assert all(batched)
    agree(ours, swept(lab.OwnAdam, None, lessons)[0])


@pytest.mark.parametrize("model", LOOPED)
def test_what_cannot_be_batched_takes_the_plain_loop(model):
    population = started(model, CHOICES, *POINTS, seeds=[0, 7], batching="eager")
    assert population.shared_by == "none"


def test_one_point_does_not_lend_its_hidden_numbers_to_other_sessions():
    ours, batched = swept(lab.DrawnInNumpy, "eager", points=POINTS[:1])
    assert not any(batched)
    agree(ours, swept(lab.DrawnInNumpy, None, points=POINTS[:1])[0])


def test_a_setting_in_a_closure_is_batched_while_it_does_not_vary():
    for amount in (1.0, 90.0):
        points = [point | {"amount": amount} for point in POINTS]
        ours, batched = swept(lab.SettingInAClosure, "eager", points=points)
        assert all(batched)
        agree(ours, swept(lab.SettingInAClosure, None, points=points)[0])


@pytest.mark.parametrize("model", [*STATEFUL, lab.Dropout, lab.NoiseFromNumpy, lab.Normalised])
def test_a_look_shows_each_probe_as_if_it_came_next_and_leaves_no_trace(model):
    looked, undisturbed = (started(model, CHOICES[:9]) for _ in range(2))
    taught(looked, CHOICES[:9])
    activity = looked.hidden(Probes(CHOICES.inputs[:3, None], CHOICES.context[:3]))
    for at in range(3):
        alone = looked.hidden(Probes(CHOICES.inputs[at, None, None], CHOICES.context[at, None]))
        agree(activity[:, at], alone[:, 0])
    expected = taught(undisturbed, CHOICES[:18])[:, 9:]
    np.testing.assert_array_equal(taught(looked, CHOICES[9:18]), expected)


@pytest.mark.parametrize(
    "model",
    [*STATEFUL, lab.OwnAdam, lab.Tied, lab.Dropout, lab.ClosureOnSelf, lab.ClippedSlopes],
)
def test_a_copy_goes_on_as_the_original_does(model):
    original = started(model, CHOICES)
    taught(original, CHOICES[:15])
    copied = taught(deepcopy(original), CHOICES[15:])
    np.testing.assert_array_equal(copied, taught(original, CHOICES[15:]))


def test_a_copy_of_a_batch_goes_on_as_the_original_does():
    original = started(lab.OwnAdam, CHOICES, *POINTS, batching="eager")
    taught(original, CHOICES[:5])
    copied = taught(deepcopy(original), CHOICES[5:10])
    np.testing.assert_array_equal(copied, taught(original, CHOICES[5:10]))


@pytest.mark.parametrize("batching", [None, "eager"])
def test_an_optimiser_that_would_be_passed_over_is_refused(batching):
    class Misspelt(lab.Net):
        def optimizer(self):
            return torch.optim.Adam(self.parameters())

    with pytest.raises(YokedError, match=r"Misspelt.optimizer.*optimiser\(self\)"):
        started(Misspelt, CHOICES, batching=batching)


def test_batch_norm_that_learns_from_one_row_fails_as_it_does_in_torch():
    class Learning(lab.Normalised):
        def prepare(self, amount):
            self.norms = nn.BatchNorm1d(lab.WIDTH)

    with pytest.raises(ValueError, match="more than 1 value per channel"):
        taught(started(Learning, CHOICES, batching="eager"), CHOICES)


def test_a_sweep_measures_a_batch_as_it_does_the_plain_loop():
    task, model = TASKS["seeds"], str(Path(__file__).parents[2] / "examples/models/tanh_net.py")
    twin = task.twins({"lab": {"model": model, "width": 8}})[-1]
    sessions = [session_of("seeds"), replace(session_of("seeds"), seed=4)]
    points = [({"gain": 0.5}, 2), ({"gain": 2.0, "learning_rate": 0.02}, 2)]
    ours, plain = (
        np.array(
            [s.measures for s in train_points(task, find_model(model), twin, sessions, points, b)]
        )
        for b in ("eager", None)
    )
    agree(ours, plain, 1e-3)


def test_a_grid_that_cannot_be_batched_is_costed_at_the_plain_loops_pace(tmp_path):
    file = tmp_path / "SettingInAClosure.py"
    file.write_text(Path(lab.__file__).read_text())
    task = TASKS["plants"]
    speed = partial(speed_of, task, find_model(str(file)), task.twins({"lab": {"model": file}})[-1])
    assert speed({"learning_rate": 0.01}, {"learning_rate": 0.1}).shared_by == "lanes"
    assert speed({"amount": 0.1}, {"amount": 0.9}).shared_by == "none"


@pytest.mark.slow
@pytest.mark.parametrize("model", [lab.Net, lab.OwnAdam, lab.Normalised, lab.Tied, lab.Double])
def test_a_compiled_batch_agrees_with_the_plain_loop(model, caplog):
    points = [{"amount": amount} for amount in np.linspace(0.1, 0.9, 35).tolist()]
    ours, batched = swept(model, "compiled", points=points)
    assert all(batched)
    assert "could not be compiled" not in caplog.text
    agree(ours, swept(model, None, points=points)[0])
