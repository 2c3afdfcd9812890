"""An import fits in 1.5 GB. The benchmark `import` tries every shape at full size."""

import pytest

from tests.support.large_imports import MOST_MB, reading_peak_mb, storing_peak_mb
from tests.support.server import environment

pytestmark = pytest.mark.slow

# A reader that held all of a smaller input would still fit in the whole allowance.
MOST_MB_FOR_A_SHARE = MOST_MB / 2


def test_a_gigabyte_fits_though_nobody_is_whole_until_its_end():
    assert reading_peak_mb("sorted by trial", share=1) < MOST_MB


@pytest.mark.parametrize(
    ("shape", "share"),
    [
        ("a file each", 0.2),
        ("short rows", 0.1),
        ("UTF-16", 0.2),
        ("the most people", 0.1),
        ("Parquet", 0.1),
        ("a workbook", 0.05),
    ],
)
def test_a_share_of_the_largest_input_takes_half_at_most(shape, share):
    assert reading_peak_mb(shape, share=share) < MOST_MB_FOR_A_SHARE


@pytest.mark.parametrize("task", ["plants", "seeds"])
def test_storing_a_share_of_the_largest_export_takes_half_at_most(config, engine, task):
    assert storing_peak_mb(engine, environment(config), task, share=0.05) < MOST_MB_FOR_A_SHARE
