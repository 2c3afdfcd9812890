"""How closely the seed task's displays keep to their intended durations.

Six sessions at once in headless Chromium, for about 200 displays in all, play training trials at
the default durations against a real server. They press real keys, and let every sixth trial run
out. The figures come from the columns that those trials logged. A display that a response ended
has no intended duration and is not counted.

This is software timing: it compares the times of the browser's animation frames, and says nothing
of when light left a screen.
"""

from collections.abc import Iterator

import polars as pl
from playwright.sync_api import Page
from sqlalchemy import select

from benchmarks.browser import headless_chromium
from benchmarks.figure import Figure
from tests.support.rig import open_rig, wait_until
from yoked.db.tables.sessions import trials
from yoked.studies.store import Study
from yoked.tasks.records import Json

PLAYERS = 6
TRIALS_EACH = 11
MISS_EVERY = 6
TARGET_SHARE = 0.99
# Frame times are rounded by the browser, so one whole frame can read as slightly more.
ROUNDING_MS = 0.2

_OPEN_TRIAL = "document.querySelector('.stage:has([data-display=features])')?.dataset.trial"


def run() -> Iterator[Figure]:
    logged = _play_trials()
    timed = pl.concat(
        rows.select(
            error_ms=(pl.col(f"{name}_actual_ms") - pl.col(f"{name}_intended_ms")).abs(),
            frame_ms=1000 / pl.col("refresh_hz"),
        ).drop_nulls()
        for name, rows in {
            "fixation": logged,
            "seed": logged,
            "features": logged.filter("missed"),
            "previous_feedback": logged,
        }.items()
    )
    errors_ms = timed["error_ms"].to_numpy()
    within = errors_ms <= timed["frame_ms"].to_numpy() + ROUNDING_MS
    yield Figure(
        "Seed-task displays within one frame of their intended duration",
        f"{within.mean():.1%} ({within.sum()} of {len(within)})",
        target=f"{TARGET_SHARE:.0%}",
        met=bool(within.mean() >= TARGET_SHARE),
    )
    yield Figure(
        "Largest error in a display's duration",
        f"{errors_ms.max():.2f} ms at {logged['refresh_hz'].to_numpy().mean():.0f} Hz; "
        f"{logged['dropped_frames'].sum()} frames dropped",
    )


def _play_trials() -> pl.DataFrame:
    with open_rig() as rig, headless_chromium() as chromium:
        untimed = {"opacity_check_pairs": 0, "practice_trials": 0}
        study = rig.add_study(slug="timing", task="seeds", settings=untimed)
        url = rig.serve()
        pages = [chromium.new_page() for _ in range(PLAYERS)]
        for page in pages:
            page.goto(f"{url}/s/{study.slug}")
            _reach_first_trial(page, study)
        for page in pages:
            page.keyboard.press("Enter")

        def answer_and_count() -> int:
            for page in pages:
                index = page.evaluate(_OPEN_TRIAL)
                if index is not None and (int(index) + 1) % MISS_EVERY:
                    page.keyboard.press("f")
            return len(stored())

        def stored() -> list[Json]:
            with rig.engine.connect() as connection:
                return list(connection.scalars(select(trials.c.data)))

        wait_until(lambda: answer_and_count() >= PLAYERS * TRIALS_EACH)
        return pl.DataFrame(stored())


def _reach_first_trial(page: Page, study: Study) -> None:
    def go_on(screen: str) -> None:
        # Another key between two clicks keeps them from being a double click.
        page.keyboard.press("Shift")
        page.locator(f"[data-screen={screen}] .primary").click()

    go_on("consent")
    go_on("instructions")
    while page.locator("[data-screen=instructions]").count():
        go_on("instructions")
    for check in study.version.task.checks:
        page.locator(f"[name={check.key}][value={check.correct}]").check()
    go_on("check")
    go_on("ready")
    page.wait_for_selector("[data-screen=interlude]")
