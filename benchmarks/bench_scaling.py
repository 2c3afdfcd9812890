"""Each feature through each interface that people call, on plant studies of 30 and 3,000 people.

`yoked simulate` fills the study, so everyone differs, and some guess or drop out. Commands and
Python scripts run as fresh processes with the kernels cached, start-up included; their memory is
the peak resident size. HTTP calls go to a real web process, once each. No worker runs. A hundred
times the people may cost a hundred times the time and memory, and no more.
"""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.browser import signed_in_client
from benchmarks.figure import Figure
from tests.support.rig import Rig, open_rig

SMALL, LARGE = 30, 3_000
TASK = "plants"

_COMMANDS = {
    "`yoked simulate`": "simulate study --participants {people}",
    "`yoked export` with every twin and fit still to train": "export study --out first",
    "`yoked export`": "export study --out tables",
    "`yoked export --format parquet`": "export study --format parquet --out parquet",
    "`yoked export --format holton`": "export study --format holton --out holton",
    "`yoked analyse`": "analyse tables --out results",
    "`yoked sweep`, four settings": "sweep study --grid init_scale=0.001,0.01,0.1,1",
    "`yoked backup`": "backup backup.dump",
}
_TWIN_SCRIPT = (
    "from yoked import api; dataset = api.load('parquet'); "
    "api.twin_module(dataset, dataset.sessions[0].facts.participant)"
)
# A child inherits its parent's peak memory, so a small process stands between.
_WATCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
_REQUESTS = {
    "API: results, worked out anew": "/api/studies/study/results",
    "API: results again": "/api/studies/study/results",
    "API: report": "/api/studies/study/results/report",
    "API: export as a zip": "/api/studies/study/export",
}


class Cost(NamedTuple):
    seconds: float
    megabytes: float | None = None

    def __str__(self) -> str:
        time = f"{self.seconds:.2f} s" if self.seconds < 10 else f"{self.seconds:.0f} s"
        return f"{time}, {self.megabytes:,.0f} MB" if self.megabytes else time


def _run(command: list[str], rig: Rig, folder: Path) -> Cost:
    watched = [sys.executable, "-c", _WATCHER, *command]
    seconds, kilobytes = subprocess.check_output(watched, cwd=folder, env=rig.environment).split()
    return Cost(float(seconds), int(kilobytes) / 1024)


def _costs(people: int) -> Iterator[tuple[str, Cost]]:
    with open_rig() as rig:
        rig.add_study(slug="study", task=TASK)
        folder = rig.config.data_dir
        for name, arguments in _COMMANDS.items():
            command = [sys.executable, "-m", "yoked", *arguments.format(people=people).split()]
            yield name, _run(command, rig, folder)
        script = [sys.executable, "-c", _TWIN_SCRIPT]
        yield "Python: load an export and get a twin", _run(script, rig, folder)
        with signed_in_client(rig, rig.serve(), timeout_seconds=900) as client:
            for name, path in _REQUESTS.items():
                reply = client.get(path).raise_for_status()
                yield name, Cost(reply.elapsed.total_seconds())
            upload = {"files": ("export.zip", reply.content)}
            reply = client.post("/api/imports", data={"slug": "copy"}, files=upload)
            yield "API: import of that zip", Cost(reply.raise_for_status().elapsed.total_seconds())


def run() -> Iterator[Figure]:
    small = dict(_costs(SMALL))
    for name, large in _costs(LARGE):
        growth = [big / few for big, few in zip(large, small[name], strict=True) if big and few]
        yield Figure(
            f"{name}: {SMALL} people; {LARGE:,}",
            f"{small[name]}; {large}",
            "linear",
            max(growth) <= LARGE / SMALL,
        )
