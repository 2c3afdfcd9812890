"""A point of a grid gives what the twin with those settings gives."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support.samples import simulated_dataset
from tests.support.seeds import seeds_task
from yoked.analysis.grid import make_grid, sweepable
from yoked.analysis.grid_view import choose_view
from yoked.analysis.settings import MOST_TWIN_SECONDS
from yoked.analysis.training import Setup, train
from yoked.errors import FieldError, TooLargeError
from yoked.models.kernels.directions import directions
from yoked.models.registry import find_model
from yoked.stats.mixture import fit_mixture
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.plants.task import PlantsTask

PLANTS = PlantsTask(PlantSettings())
LUMPS = {"lumper": 1, "splitter": 0, None: None}
SHORT = {"blocks_a": 2, "blocks_b": 2, "blocks_retest": 1, "plants_per_task": 4}


def sample(people, **options):
    dataset = simulated_dataset(people, **options)
    return dataset.task, dataset.twins, [session.data for session in dataset.sessions]


def twins_own(task, twin, sessions):
    found = [train(task, twin, session).summary.measures for session in sessions]
    rows = [{**row, "lumper": LUMPS[row.get("profile")]} for row in found]
    return np.array([[row[name] for name in task.headlines()] for row in rows], float)


def grid_of(levels, task=PLANTS):
    return make_grid(task, task.twins({}), twin=None, levels=levels)


def plant_twins(passes, **settings):
    return {"live": settings} | {name: settings | {"passes": passes} for name in ("rich", "lazy")}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"settings": SHORT | {"held_out_plants": 0}, "twins": plant_twins(150, width=7)},
        {"settings": SHORT, "twins": plant_twins(3, architecture="relu")},
        {"task": "seeds"},
    ],
    ids=["plants", "small", "relu", "seeds"],
)
def test_each_twins_point_gives_that_twins_measures_among_other_points(options):
    task, twins, sessions = sample(3, **options)
    for twin in sweepable(task, twins):
        grid = make_grid(task, twins, twin=twin.key, levels={})
        rate, scale = (grid.twin.settings[name] for name in ("learning_rate", "init_scale"))
        others = {"learning_rate": [0.004, rate], "init_scale": [0.5, scale, 0.6]}
        grid = replace(grid, levels=grid.levels | others)
        own = grid.points.index(grid.twin.settings)
        swept = np.array([each.measures for each in grid.train(task, sessions, range(grid.size))])
        expected = twins_own(task, twin, sessions)
        assert swept[:, own] == pytest.approx(expected, rel=2e-3, abs=2e-3, nan_ok=True), twin.key
        assert swept[:, 0] != pytest.approx(expected, rel=2e-3, abs=2e-3, nan_ok=True)


def test_a_sweep_from_the_rich_twin_meets_the_lazy_twin_at_its_scale():
    task, twins, sessions = sample(3)
    grid = make_grid(task, twins, twin="rich/published", levels={"init_scale": [0.001, 2]})
    swept = np.array([s.measures for s in grid.train(task, sessions, range(2))])
    lazy = next(twin for twin in twins if twin.key == "lazy/published")
    assert swept[:, 1] == pytest.approx(twins_own(task, lazy, sessions), abs=2e-3, nan_ok=True)


def test_a_twin_that_diverges_has_no_measures_and_spoils_no_neighbour():
    task, twins, sessions = sample(2)
    wild = make_grid(task, twins, twin="lazy", levels={"learning_rate": [0.01, 1]})
    [_, both] = wild.train(task, sessions, range(2))
    tame = make_grid(task, twins, twin="lazy", levels={"learning_rate": [0.01, 0.011]})
    [_, calm] = tame.train(task, sessions, range(2))
    assert both.diverged.tolist() == [False, True]
    assert np.isnan(both.measures[1]).all()
    np.testing.assert_array_equal(both.measures[0], calm.measures[0])


def test_a_long_stage_in_fewer_columns_leaves_the_weights_that_all_columns_would():
    task, twins, [session] = sample(1)
    setup = Setup.of(task, find_model("linear"), twins[1], passes=20, learning_rate=0.005)
    lessons, stages, _ = setup.course(session, detailed=False)
    points = [setup.point | {"init_scale": scale} for scale in (0.001, 0.07, 2.0)]
    together = setup.start(session, points, range(3))
    alone = [setup.start(session, [point], [lane]) for lane, point in enumerate(points)]
    for rows, recorded, *_ in stages:
        outputs, _ = together.teach(lessons[rows], recorded)
        for lane, network in enumerate(alone):
            [own], _ = network.teach(lessons[rows], recorded)
            np.testing.assert_allclose(together.weights[lane], network.weights[0], atol=2e-4)
            np.testing.assert_allclose(outputs[lane], own, atol=2e-4)


def test_mixtures_fitted_together_are_those_fitted_alone():
    random = np.random.default_rng(0)
    kappas = np.geomspace(0.01, 5000, 30)[:, None]
    angles = random.vonmises(0.5 * (random.random((30, 60)) < random.random((30, 1))), kappas)
    together = fit_mixture(angles, 0, 0.5)
    alone = [fit_mixture(row, 0, 0.5) for row in angles]
    assert together.weights[1] == pytest.approx([fit.weights[1] for fit in alone], abs=1e-12)
    assert together.kappa == pytest.approx([fit.kappa for fit in alone], rel=1e-12)


def test_directions_are_the_arctangents_of_the_head_that_was_asked():
    random = np.random.default_rng(0)
    sizes = 10.0 ** random.integers(-30, 5, (3, 2000, 4))
    outputs = (random.normal(size=sizes.shape) * sizes).astype(np.float32)
    outputs[0, :5, :2] = [[0, 0], [-1, 0], [0, 1], [0, -1], [1, 1]]
    outputs[1] = random.normal(size=(2000, 4))
    heads = np.r_[np.zeros(5, int), random.integers(0, 2, 1995)]
    asked = outputs.reshape(3, 2000, 2, 2)[:, np.arange(2000), heads]
    x, y = np.moveaxis(asked.astype(float), -1, 0)
    assert abs(directions(asked) - np.arctan2(y, x)).max() < 1e-9


def test_runs_cover_the_grid_once_and_each_is_one_batch():
    levels = {
        "architecture": ["relu", "linear"],
        "passes": [1, 100],
        "width": [20, 50],
        "learning_rate": np.geomspace(0.001, 0.1, 10).tolist(),
        "init_scale": np.geomspace(0.001, 2, 20).tolist(),
    }
    grid = grid_of(levels)
    runs = list(grid.runs(PLANTS))
    assert [index for run in runs for index in run] == list(range(1600))
    for run in runs:
        forms = {(p["architecture"], p["passes"], p["width"]) for p in grid.points_in(run)}
        assert len(forms) == 1


def test_a_view_picks_out_one_plane_of_the_grid():
    levels = {"passes": [10, 100], "width": [20, 50, 80], "init_scale": [0.1, 1, 2, 3]}
    grid = grid_of(levels)
    usual = choose_view(grid, {})
    assert (usual.x, usual.lines, usual.held) == ("init_scale", "width", {"passes": 100})
    view = choose_view(grid, {"x": "passes", "lines": "width", "init_scale": "2"})
    drawn = [[grid.points[index] for index in line] for line in view.points()]
    assert [[(p["width"], p["passes"], p["init_scale"]) for p in line] for line in drawn] == [
        [(width, 10, 2), (width, 100, 2)] for width in (20, 50, 80)
    ]


@pytest.mark.parametrize(
    ("levels", "problem"),
    [
        ({"depth": ["2"]}, "depth: No such setting .* init_scale"),
        ({"init_scale": ["0.1", "big"]}, "init_scale: 'big' will not do"),
        ({"init_scale": ["nan"]}, "finite"),
        ({"passes": ["2.5"]}, "passes: .*integer"),
        ({"learning_rate": [0]}, "greater than 0"),
        ({"width": list(range(2, 50))}, "at most 40"),
    ],
)
def test_a_wrong_value_is_named(levels, problem):
    with pytest.raises(FieldError, match=problem):
        grid_of(levels)


def test_each_limit_refuses_with_its_figure():
    forty = list(range(2, 42))
    scales = [n / 100 for n in forty]
    with pytest.raises(TooLargeError, match="64,000 points"):
        grid_of({"passes": forty, "width": forty, "init_scale": scales})
    square = {"learning_rate": scales, "init_scale": scales}
    grid_of(square).sized_for(PLANTS, 600)
    with pytest.raises(TooLargeError, match="1,120,000 twins"):
        grid_of(square).sized_for(PLANTS, 700)
    with pytest.raises(TooLargeError, match="hours"):
        grid_of(square | {"architecture": ["relu"], "width": [1000]}).sized_for(PLANTS, 600)
    long = seeds_task()
    grid = grid_of({"hidden_layers": [3], "passes": [1000], "width": [1000]}, long)
    with pytest.raises(TooLargeError, match=f"limit is {MOST_TWIN_SECONDS} s"):
        grid.sized_for(long, 1)
