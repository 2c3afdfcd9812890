"""What holds for every model: those of the library, and a lab's."""

from copy import deepcopy
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.models import lab_models as lab
from tests.models.support import LESSONS, TASKS, TRIALS, session_of, started, taught
from yoked.analysis.training import Setup, train, twin_module
from yoked.models.contract import describe
from yoked.models.registry import LIBRARY, find_model, load
from yoked.testing import check_model

EXAMPLES = Path(__file__).parents[2] / "examples" / "models"
LABS = [lab.NoisyAverage, lab.BatchedAverage, lab.Dropout, lab.OwnAdam, lab.Recurrent]
each_model = pytest.mark.parametrize("model", [*LIBRARY, *LABS])


def suited(model):
    suits = describe(load(find_model(model)) if model in LIBRARY else model).suits
    kinds = LESSONS.values() if model in LIBRARY else [LESSONS["angles"]]
    return [lessons for lessons in kinds if lessons.layout.kind in suits]


def spread(model, members):
    """Points that differ in every fitted parameter."""
    if model not in LIBRARY:
        return [{"amount": amount} for amount in np.linspace(0.2, 0.8, members).tolist()]
    random, parameters = np.random.default_rng(0), describe(load(find_model(model))).parameters
    spans = {each.name: each.fitted_range for each in parameters if each.fitted_range}
    return [
        {name: float(span.at(random.uniform(0.1, 0.6))) for name, span in spans.items()}
        for _ in range(members)
    ]


@each_model
def test_it_learns_the_same_however_its_lessons_are_cut_and_when_copied(model):
    for lessons in suited(model):
        points = spread(model, 2)
        whole = taught(started(model, lessons, *points), lessons, passes=3)
        population, again, pieces = started(model, lessons, *points), np.arange(3 * TRIALS), []
        for first, last in pairwise([0, 1, 2, 4, 31, 100, 101, 3 * TRIALS]):
            pieces.append(taught(population, lessons[again[first:last] % TRIALS]))
            population = deepcopy(population)
        assert np.isfinite(whole).all()
        np.testing.assert_array_equal(np.concatenate(pieces, axis=1), whole)


@each_model
def test_a_member_of_a_batch_is_as_it_would_be_alone(model):
    for lessons in suited(model):
        points = spread(model, 9 if model in LIBRARY else 3)
        together = taught(started(model, lessons, *points, seeds=range(len(points))), lessons)
        assert not np.allclose(together[0], together[-1])
        for member in (0, 1, len(points) - 1):
            alone = taught(started(model, lessons, points[member], seeds=[member]), lessons)
            np.testing.assert_allclose(together[member], alone[0], atol=1e-5)


@pytest.mark.parametrize("model", [*LIBRARY, *LABS, *sorted(EXAMPLES.glob("*.py"))])
def test_it_keeps_the_contract(model):
    advice = check_model(model)
    assert not advice or model in LABS


def twin_of(task, model, **settings):
    return TASKS[task].twins({"tried": {"model": str(model), **settings}})[-1]


def assert_live_equals_fresh(task, twin, stops):
    task, session = TASKS[task], session_of(task)
    for trials in stops:
        so_far, at_phase_end = session.first(trials), trials in task.phase_ends()
        live = train(task, twin, so_far, summarise=at_phase_end, kept_as="a session")
        assert live.is_sound, live.error
    fresh = train(task, twin, so_far)
    assert np.isfinite(fresh.answers["accuracy"]).any()
    np.testing.assert_equal(dict(live.answers), dict(fresh.answers))


def stops_across_a_phase_end(task):
    """Some come twice, and one goes back."""
    end = next(end for end in TASKS[task].phase_ends() if end > 100)
    return [0, 1, 2, 50, 20, end - 1, end, end + 1, end + 2, end + 2, end + 3, end + 14]


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("model", LIBRARY)
def test_a_live_twin_equals_a_fresh_start(task, model):
    assert_live_equals_fresh(task, twin_of(task, model), stops_across_a_phase_end(task))
    assert_live_equals_fresh(task, twin_of(task, model), [1, 2, 3, 40, 41, 42, 99])


@pytest.mark.parametrize("model", [lab.NoisyAverage, lab.Dropout])
@pytest.mark.slow
def test_a_labs_live_twin_equals_a_fresh_start(model, tmp_path):
    file = tmp_path / f"{model.__name__}.py"
    file.write_text(Path(lab.__file__).read_text())
    assert_live_equals_fresh("plants", twin_of("plants", file), stops_across_a_phase_end("plants"))


@pytest.mark.parametrize(
    ("task", "model"),
    [
        *product(TASKS, LIBRARY),
        ("seeds", EXAMPLES / "kalman.py"),
        ("plants", EXAMPLES / "tanh_net.py"),
    ],
)
def test_its_module_gives_the_twins_next_outputs(task, model):
    twin, session, task = twin_of(task, model), session_of(task), TASKS[task]
    setup = Setup.of(task, find_model(twin.model), twin)
    lessons = setup.lessons(session)
    stored = train(task, twin, session.first(int(lessons.trial[61]) + 1), summarise=False)
    for at in (60, 61):
        trial = int(lessons.trial[at])
        module = twin_module(task, twin, session.first(trial))
        outputs = module(torch.tensor(lessons.inputs[at, None])).detach().numpy()
        output = outputs.reshape(task.layout.questions, -1)[lessons.question[at]]
        if task.layout.kind == "angle":
            anchored = getattr(setup.model, "anchored", False) and lessons.question[at]
            angle = np.arctan2(output[1], output[0]) + (lessons.anchors[at] if anchored else 0)
            assert np.cos(angle - stored.answers["response_rad"][trial]) > 1 - 1e-6
        else:
            second = output[0] if len(output) == 1 else (1 + output[1] - output[0]) / 2
            assert np.clip(second, 0, 1) == pytest.approx(stored.answers["p_grow"][trial], abs=1e-5)
