"""`yoked analyse`, and the results page.

`yoked analyse` runs as a command, start-up included, with its kernels cached. It gets Holton et
al.'s 202 files where YOKED_HOLTON_DATA names them, and otherwise 202 simulated ones. Its peer is
the plain PyTorch loop, timed for one twin in the same run and doubled.

The page's studies hold copies of 30 simulated finishers' stored summaries. Chromium opens the page
with the chart library in its cache, as after any other page of a study, and the clock stops when
the figures in view are drawn. In the first view the server has yet to work out the results.
"""

import os
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from playwright.sync_api import Page

from benchmarks.browser import signed_in_browser, signed_in_client
from benchmarks.copies import SUMMARIES, copy_sessions
from benchmarks.figure import Figure, best_seconds
from benchmarks.plain_plant_loop import PLANTS, plain_twin_seconds, whole_session
from tests.support.rig import Rig, open_rig
from yoked.datasets.importing import import_dataset
from yoked.datasets.reading import read_dataset
from yoked.papers.holton.files import HoltonFormat
from yoked.twins.advance import advance_now

_ORIGINALS = 30

_WHEN_DRAWN = """() => new Promise((resolve) => {
  const times = [];
  const check = () => {
    const unfolded = "[data-figure]:not([data-drawn]):not(details:not([open]) *)";
    const waiting = [...document.querySelectorAll(unfolded)];
    const inView = waiting.some((frame) => frame.getBoundingClientRect().top < innerHeight);
    const begun = document.querySelector("[data-drawn]");
    if (begun && !inView && !times.length) times.push(performance.now());
    if (begun && !waiting.length) resolve([...times, performance.now()]);
    else requestAnimationFrame(check);
  };
  check();
})"""


def run() -> Iterator[Figure]:
    with TemporaryDirectory() as scratch:
        few = write_files(Path(scratch, "few"), _ORIGINALS)
        # First, because it leaves the kernels cached.
        yield from _results_page(few)
        yield _analyse(Path(scratch))


def write_files(folder: Path, people: int) -> Path:
    folder.mkdir()
    for number in range(people):
        session = whole_session(PLANTS, PLANTS.conditions()[number % 3], 100 * number)
        HoltonFormat().write(PLANTS, session, simulated=True).write_csv(folder / f"{number}.csv")
    return folder


def _analyse(scratch: Path) -> Figure:
    real = os.environ.get("YOKED_HOLTON_DATA")
    files = Path(real, "raw") if real else write_files(scratch / "raw", 202)
    command = [sys.executable, "-m", "yoked", "analyse", str(files), "--out", str(scratch / "out")]
    ours = best_seconds(lambda: subprocess.run(command, check=True, capture_output=True), repeats=1)
    peer = 2 * plain_twin_seconds()
    return Figure(
        f"`yoked analyse`, 202 {'real' if real else 'simulated'} people, with twins and report",
        f"{ours:.1f} s",
        f"under two twins in a plain PyTorch loop ({peer:.1f} s)",
        ours < peer,
    )


def _results_page(files: Path) -> Iterator[Figure]:
    with open_rig() as rig:
        _fill(rig, files)
        url = rig.serve()
        yield from _in_browser(rig, url)
        with signed_in_client(rig, url, timeout_seconds=120) as client:
            yield from _on_server(client)


def _fill(rig: Rig, files: Path) -> None:
    with rig.engine.begin() as connection:
        ids = import_dataset(connection, slug="source", dataset=read_dataset([files]))
        advance_now(connection, session_ids=ids)
    for people in (300, 3000):
        study = rig.add_study(slug=f"people-{people}", task="plants")
        with rig.engine.begin() as connection:
            copies = people // _ORIGINALS
            copy_sessions(connection, ids, into=study, copies=copies, tables=SUMMARIES)


def _in_browser(rig: Rig, url: str) -> Iterator[Figure]:
    with signed_in_browser(rig, url) as context:
        page = context.new_page()
        draw_results(page, f"{url}/admin/studies/source/results")
        first, *later = (
            draw_results(page, f"{url}/admin/studies/people-300/results") for _ in range(4)
        )
    in_view, whole = (statistics.median(times) for times in zip(*later, strict=True))
    for view, time_ms in (("first view", first[0]), ("later views", in_view)):
        what = f"Results page of 300 people, figures in view drawn, {view}"
        yield Figure(what, f"{time_ms:.0f} ms", "1,000 ms", time_ms < 1000)
    yield Figure("The same page, every unfolded figure drawn", f"{whole:.0f} ms")


def draw_results(page: Page, url: str) -> list[float]:
    """Milliseconds until the figures in view are drawn, and until all are."""
    page.goto(url, wait_until="commit")
    times: list[float] = page.evaluate(_WHEN_DRAWN)
    return times


def _on_server(client: httpx.Client) -> Iterator[Figure]:
    address = "/admin/studies/people-3000/results"

    def time_ms(path: str, repeats: int) -> float:
        return 1000 * best_seconds(lambda: client.get(path).raise_for_status(), repeats=repeats)

    first = time_ms(f"{address}/panels", 1)
    slowest = max(time_ms(path, 5) for path in (address, f"{address}/panels?shown=older"))
    anew = time_ms(f"{address}/panels?exclusions=false", 1)
    what = "Results of 3,000 people"
    yield Figure(f"{what}, server time", f"{slowest:.0f} ms", "200 ms", slowest < 200)
    yield Figure(f"{what}, worked out anew", f"{anew:.0f} ms", "1,000 ms", anew < 1000)
    yield Figure(f"{what}, the first time, which starts a process", f"{first:.0f} ms")
