"""Peak memory of importing files as large as the limits allow, in each shape that they come in.

One simulated session is copied under many names, and a fresh process reads the files. Exports are
also stored, as the web server does it. The memory is that process's peak resident size.
"""

from collections.abc import Iterator

from benchmarks.figure import Figure
from tests.support.large_imports import MOST_MB, SHAPES, reading_peak_mb, storing_peak_mb
from tests.support.rig import open_rig


def run() -> Iterator[Figure]:
    for shape in SHAPES:
        yield _figure(f"Reading the largest input: {shape}", reading_peak_mb(shape, share=1))
    with open_rig() as rig:
        for task in ("plants", "seeds"):
            peak_mb = storing_peak_mb(rig.engine, rig.environment, task, share=1)
            yield _figure(f"Reading and storing the largest export: {task}", peak_mb)


def _figure(what: str, peak_mb: float) -> Figure:
    return Figure(what, f"{peak_mb:,.0f} MB", f"{MOST_MB:,} MB", peak_mb < MOST_MB)
