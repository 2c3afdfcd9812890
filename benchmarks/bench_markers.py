"""How late markers reach an inlet of Lab Streaming Layer, and how true their stamps are.

One lab session of the seed task in headless Chromium sends its markers through the real
`yoked markers` to a real inlet, all on this machine. On Linux, Chromium and LSL read one monotonic
clock, so the true time of each frame and press is known without the command's own estimate.

This is software timing: it says nothing of when light left a screen, or of a button box's delay.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import polars as pl
from playwright.sync_api import Page
from sqlalchemy import select

from benchmarks.browser import headless_chromium
from benchmarks.figure import Figure
from tests.support.lsl import Recorder, free_port, marker_command
from tests.support.rig import open_rig, wait_until
from yoked.db.tables.sessions import events
from yoked.lab.markers import MARK_EVENT, OWN_MARKERS, parse_markers
from yoked.sessions.admission import admit
from yoked.sessions.lab import LabConsent, answer_consent, start_lab_session
from yoked.sessions.tokens import issue_token

TRIALS = 100
_QUICK = {"fixation_ms": 100, "seed_ms": 100, "feedback_ms": 100, "response_limit_ms": 60_000}
_KEYS = ["name", "trial_index"]


def run() -> Iterator[Figure]:
    markers = _record()
    displays = markers.filter(~pl.col("name").is_in(list(OWN_MARKERS)))
    responses = markers.filter(name="response")
    for what, rows, column in (
        ("From a display's frame to its marker at an LSL inlet", displays, "arrived"),
        ("From a key press to its marker at an LSL inlet", responses, "arrived"),
        ("Error of a marker's LSL time stamp", pl.concat([displays, responses]), "stamp"),
    ):
        late_ms = 1000 * (rows[column] - rows["happened"]).to_numpy()
        yield Figure(
            f"{what} (software timing)",
            f"median {np.median(late_ms):.2f} ms, jitter (SD) {late_ms.std():.2f} ms, "
            f"largest {np.abs(late_ms).max():.2f} ms, of {len(late_ms)}",
        )


def _record() -> pl.DataFrame:
    """When each marker's frame or press happened, its stamp, and when it arrived, in seconds."""
    port = free_port()
    with open_rig() as rig, headless_chromium() as chromium:
        lab = {"markers": True, "marker_port": port}
        study = rig.add_study(slug="markers", task="seeds", settings=_QUICK, lab=lab)
        url = rig.serve()
        with rig.engine.begin() as connection:
            session = start_lab_session(connection, study=study, subject_code="S01", condition=None)
            answer_consent(connection, session=session, consent=LabConsent(agreed=True))
            admit(connection, session=session)
            token = issue_token(connection, session_id=session.id)
        link = f"{url}/s/{study.slug}"
        page = chromium.new_page()
        page.goto(f"{link}#token={token}")
        with (
            marker_command(link, port) as stream,
            closing(Recorder(stream)) as recorder,
            ThreadPoolExecutor(1) as thread,
        ):
            page.wait_for_selector("[data-markers=recorded]")
            taking = thread.submit(recorder.take_until, f"trial/trial={TRIALS}/")
            _play(page)
            taken = pl.DataFrame(taking.result(), ["marker", "stamp", "arrived"], orient="row")

        def logged() -> pl.DataFrame:
            with rig.engine.connect() as connection:
                rows = connection.execute(select(*events.c[(*_KEYS, "at_ms")]))
                return pl.DataFrame([row._asdict() for row in rows], infer_schema_length=None)

        wait_until(lambda: TRIALS in logged()["trial_index"])
        frames = logged().with_columns(
            pl.col("name").str.strip_prefix(MARK_EVENT),
            happened=_clock_origin(page) + pl.col("at_ms") / 1000,
        )
    return parse_markers(taken).join(frames, on=_KEYS)


def _play(page: Page) -> None:
    for index in range(TRIALS + 1):
        asking = f".stage[data-trial='{index}'] [data-display=features]"
        while page.wait_for_selector(f"{asking}, .card") and not page.locator(asking).count():
            # Another key between two presses keeps them from being a double press.
            page.keyboard.press("Shift")
            page.keyboard.press("c")
        page.keyboard.press("f")


def _clock_origin(page: Page) -> float:
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable")
    metrics = devtools.send("Performance.getMetrics")["metrics"]
    return next(float(each["value"]) for each in metrics if each["name"] == "NavigationStart")
