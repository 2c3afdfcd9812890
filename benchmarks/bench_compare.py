"""The whole library, fitted to everyone in some files and compared, with the report.

`yoked compare --recovery 0` runs as a command on simulated plant people in Holton et al.'s layout,
start-up included, after a small run that leaves the kernels cached. Memory is that of all its
processes, as `cost.py` counts it.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.bench_analysis import write_files
from benchmarks.cost import Cost, cost_of_command
from benchmarks.figure import Figure

PEOPLE = 202
_TARGET_SECONDS, _TARGET_MB, _MOST_GROWTH = 60, 1_500, 11


def run() -> Iterator[Figure]:
    _measure(3)
    seconds, peak_mb = _measure(PEOPLE)
    yield Figure(
        f"Comparing the library on {PEOPLE} people, with the report: time, memory",
        f"{seconds:.0f} s, {peak_mb:,.0f} MB",
        f"{_TARGET_SECONDS} s, {_TARGET_MB:,} MB",
        seconds <= _TARGET_SECONDS and peak_mb <= _TARGET_MB,
    )
    longer, peak_mb = _measure(10 * PEOPLE)
    yield Figure(
        "The same on ten times the people",
        f"{longer:.0f} s ({longer / seconds:.1f}×), {peak_mb:,.0f} MB",
        f"at most {_MOST_GROWTH}× the time",
        longer <= _MOST_GROWTH * seconds,
    )


def _measure(people: int) -> Cost:
    with TemporaryDirectory() as scratch:
        write_files(Path(scratch, "raw"), people)
        command = [sys.executable, "-m", "yoked", "compare", "raw", "--out=out", "--recovery=0"]
        return cost_of_command(command, folder=Path(scratch))
