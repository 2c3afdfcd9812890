"""Whether the frame changes the response times that jsPsych measures.

One page runs in headless Chromium twice over: hosted, against a real server, and from a plain file
server. Each trial is answered by a real key press, sent through the browser's input. The page notes
when it drew the stimulus, and each press carries the time at which it was made. What jsPsych
reports as `rt`, less the time between those two, is its error. The two ways take turns.

This is software timing, and says nothing of a keyboard's or a screen's own delay.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from tempfile import TemporaryDirectory
from threading import Thread
from zipfile import ZipFile

import numpy as np
from playwright.sync_api import Browser, Frame, Page
from scipy.stats import trim_mean

from benchmarks.browser import headless_chromium
from benchmarks.figure import Figure
from tests.support.experiments import Files, experiment, make_hosted, packed
from tests.support.rig import open_rig

ROUNDS, TRIALS = 3, 60
TARGET_MS = 1

_SCRIPT = """
const jsPsych = initJsPsych();
const drawn = [];
const trial = {
  type: jsPsychHtmlKeyboardResponse,
  stimulus: "Press",
  on_load: () => drawn.push(performance.now()),
};
jsPsych.run([{timeline: [trial], loop_function: () => true}]);
"""


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *arguments: object) -> None:
        pass


@contextmanager
def _served_alone(files: Files) -> Iterator[str]:
    with TemporaryDirectory() as folder, ZipFile(BytesIO(packed(files).content)) as archive:
        archive.extractall(folder)
        handler = partial(_Quiet, directory=folder)
        with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
            Thread(target=server.serve_forever, daemon=True).start()
            yield f"http://127.0.0.1:{server.server_port}"
            server.shutdown()


def run() -> Iterator[Figure]:
    files = experiment(_SCRIPT)
    errors: dict[str, list[float]] = {"hosted": [], "alone": []}
    with open_rig() as rig, _served_alone(files) as alone, headless_chromium() as chromium:
        make_hosted(rig.engine, files)
        ways = {"hosted": partial(_hosted, rig.serve()), "alone": partial(_alone, alone)}
        for name in [*ways] * ROUNDS:
            page, frame = ways[name](chromium)
            errors[name] += _errors_ms(page, frame)
            page.context.close()
    # Trimmed, since the machine now and then holds up a press by far more than is looked for.
    inside, outside = (float(trim_mean(each, 0.1)) for each in errors.values())
    yield Figure(
        "Trimmed mean error of jsPsych's response times: hosted, less the same page served alone",
        f"{inside - outside:+.2f} ms ({inside:.2f} and {outside:.2f}; n = {ROUNDS * TRIALS})",
        f"within {TARGET_MS} ms",
        abs(inside - outside) < TARGET_MS,
    )
    spreads = (np.subtract(*np.percentile(each, [75, 25])) for each in errors.values())
    yield Figure(
        "Its interquartile range, hosted and alone", "{:.2f} ms, {:.2f} ms".format(*spreads)
    )


def _hosted(url: str, chromium: Browser) -> tuple[Page, Frame]:
    page = chromium.new_context().new_page()
    page.goto(f"{url}/s/study")
    for screen in ("consent", "ready"):
        # Another key between two clicks keeps them from being a double click.
        page.keyboard.press("Shift")
        page.locator(f"[data-screen={screen}] .primary").click()
    page.frame_locator("iframe").get_by_text("Press").wait_for()
    return page, page.frames[1]


def _alone(url: str, chromium: Browser) -> tuple[Page, Frame]:
    page = chromium.new_context().new_page()
    page.goto(f"{url}/index.html")
    page.get_by_text("Press").wait_for()
    return page, page.main_frame


def _errors_ms(page: Page, frame: Frame) -> list[float]:
    """A press carries the driver's time, and the browser puts that on the page's own clock."""
    frame.evaluate(
        "() => { window.pressed = []; "
        "addEventListener('keydown', (event) => pressed.push(event.timeStamp), true) }"
    )
    devtools, random = page.context.new_cdp_session(page), np.random.default_rng(0)
    for _ in range(TRIALS):
        time.sleep(random.uniform(0.15, 0.3))
        for kind in ("keyDown", "keyUp"):
            event = {"type": kind, "key": "f", "timestamp": time.time()}
            devtools.send("Input.dispatchKeyEvent", event)
    frame.wait_for_function(f"() => drawn.length > {TRIALS}")
    errors: list[float] = frame.evaluate(
        "() => jsPsych.data.get().values().map(({rt}, at) => rt - (pressed[at] - drawn[at]))"
    )
    return errors
