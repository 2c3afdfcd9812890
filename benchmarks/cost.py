"""The time that work takes, and the most memory that a process and its descendants hold meanwhile.

A child's `ru_maxrss` starts at its parent's, and a sum of resident sizes counts every library once
for each process. So the processes are looked at while they run. What is each one's own is added up,
and what they map from files, which is the same libraries, is counted once.
"""

import subprocess
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile
from threading import Event
from time import perf_counter
from typing import NamedTuple

import psutil

_LOOK_SECONDS, _LOOKS_PER_SEARCH = 0.025, 10


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        places = 2 if self.seconds < 1 else 1 if self.seconds < 10 else 0
        return f"{self.seconds:.{places}f} s, {self.megabytes:,.0f} MB"


def _family(head: psutil.Process) -> list[psutil.Process]:
    """Without a child that has yet to start its own program, and so shows its parent's memory."""
    family = [head]
    with suppress(psutil.NoSuchProcess):
        for each in head.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                family += [each] * (each.cmdline() != psutil.Process(each.ppid()).cmdline())
    return family


def _megabytes(family: Sequence[psutil.Process]) -> float:
    own, mapped = 0, 0
    for each in family:
        with suppress(psutil.NoSuchProcess):
            memory = each.memory_info()
            own, mapped = own + memory.rss - memory.shared, max(mapped, memory.shared)
    return (own + mapped) / 1e6


def cost_of(work: Callable[[], object], *, process_id: int) -> Cost:
    """`work` is done in this thread, and waits for that process."""
    with ThreadPoolExecutor(1) as pool:
        done, start = Event(), perf_counter()
        peak = pool.submit(_peak_megabytes, process_id, done)
        try:
            work()
            seconds = perf_counter() - start
        finally:
            done.set()
    return Cost(seconds, peak.result())


def _peak_megabytes(process_id: int, done: Event) -> float:
    head, peak = psutil.Process(process_id), 0.0
    for look in count():
        # Finding children means reading about every process, which would slow the work.
        if look % _LOOKS_PER_SEARCH == 0:
            family = _family(head)
        peak = max(peak, _megabytes(family))
        if done.wait(_LOOK_SECONDS):
            break
    return peak


def cost_of_command(
    command: Sequence[str], *, folder: Path, environment: Mapping[str, str] | None = None
) -> Cost:
    with TemporaryFile("w+") as said:
        job = subprocess.Popen(command, cwd=folder, env=environment, stdout=said, stderr=said)
        with job:
            cost = cost_of(job.wait, process_id=job.pid)
        if job.returncode:
            said.seek(0)
            raise RuntimeError(f"{' '.join(command)} failed:\n{said.read()[-2_000:]}")
    return cost
