"""A newcomer's first two minutes, on a server that has compiled no kernel yet.

`yoked serve` starts with an empty Numba cache. The clock starts at the press, which comes as soon
as the server answers. The dashboard is then read as a browser reads it. Beside each time is the
processor time that the server and its worker had used since the press, which a busy machine does
not stretch.
"""

import json
import os
import re
import time
from collections.abc import Callable, Iterator
from tempfile import TemporaryDirectory
from unittest.mock import patch

import httpx
import psutil

from benchmarks.browser import signed_in_client
from benchmarks.figure import Figure
from tests.support.rig import answers, free_port, open_rig, wait_until
from yoked.sessions.demonstration import SLUG

_TARGET_SECONDS, _LOOK_SECONDS, _PATIENCE_SECONDS = 120, 2, 600
_STUDY = f"/admin/studies/{SLUG}"


def _twin_moves(client: httpx.Client, tour: str) -> bool:
    if not (link := re.search(r'href="([^"]+)">Watch a live twin', tour)):
        return False
    with client.stream("GET", f"{link[1]}/stream") as stream:
        data = next(line for line in stream.iter_lines() if line.startswith("data:"))
    return bool(json.loads(data.removeprefix("data:"))["twin_trials"])


def _compared(client: httpx.Client, tour: str) -> bool:
    fitted = "See which model wins" in tour and "Fitted so far" not in tour
    return fitted and bool(client.get(f"{_STUDY}/comparison/panels").json()["specs"])


def _processor_seconds(server: psutil.Process) -> float:
    return sum(sum(each.cpu_times()[:4]) for each in (server, *server.children(recursive=True)))


def run() -> Iterator[Figure]:
    sights: dict[str, Callable[[httpx.Client, str], bool]] = {
        "a live twin": _twin_moves,
        "a comparison of every finisher": _compared,
    }
    with (
        TemporaryDirectory() as cache,
        patch.dict(os.environ, NUMBA_CACHE_DIR=cache),
        open_rig() as rig,
    ):
        url = f"http://localhost:{(port := free_port())}"
        server = psutil.Process(rig.start("serve", "--port", str(port)).pid)
        wait_until(lambda: answers(f"{url}/healthz"))
        with signed_in_client(rig, url, timeout_seconds=60) as client:
            began, used = time.monotonic(), _processor_seconds(server)
            assert client.post("/admin/demonstration").is_redirect
            while sights:
                assert time.monotonic() < began + _PATIENCE_SECONDS, f"never saw {list(sights)}"
                time.sleep(_LOOK_SECONDS)
                tour = client.get(_STUDY).text
                for what in [what for what, seen in sights.items() if seen(client, tour)]:
                    del sights[what]
                    seconds, work = time.monotonic() - began, _processor_seconds(server) - used
                    yield Figure(
                        f"From the press to {what}, with nothing compiled (processor time)",
                        f"{seconds:.0f} s ({work:.0f} s)",
                        f"{_TARGET_SECONDS} s",
                        seconds < _TARGET_SECONDS,
                    )
