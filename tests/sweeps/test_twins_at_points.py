"""A point of a grid gives what the twin with those settings gives."""

import numpy as np
import pytest
from yoked.networks.directions import directions
from yoked.networks.linear import reduce_width, train_lanes, train_one
from yoked.sweeps.grid import MOST_JOB_SECONDS, make_grid
from yoked.sweeps.view import choose_view
from yoked.tasks.plants.sweep import LUMPS

from tests.support.samples import simulated_dataset
from yoked.errors import FieldError, TooLargeError
from yoked.stats.mixture import fit_mixture
from yoked.tasks.plants.course import read_course
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.plants.task import PlantsTask
from yoked.tasks.plants.twin_measures import plan_stages
from yoked.tasks.plants.twins import first_weights

PLANTS = PlantsTask(PlantSettings())
SHORT = {"blocks_a": 2, "blocks_b": 2, "blocks_retest": 1, "plants_per_task": 4}


def sample(people, **options):
    dataset = simulated_dataset(people, **options)
    return dataset.task, [session.data for session in dataset.sessions]


def twins_own(task, twin, sessions):
    names = task.sweeper().measures_model.model_fields
    found = [trained.summarise().measures for trained in task.train(twin, sessions)]
    rows = [{**row, "lumper": LUMPS[row.get("profile")]} for row in found]
    return np.array([[row[name] for name in names] for row in rows], float)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"settings": SHORT | {"held_out_plants": 0, "twins": {"passes": 150, "hidden_units": 7}}},
        {"settings": SHORT | {"twins": {"architecture": "relu", "passes": 3}}},
        {"task": "seeds"},
    ],
    ids=["plants", "small", "relu", "seeds"],
)
def test_each_twins_point_gives_that_twins_measures_among_other_points(options):
    task, sessions = sample(3, **options)
    sweeper = task.sweeper()
    for twin in sweeper.twins():
        own = sweeper.point_of(twin)
        other = own.model_copy(update={"learning_rate": 0.004, "init_scale": 0.5})
        swept = np.array([s.measures for s in sweeper.train(twin, sessions, [other, own, other])])
        expected = twins_own(task, twin, sessions)
        assert swept[:, 1] == pytest.approx(expected, rel=2e-3, abs=2e-3, nan_ok=True), twin.key
        assert swept[:, 0] != pytest.approx(expected, rel=2e-3, abs=2e-3, nan_ok=True)


def test_a_sweep_from_the_rich_twin_meets_the_lazy_twin_at_its_scale():
    task, sessions = sample(3)
    grid = make_grid(task, twin="rich/published", levels={"init_scale": [0.001, 2]})
    swept = np.array([s.measures for s in grid.sweeper.train(grid.twin, sessions, grid.points)])
    lazy = next(twin for twin in task.twins() if twin.key == "lazy/published")
    assert swept[:, 1] == pytest.approx(twins_own(task, lazy, sessions), abs=2e-3, nan_ok=True)


def test_a_twin_that_diverges_has_no_measures_and_spoils_no_neighbour():
    task, sessions = sample(2)
    wild = make_grid(task, twin="lazy", levels={"learning_rate": [0.01, 1]})
    [_, both] = wild.sweeper.train(wild.twin, sessions, wild.points)
    [_, alone] = wild.sweeper.train(wild.twin, sessions, wild.points[:1])
    assert both.diverged.tolist() == [False, True]
    assert np.isnan(both.measures[1]).all()
    np.testing.assert_array_equal(both.measures[0], alone.measures[0])


def test_a_long_stage_in_fewer_columns_leaves_the_weights_that_all_columns_would():
    _, [session] = sample(1)
    stages = plan_stages(read_course(PLANTS.settings, session.trials), "as_seen", 20)
    drawn = [first_weights(PLANTS.settings.twins, name, 1) for name in ("rich", "live", "lazy")]
    starts = reduce_width(np.stack(drawn))
    for lane, start in enumerate(starts):
        pairs = zip(
            train_lanes(starts, 0.005, stages), train_one(start, 0.005, stages), strict=True
        )
        for together, alone in pairs:
            np.testing.assert_allclose(together.weights[lane], alone.weights, atol=2e-4)
            np.testing.assert_allclose(together.outputs[lane], alone.outputs, atol=2e-4)


def test_mixtures_fitted_together_are_those_fitted_alone():
    random = np.random.default_rng(0)
    kappas = np.geomspace(0.01, 5000, 30)[:, None]
    angles = random.vonmises(0.5 * (random.random((30, 60)) < random.random((30, 1))), kappas)
    together = fit_mixture(angles, 0, 0.5)
    alone = [fit_mixture(row, 0, 0.5) for row in angles]
    assert together.weight == pytest.approx([fit.weight for fit in alone], abs=1e-12)
    assert together.kappa == pytest.approx([fit.kappa for fit in alone], rel=1e-12)


def test_directions_are_the_arctangents_of_the_head_that_was_asked():
    random = np.random.default_rng(0)
    sizes = 10.0 ** random.integers(-30, 5, (3, 2000, 4))
    outputs = (random.normal(size=sizes.shape) * sizes).astype(np.float32)
    outputs[0, :5, :2] = [[0, 0], [-1, 0], [0, 1], [0, -1], [1, 1]]
    outputs[1] = random.normal(size=(2000, 4))
    heads = np.r_[np.zeros(5, int), random.integers(0, 2, 1995)]
    x, y = (outputs[:, np.arange(2000), 2 * heads + part].astype(float) for part in (0, 1))
    assert abs(directions(outputs, heads) - np.arctan2(y, x)).max() < 1e-9


def test_runs_cover_the_grid_once_and_each_is_one_batch():
    levels = {
        "architecture": ["relu", "linear"],
        "passes": [1, 100],
        "width": [20, 50],
        "learning_rate": np.geomspace(0.001, 0.1, 10).tolist(),
        "init_scale": np.geomspace(0.001, 2, 20).tolist(),
    }
    grid = make_grid(PLANTS, twin=None, levels=levels)
    runs = list(grid.runs())
    assert [index for run in runs for index in run] == list(range(1600))
    for run in runs:
        assert len({grid.sweeper.effort(point).batch for point in grid.points_in(run)}) == 1


def test_a_view_picks_out_one_plane_of_the_grid():
    levels = {"passes": [10, 100], "width": [20, 50, 80], "init_scale": [0.1, 1, 2, 3]}
    grid = make_grid(PLANTS, twin=None, levels=levels)
    usual = choose_view(grid, {})
    assert (usual.x, usual.lines, usual.held) == ("init_scale", "width", {"passes": 100})
    view = choose_view(grid, {"x": "passes", "lines": "width", "init_scale": "2"})
    drawn = [[grid.points[index] for index in line] for line in view.points()]
    assert [[(p.width, p.passes, p.init_scale) for p in line] for line in drawn] == [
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
        make_grid(PLANTS, twin=None, levels=levels)


def test_each_limit_refuses_with_its_figure():
    forty = list(range(2, 42))
    scales = [n / 100 for n in forty]
    with pytest.raises(TooLargeError, match="64,000 points"):
        make_grid(PLANTS, twin=None, levels={"passes": forty, "width": forty, "init_scale": scales})
    square = {"learning_rate": scales, "init_scale": scales}
    make_grid(PLANTS, twin=None, levels=square).require_bearable(600)
    with pytest.raises(TooLargeError, match="1,120,000 twins"):
        make_grid(PLANTS, twin=None, levels=square).require_bearable(700)
    with pytest.raises(TooLargeError, match="hours"):
        make_grid(PLANTS, twin=None, levels=square | {"architecture": ["relu"]}).require_bearable(
            600
        )
    long = PlantsTask(PlantSettings(blocks_a=40, blocks_b=40))
    grid = make_grid(long, twin=None, levels={"architecture": ["relu"], "passes": [1000]})
    with pytest.raises(TooLargeError, match=f"limit is {MOST_JOB_SECONDS} s"):
        grid.require_bearable(1)
