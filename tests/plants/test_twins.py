import json
import zlib

import numpy as np
import polars as pl
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.holton import holton_expected, holton_sessions
from tests.support.plain_loops import two_layer_loop, two_layer_model
from tests.support.plant_players import TASK, conditions, designs, play, seeds, twin
from yoked.analysis.training import train, twin_module
from yoked.stats.circular import accuracy, signed
from yoked.stats.mixture import fit_mixture
from yoked.tasks.plants.task import PlantsTask

LIVE = twin("live/as_seen")
KEYS = ["live/as_seen", "rich/as_seen", "rich/published", "lazy/as_seen", "lazy/published"]


def in_pytorch(spec, session):
    """The answers as (phase, pass, trial), and the model, straight from the trial table."""
    network = spec.settings
    random = np.random.default_rng([session.seed, zlib.crc32(spec.name.encode())])
    weights = random.standard_normal((16, network["width"]), dtype=np.float32)
    weights[:12] *= network["init_scale"]
    weights[12:] *= network["output_init_scale"]
    stages = []
    for phase in ("a", "b", "retest"):
        trials = session.trials.filter(phase=phase)
        taught = trials["feedback_rad"].to_numpy()
        if spec.protocol == "published":
            taught = np.where(np.isnan(taught) & (phase != "b"), np.nan, trials["location_rad"])
        targets = np.stack([np.cos(taught), np.sin(taught)], axis=1, dtype=np.float32)
        heads = (trials["season"] == "winter").cast(int).to_numpy()
        stages.append((network["passes"], trials["plant"].to_numpy(), heads, targets))
    model = two_layer_model(weights, inputs=12, relu=network["architecture"] == "relu")
    probed = two_layer_loop(model, network["learning_rate"], stages).reshape(3, -1, 120, 2)
    probed = probed.astype(float)
    return np.arctan2(probed[..., 1], probed[..., 0]), model


@pytest.mark.parametrize("architecture", ["linear", "relu"])
@pytest.mark.parametrize("key", ["live/as_seen", "rich/as_seen", "lazy/published"])
def test_a_twin_answers_and_ends_as_a_plain_pytorch_model_does(architecture, key):
    spec = twin(key, architecture=architecture, passes=1 if key == LIVE.key else 2)
    session = play()
    answers, model = in_pytorch(spec, session)

    trained = train(TASK, spec, session)

    responses = trained.answers["response_rad"]
    assert signed(responses[:360] - answers[:, 0].ravel()) == pytest.approx(0, abs=1e-3)
    assert np.isnan(responses[360:]).all()
    pictures = torch.eye(12)
    torch.testing.assert_close(twin_module(TASK, spec, session)(pictures), model(pictures))


@pytest.mark.parametrize("passes", [12, pytest.param(100, marks=pytest.mark.slow)])
def test_a_twin_of_many_passes_is_measured_on_the_steps_that_the_paper_used(passes):
    session, spec = play(), twin("lazy/published", passes=passes)
    answers, _ = in_pytorch(spec, session)
    places = session.trials["location_rad"].to_numpy()[:360].reshape(3, 1, 120)
    a, b, _ = accuracy(answers - places)
    applied = answers[2, ::10, 1:12:2] - answers[2, ::10, 0:12:2]
    rule_a, rule_b, _ = places[:, 0, 1] - places[:, 0, 0]
    expected = {
        "transfer": b[0, 1:12:2].mean() - a[-1, -11::2].mean(),
        "generalisation": a[:, session.trials["feedback_rad"][:120].is_null().to_numpy()].mean(),
        "summer_accuracy": a[0, ::2].mean(),
        "interference": fit_mixture(applied.ravel(), rule_a, rule_b).weights[1],
    }
    measures = train(TASK, spec, session).summary.measures
    assert {name: measures[name] for name in expected} == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("architecture", ["linear", "relu"])
def test_the_live_twin_never_changes_an_answer_as_trials_arrive(architecture):
    live, session = twin(LIVE.key, architecture=architecture), play()
    whole = train(TASK, live, session)
    for count in (0, 1, 119, 120, 121, 361):
        early = train(TASK, live, session.first(count))
        np.testing.assert_array_equal(early.answers["accuracy"], whole.answers["accuracy"][:count])
        assert (early.summary.measures.get("summer_accuracy") is None) == (count < 120)


def test_a_twin_that_diverges_is_marked_and_has_no_measures():
    trained = train(TASK, twin("lazy/as_seen", learning_rate=0.5), play())
    assert trained.diverged
    assert set(trained.summary.measures.values()) == {None}


@settings(max_examples=40, derandomize=True, deadline=None)
@given(designs, conditions, seeds, st.sampled_from(KEYS), st.integers(2, 30), st.integers(1, 12))
def test_any_design_gives_twins_that_can_be_stored_after_each_phase(
    design, condition, seed, key, width, passes
):
    spec = twin(key, width=width, passes=1 if key == LIVE.key else passes)
    task = PlantsTask(design)
    session = play(task=task, condition=condition, seed=seed)
    ends = task.phase_ends()
    for end in ends:
        summary = train(task, spec, session.first(end)).summary
        measures = task.twin_measures_model(**summary.measures)
        assert (measures.principal_angle_deg is None) == (end < ends[1])
        assert len(summary.detail["geometry_a"]) == 2 * design.plants_per_task
        assert json.loads(json.dumps(summary.detail, allow_nan=False)) == summary.detail


@pytest.fixture(scope="module", params=["holton", "generated"])
def sample(request):
    if request.param == "generated":
        return [play(condition=TASK.conditions()[seed % 3], seed=seed) for seed in range(150)]
    expected = holton_expected()
    return [session for session in holton_sessions() if expected[session.participant]["included"]]


RICH = {
    "interference": ([None, 1, 0], 0.01),
    "generalisation": ([0.94] * 3, 0.02),
    "dimensions_after_a": ([2, 2, 2], 0.05),
    "dimensions_after_b": ([2, 2, 4], 0.05),
}
# A lazy or live twin depends on its random start, so a mean of 50 is allowed three standard errors.
LAZY = {
    "generalisation": ([0.55] * 3, 0.11),
    "dimensions_after_a": ([11] * 3, 0.1),
    "dimensions_after_b": ([11] * 3, 0.1),
    "principal_angle_deg": ([75] * 3, 3),
}
KNOWN_MEANS = {
    "rich/published": RICH
    | {"transfer": ([-0.028, -0.166, -0.971], 0.015), "principal_angle_deg": ([0.4, 0.5, 87], 1)},
    "rich/as_seen": RICH
    | {"transfer": ([-0.031, -0.157, -0.957], 0.015), "principal_angle_deg": ([0.4, 0.5, 66], 4)},
    "lazy/published": LAZY
    | {"transfer": ([-0.41] * 3, 0.06), "interference": ([None, 0.19, 0.05], 0.12)},
    "lazy/as_seen": LAZY
    | {"transfer": ([-0.38] * 3, 0.06), "interference": ([None, 0.22, 0.05], 0.12)},
    "live/as_seen": {
        "transfer": ([-0.18, -0.21, -0.74], 0.06),
        "interference": ([None, 0.5, 0.07], 0.18),
    },
}


@pytest.mark.parametrize("key", KEYS)
def test_the_twins_means_are_those_known_for_this_design(sample, key):
    rows = [
        {"condition": session.condition, **train(TASK, twin(key), session).summary.measures}
        for session in sample
    ]
    table = pl.DataFrame(rows, infer_schema_length=None)
    for name, (expected, tolerance) in KNOWN_MEANS[key].items():
        means = [table.filter(condition=group)[name].mean() for group in ("same", "near", "far")]
        assert means == pytest.approx(expected, abs=tolerance), name
