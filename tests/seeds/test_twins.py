"""The twins, held to plain PyTorch and to their documented accuracies."""

import json
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from torch import nn

from tests.support.plain_seed_loop import plain_inputs, plain_loop
from tests.support.samples import with_twins
from tests.support.seeds import FORMER_SETS, answer, play, seeds_task
from yoked.analysis.training import train, twin_module
from yoked.models.kernels.mlp import learn_in_batches
from yoked.models.library.mlp import fill_glorot
from yoked.models.modules import linear_layer
from yoked.stats.rsa import correlation_distances, rank_correlations
from yoked.tasks.seeds import stimuli
from yoked.tasks.seeds.columns import SeedTwinMeasures
from yoked.tasks.seeds.encoding import Encoding, encode

TASK = seeds_task()
FORMER = seeds_task(stimuli=FORMER_SETS)
LIVE, REPLAY, LINEAR = TASK.twins({})
ACCURACIES = ("training_accuracy", "test_old_accuracy", "test_new_accuracy")


def changed(name, **settings):
    return next(twin for twin in TASK.twins({name: settings}) if twin.name == name)


def missing_some(index, step):
    return {} if index % 7 == 3 and step.phase != "navigation" else answer(step)


@cache
def generated(condition, task):
    start = 0 if condition == "same" else 1000
    return [play(task, condition=condition, seed=start + seed) for seed in range(200)]


def group_percentages(twin, condition, task=TASK):
    measures = [train(task, twin, each).summary.measures for each in generated(condition, task)]
    return 100 * np.mean([[each[name] for name in ACCURACIES] for each in measures], axis=0)


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("live", {}),
        ("replay", {"passes": 3}),
        ("linear", {"passes": 1}),
        ("replay", {"passes": 1, "architecture": "tanh", "hidden_layers": 3, "width": 13}),
        (
            "live",
            {"hidden_layers": 2, "width": 5, "init_scale": 2, "similarity": 0.2},
        ),
        pytest.param("replay", {}, marks=pytest.mark.slow),
    ],
)
def test_a_twin_follows_plain_pytorch_step_for_step(name, changes):
    twin = changed(name, **changes)
    network = twin.settings
    session = play(TASK, missing_some, condition="different", seed=11)
    model = twin_module(TASK, twin, session.first(0))
    expected = plain_loop(model, network, session)

    trained = train(TASK, twin, session)
    p_grow = trained.answers["p_grow"]
    np.testing.assert_allclose(p_grow[:400], np.r_[expected[:288], expected[-112:]], atol=2e-4)
    assert np.isnan([p_grow[400:], trained.answers["accuracy"][400:]]).all()
    grows = (session.trials["outcome"] == "grow").to_numpy()
    assert (trained.answers["accuracy"][:400] == ((p_grow > 0.5) == grows)[:400]).all()
    every_pass = (expected[:-112] > 0.5) == np.tile(grows[:288], network["passes"])
    measures = trained.summary.measures
    assert measures["training_accuracy"] == pytest.approx(every_pass.mean(), abs=0.004)
    assert measures["training_q4_accuracy"] == pytest.approx(
        every_pass.reshape(4, -1)[3].mean(), abs=0.015
    )
    with torch.no_grad():
        offered = twin_module(TASK, twin, session)(plain_inputs(network, session))
    np.testing.assert_allclose(offered[288:400, 0], expected[-112:], atol=2e-4)


def test_a_twin_starts_with_glorot_weights_and_zero_biases():
    hidden, _, output, _ = twin_module(TASK, changed("live", init_scale=0.5), play(TASK).first(0))
    for layer, fans in ((hidden, 106), (output, 101)):
        assert 0.9 < layer.weight.abs().max().item() / (0.5 * (6 / fans) ** 0.5) <= 1
        assert not layer.bias.any()


def test_mini_batches_with_noise_follow_plain_pytorch():
    random, weights = np.random.default_rng(0), np.zeros((6 + 3, 20), np.float32)
    for matrix in (weights[:6], weights[-2, :, None]):
        fill_glorot(matrix, random)
    examples = random.standard_normal((50, 6), dtype=np.float32)
    outcomes = random.integers(2, size=50).astype(np.float32)
    moments = np.zeros((2, weights.size), np.float32)

    def as_module():
        hidden, output = (weights[:6].T, weights[6]), (weights[-2:-1], weights[-1, :1])
        first, second = (linear_layer(*map(np.copy, layer)) for layer in (hidden, output))
        return nn.Sequential(first, nn.ReLU(), second, nn.Sigmoid())

    model = as_module()
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01, eps=1e-7)
    inputs, targets = torch.tensor(examples), torch.tensor(outcomes)
    for epoch in range(4):
        batches = random.permutation(50).reshape(5, 10)
        noise = 0.1 * random.standard_normal((5, 10, 20), dtype=np.float32)
        learn_in_batches(weights, examples, outcomes, batches, noise, 0.01, moments, 5 * epoch)
        for batch, jitter in zip(batches, torch.tensor(noise), strict=True):
            optimiser.zero_grad()
            outputs = model[2:](model[:2](inputs[batch]) + jitter)[:, 0]
            torch.nn.functional.mse_loss(outputs, targets[batch]).backward()
            optimiser.step()
    ours = as_module()(inputs).detach()[:, 0]
    np.testing.assert_allclose(ours, model(inputs).detach()[:, 0], atol=1e-5)


@pytest.mark.parametrize("twin", [LIVE, REPLAY], ids=lambda twin: twin.name)
def test_a_twin_is_the_same_to_the_bit_whoever_is_trained_meanwhile(twin):
    session, other = play(TASK, missing_some, seed=1), play(TASK, condition="different", seed=2)
    alone = train(TASK, twin, session)
    crowd = [other.first(0), other.first(37), session.first(100), other, session]
    *_, shared = (train(TASK, twin, each, kept_as="crowd") for each in crowd)
    np.testing.assert_array_equal(alone.answers["p_grow"], shared.answers["p_grow"])
    assert alone.summary == shared.summary


def test_a_live_twin_never_changes_an_answer_it_has_given():
    session = play(TASK, missing_some)
    *early, whole = (train(TASK, LIVE, session.first(n)) for n in (1, 100, 289, 408))
    for twin in early:
        given = twin.answers["p_grow"]
        np.testing.assert_array_equal(given, whole.answers["p_grow"][: len(given)])


def test_a_twin_learns_from_wrong_answers_but_not_from_missed_ones():
    wrong = play(TASK, lambda index, step: answer(step, right=False))
    absent = play(TASK, lambda index, step: answer(step) if step.phase == "navigation" else {})
    assert len({train(TASK, LIVE, s).answers["p_grow"].tobytes() for s in (wrong, play(TASK))}) == 1
    untrained = twin_module(TASK, LIVE, absent.first(0))
    assert torch.equal(twin_module(TASK, LIVE, absent)[0].weight, untrained[0].weight)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("twin", "same", "different"),
    [
        (LIVE, [62.4, 77.6, 70.7], [61.0, 80.1, 72.4]),
        (REPLAY, [71.5, 82.4, 73.9], [75.0, 88.5, 78.0]),
    ],
    ids=["live", "replay"],
)
@pytest.mark.slow
def test_200_schedules_a_group_give_the_reference_accuracies_on_the_former_sets(
    twin, same, different
):
    # The references come from another implementation, with standard errors of up to 0.4.
    assert group_percentages(twin, "same", FORMER) == pytest.approx(same, abs=1)
    assert group_percentages(twin, "different", FORMER) == pytest.approx(different, abs=1)


@pytest.mark.parametrize("twin", [LIVE, REPLAY], ids=lambda twin: twin.name)
@pytest.mark.slow
def test_200_schedules_a_group_give_the_accuracies_in_the_docs(twin):
    page = (Path(__file__).parents[2] / "docs/seed-task.md").read_text()
    row = next(line for line in page.splitlines() if line.startswith(f"| `{twin.name}` |"))
    documented = np.array(re.findall(r"([\d.]+) / ([\d.]+)", row), float).T
    for group, expected in zip(TASK.conditions(), documented, strict=True):
        assert group_percentages(twin, group) == pytest.approx(expected, abs=0.5)


def test_replay_loses_the_group_effect_when_features_are_orthogonal():
    twin = changed("replay", similarity=0, checkpoints=1)
    same, different = (group_percentages(twin, group)[0] for group in TASK.conditions())
    assert different == pytest.approx(same, abs=0.5)


def test_the_linear_twin_cannot_learn_a_band():
    twins = [train(TASK, LINEAR, session) for session in generated("same", TASK)[:40]]
    accuracy = np.mean([twin.summary.measures["test_accuracy"] for twin in twins])
    assert 0.45 < accuracy < 0.52


def test_representational_similarity_can_be_recomputed_from_the_module_and_the_export():
    session = play(TASK, condition="different")
    summary = train(TASK, REPLAY, session).summary
    assert set(summary.measures) == set(SeedTwinMeasures.model_fields)
    weather, places = stimuli.CONCEPTUAL_TRAINING, stimuli.SPATIAL_TRAINING
    features = [[w + p for p in places] for w in weather] + [
        [w + p for w in weather] for p in places
    ]
    spatial = np.repeat([False, True], 18 * 18).reshape(36, 18)
    encoding = Encoding(**{name: REPLAY.settings[name] for name in Encoding.model_fields})
    inputs = torch.tensor(encode(encoding, np.array(features), spatial))
    activity = twin_module(TASK, REPLAY, session)[:2](inputs).mean(dim=1).detach().numpy()
    axis = [[w - s] for w, s in weather] + [[x + y - 101] for x, y in places]
    hidden = pdist(activity, "correlation")
    models = {"stimulus": pdist(np.array(weather + places)), "relevant": pdist(np.array(axis))}
    a, b = np.triu_indices(36, k=1)
    scopes = {"conceptual": b < 18, "spatial": a >= 18, "across": (a < 18) & (b >= 18)}

    learner = with_twins(TASK, session, [REPLAY])
    tables = {name: table.rows for name, table in TASK.extra_tables([learner]).items()}
    for scope, pairs in scopes.items():
        (exported,) = tables["rsa_twins"].filter(twin="replay", scope=scope)["distances"]
        np.testing.assert_allclose(json.loads(exported), hidden[pairs], atol=6e-4)
        for model, distances in models.items():
            rho = spearmanr(hidden[pairs], distances[pairs]).statistic
            assert summary.measures[f"rsa_{model}_{scope}"] == pytest.approx(rho, abs=1e-4)
            assert len(summary.detail["rsa"][f"{model}_{scope}"]) == 9
            rows = tables["rsa_models"].filter(condition="different", scope=scope)
            np.testing.assert_allclose(rows[f"{model}_distance"], distances[pairs])


def test_exported_matrices_cover_the_test_configurations():
    session = play(TASK, condition="different")
    tables = TASK.extra_tables([with_twins(TASK, session, [REPLAY])])
    grid = np.array([[w + p for p in stimuli.TEST] for w in stimuli.TEST])
    spatial = np.repeat([False, True], 28 * 28).reshape(56, 28)
    encoding = Encoding(**{name: REPLAY.settings[name] for name in Encoding.model_fields})
    inputs = torch.tensor(encode(encoding, np.concatenate([grid, grid.swapaxes(0, 1)]), spatial))
    activity = twin_module(TASK, REPLAY, session)[:2](inputs).mean(dim=1).detach().numpy()
    axis = [[w - s] for w, s in stimuli.TEST] + [[x + y - 101] for x, y in stimuli.TEST]
    a, b = np.triu_indices(56, k=1)
    scopes = {"conceptual": b < 28, "spatial": a >= 28, "across": (a < 28) & (b >= 28)}
    for scope, pairs in scopes.items():
        (exported,) = tables["rsa_twins_test"].rows.filter(scope=scope)["distances"]
        hidden = pdist(activity, "correlation")[pairs]
        np.testing.assert_allclose(json.loads(exported), hidden, atol=6e-4)
        rows = tables["rsa_models_test"].rows.filter(condition="different", scope=scope)
        np.testing.assert_allclose(rows["stimulus_distance"], pdist(stimuli.TEST * 2)[pairs])
        np.testing.assert_allclose(rows["relevant_distance"], pdist(axis)[pairs])


def test_constant_activity_has_no_correlation():
    distances = correlation_distances(np.array([[1, 2, 4], [0, 0, 0], [4, 3, 1]]))
    assert distances[0, 2] == pytest.approx(2)
    assert np.isnan(distances[1]).all()
    assert np.isnan(rank_correlations(distances[:1], np.array([[1.0, 2, 3]]))).all()


@pytest.mark.filterwarnings("error")
def test_wild_settings_give_a_summary_without_nan():
    wild = {"learning_rate": 10, "width": 2, "hidden_layers": 3, "init_scale": 100}
    trained = train(TASK, changed("live", **wild), play(TASK))
    summary = trained.summary
    assert not trained.error
    assert "NaN" not in json.dumps([summary.measures, summary.detail])


def test_all_that_the_web_process_uses_loads_no_engine():
    script = (
        "import sys, yoked.papers.menghi.task, yoked.analysis.panels; "
        "sys.exit(bool({'numba', 'torch'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
