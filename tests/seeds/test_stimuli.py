"""The default stimulus sets: the paper's constraints, and that only the band does well on them."""

from collections import Counter
from itertools import permutations, product

import numpy as np
import pytest

from yoked.tasks.seeds import stimuli
from yoked.tasks.seeds.settings import SeedsSettings

CONCEPTUAL, SPATIAL, TEST = (set(points) for _, points in SeedsSettings().stimuli)
LISTS = {
    "conceptual training": CONCEPTUAL,
    "spatial training": SPATIAL,
    "test": TEST,
    "new for conceptual": TEST - CONCEPTUAL,
    "new for spatial": TEST - SPATIAL,
}
each_band = pytest.mark.parametrize("band", stimuli.BANDS)
each_list = pytest.mark.parametrize("points", LISTS.values(), ids=LISTS)


def labelled(points, band):
    points = sorted(points)
    return np.array(points), np.array([stimuli.outcome_of(p, band, 17) == "grow" for p in points])


def best_quadrant_rule(points, band):
    """Of all 16 ways to give outcomes to quadrants, at every one of the 100 × 100 splits."""
    points, grows = labelled(points, band)
    across, up = (feature > np.arange(1, 101)[:, None] for feature in points.T)
    quadrant = 2 * across[:, None] + up
    rules = (np.array(outcomes)[quadrant] for outcomes in product([False, True], repeat=4))
    return max((says_grow == grows).sum(axis=-1).max() for says_grow in rules)


def best_linear_rule(points, band):
    """The order along a direction changes only where two items tie, so these are all the orders."""
    points, grows = labelled(points, band)
    best = 0
    for a, b in permutations(points, 2):
        along, normal = points @ (b - a), points @ [a[1] - b[1], b[0] - a[0]]
        for tilt in (1, -1):
            ordered = grows[np.lexsort((tilt * along, normal))]
            best = max(best, grows.sum() + np.cumsum([0, *np.where(ordered, -1, 1)]).max())
    return best


def test_the_searches_find_rules_that_are_there():
    assert best_quadrant_rule(stimuli.FORMER_TEST, "rising") == 27
    off_centre = [(5, 5), (40, 40), (5, 40), (40, 5)]
    assert best_quadrant_rule(off_centre, "rising") == 4
    assert best_linear_rule(off_centre, "rising") == 3
    one_edge = [(f, f + gap) for f in (1, 40, 80) for gap in (17, 18)]
    assert best_linear_rule(one_edge, "rising") == 6


@each_band
@each_list
def test_no_rule_by_quadrants_gets_over_80_percent(points, band):
    best = best_quadrant_rule(points, band)
    assert best <= 0.8 * len(points)
    assert stimuli.most_right_by_quadrants(list(points), band, 17) == best


@each_band
@each_list
def test_no_linear_rule_gets_over_80_percent(points, band):
    assert best_linear_rule(points, band) <= 0.8 * len(points)


@each_band
@pytest.mark.parametrize("points", [CONCEPTUAL, SPATIAL, TEST])
def test_no_distance_rests_on_one_item_and_both_outcomes_come_near_and_far(points, band):
    levels = Counter(
        (stimuli.outcome_of(p, band, 17), stimuli.boundary_distance(p, band, 17)) for p in points
    )
    assert min(levels.values()) >= 2
    near = SeedsSettings().near_boundary
    assert len({(outcome, distance <= near) for outcome, distance in levels}) == 4


@each_band
def test_the_sets_have_the_papers_sizes_and_every_kind_of_item_is_balanced(band):
    assert (len(CONCEPTUAL), len(SPATIAL), len(TEST)) == (18, 18, 28)
    kinds = {
        (in_conceptual, in_spatial, in_test): {
            point
            for point in CONCEPTUAL | SPATIAL | TEST
            if (point in CONCEPTUAL, point in SPATIAL, point in TEST)
            == (in_conceptual, in_spatial, in_test)
        }
        for in_conceptual, in_spatial, in_test in [
            (1, 1, 1),
            (1, 1, 0),
            (1, 0, 1),
            (0, 1, 1),
            (0, 0, 1),
        ]
    }
    assert [len(points) for points in kinds.values()] == [4, 6, 8, 8, 8]
    for points in kinds.values():
        assert labelled(points, band)[1].mean() == 0.5
        assert {(101 - f1, f2) for f1, f2 in points} == points


@each_band
def test_old_and_new_items_and_the_two_seeds_are_about_equally_far_from_the_edge(band):
    kinds = [TEST & CONCEPTUAL, TEST & SPATIAL, TEST - CONCEPTUAL, TEST - SPATIAL]
    for alike in (kinds, [CONCEPTUAL, SPATIAL]):
        means = [np.mean([stimuli.boundary_distance(p, band, 17) for p in own]) for own in alike]
        assert np.ptp(means) <= 2


@each_band
def test_whoever_passes_the_opacity_check_can_tell_any_grow_item_from_any_die_item(band):
    points, grows = labelled(CONCEPTUAL | SPATIAL | TEST, band)
    gaps = np.abs(points[grows, None] - points[~grows]).max(axis=-1)
    assert gaps.min() >= SeedsSettings().opacity_check_gap
