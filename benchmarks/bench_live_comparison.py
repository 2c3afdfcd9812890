"""300 people at once, with the whole library fitted to each of them as they play.

It is the `crowd` benchmark. The lag runs until the stored evidence for the models has that trial.
People begin in the middle of a session, so the clock starts once the worker has caught up.
"""

from collections.abc import Iterator

import numpy as np
from sqlalchemy import text

from benchmarks.bench_crowd import Crowd
from benchmarks.figure import Figure
from tests.support.rig import Rig, open_rig, wait_until

PEOPLE, TARGET_MS = 300, 2_000
_LEVEL = """SELECT session_id, trials_seen FROM fits
WHERE session_id = ANY(%s) AND stage = %s AND result -> 'models' IS NOT NULL"""


def run() -> Iterator[Figure]:
    with open_rig() as rig:
        studies = [rig.add_study(slug=task, task=task) for task in ("plants", "seeds")]
        crowd = Crowd(rig, rig.serve(), studies)
        crowd.level, crowd.key = _LEVEL, "live"
        rig.start("worker")
        crowd.grow_to(PEOPLE)
        wait_until(lambda: _followed(rig) == PEOPLE, seconds=900)
        result = crowd.play_while_watched()
    acknowledgement_ms = 1000 * np.percentile(result.acknowledgement_s, 99)
    lag_ms = 1000 * np.percentile(result.lag_s, 95)
    yield Figure(
        f"{PEOPLE} participants with live comparison: errors, p99 acknowledgement, p95 lag",
        f"{result.errors}, {acknowledgement_ms:,.0f} ms, {lag_ms:,.0f} ms",
        f"0, 100 ms, {TARGET_MS:,} ms",
        bool(not result.errors and acknowledgement_ms < 100 and lag_ms < TARGET_MS),
    )


def _followed(rig: Rig) -> int:
    with rig.engine.connect() as connection:
        return int(connection.scalar(text("SELECT count(*) FROM fits")) or 0)
