"""The whole library, fitted to everyone in some files and compared, with the report.

`yoked compare --recovery 0` runs as a command on simulated plant people in Holton et al.'s layout,
start-up included, after a small run that leaves the kernels cached. Memory is the greatest sum of
the resident sizes of its processes, looked at five times a second.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, sleep

import psutil

from benchmarks.bench_analysis import write_files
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


def _measure(people: int) -> tuple[float, float]:
    with TemporaryDirectory() as scratch:
        files, peak = write_files(Path(scratch, "raw"), people), 0
        arguments = ["compare", str(files), "--out", f"{scratch}/out", "--recovery", "0"]
        start = perf_counter()
        with psutil.Popen(
            [sys.executable, "-m", "yoked", *arguments], stdout=subprocess.DEVNULL
        ) as job:
            while job.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    family = (job, *job.children(recursive=True))
                    peak = max(peak, sum(each.memory_info().rss for each in family))
                sleep(0.2)
            if job.wait():
                raise RuntimeError("`yoked compare` failed.")
        return perf_counter() - start, peak / 1e6
