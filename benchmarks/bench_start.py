"""What is paid before anything happens: the command's start, and a participant's first screen.

`yoked --help` is the best of five runs. The first screen is everything that a new Chromium receives
until the consent page shows, headers included.
"""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.browser import headless_chromium
from benchmarks.figure import Figure, best_seconds
from tests.support.rig import open_rig

_RECEIVED = "() => performance.getEntries().reduce((sum, e) => sum + (e.transferSize ?? 0), 0)"


def run() -> Iterator[Figure]:
    command = [str(Path(sys.executable).with_name("yoked")), "--help"]
    seconds = best_seconds(lambda: subprocess.check_output(command), repeats=5)
    yield Figure("`yoked --help`", f"{seconds:.2f} s", "0.3 s", seconds < 0.3)
    with open_rig() as rig, headless_chromium() as browser:
        url = rig.serve()
        for task in ("plants", "seeds"):
            rig.add_study(slug=task, task=task)
            page = browser.new_page()
            page.goto(f"{url}/s/{task}", wait_until="networkidle")
            page.wait_for_selector("[data-screen=consent]")
            size_kb = page.evaluate(_RECEIVED) / 1000
            what = f"A participant's first screen ({task})"
            yield Figure(what, f"{size_kb:.0f} kB", "150 kB", size_kb < 150)
