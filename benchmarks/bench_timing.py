"""How closely the seed task's displays keep to their intended durations.

Headless Chromium plays training trials at the default durations against a real server, with real
key presses, and lets every fifth trial run out. The figures come from the columns that those
trials logged. A display that a response ended has no intended duration and is not counted.

This is software timing: it compares the times of the browser's animation frames, and says nothing
of when light left a screen.
"""

import shutil
from collections.abc import Iterator

import polars as pl
from playwright.sync_api import Page, sync_playwright
from sqlalchemy import select

from benchmarks.figure import Figure
from benchmarks.rig import open_rig, wait_for
from yoked.db.tables.sessions import trials
from yoked.studies.store import Study

TRIALS = 13
MISS_EVERY = 5
TARGET_SHARE = 0.99
# Frame times are rounded by the browser, so one whole frame can read as slightly more.
ROUNDING_MS = 0.2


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
    with open_rig() as rig, sync_playwright() as playwright:
        untimed = {"opacity_check_pairs": 0, "practice_trials": 0}
        study = rig.add_study(slug="timing", task="seeds", settings=untimed)
        url = rig.serve()
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"{url}/s/{study.slug}")
        _reach_first_trial(page, study)
        for index in range(TRIALS):
            page.wait_for_selector(f"[data-trial='{index}'] [data-display=features]")
            if (index + 1) % MISS_EVERY:
                page.keyboard.press("f")

        def stored() -> pl.DataFrame:
            with rig.engine.connect() as connection:
                return pl.DataFrame(list(connection.scalars(select(trials.c.data))))

        wait_for(lambda: len(stored()) >= TRIALS)
        return stored()


def _reach_first_trial(page: Page, study: Study) -> None:
    def go_on(screen: str) -> None:
        page.locator(f"[data-screen={screen}] .primary").click()

    go_on("consent")
    go_on("instructions")
    while page.locator("[data-screen=instructions]").count():
        go_on("instructions")
    for check in study.version.task.checks:
        page.locator(f"[name={check.key}][value={check.correct}]").check()
    for screen in ("check", "ready", "interlude"):
        go_on(screen)
