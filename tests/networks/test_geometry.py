import numpy as np
import pytest
from scipy.spatial.distance import pdist

from yoked.stats.geometry import dimensions, principal_angle_deg, top_plane

AROUND = np.linspace(0, 2 * np.pi, 6, endpoint=False)
AXES = np.eye(5)


def ring(first_axis, second_axis):
    return np.outer(np.cos(AROUND), first_axis) + np.outer(np.sin(AROUND), second_axis)


def test_one_ring_needs_two_dimensions_and_two_apart_need_four():
    one, other = ring(*AXES[:2]), ring(*AXES[2:4])
    assert dimensions(one + 7) == 2
    assert dimensions(np.vstack([one, other])) == 4
    assert dimensions(np.zeros((6, 5))) == 0


@pytest.mark.parametrize("degrees", [0, 30, 90])
def test_the_principal_angle_is_the_smallest_between_the_planes(degrees):
    tilted = np.cos(np.radians(degrees)) * AXES[0] + np.sin(np.radians(degrees)) * AXES[2]
    angle = principal_angle_deg(ring(*AXES[:2]), ring(tilted, AXES[3]) + 3)
    assert angle == pytest.approx(degrees, abs=1e-4)


def test_a_flat_ring_keeps_its_shape_in_the_top_plane():
    activity = ring(AXES[1], 2 * AXES[4])
    assert pdist(top_plane(activity)) == pytest.approx(pdist(activity))
