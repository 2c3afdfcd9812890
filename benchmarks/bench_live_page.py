"""How soon a twin's answer to a trial is on the session page.

A web process, a worker and Chromium run on this machine, with one session's page open. For each
task, trials near the end of a full-length session (when its charts are largest) are uploaded one
at a time, at uneven intervals. The time runs from just before the upload is sent, so it includes
the commit, to the first animation frame after every figure is redrawn with the twin's answer.
"""

import time
from collections.abc import Iterator
from contextlib import ExitStack

import httpx
import numpy as np
from playwright.sync_api import Page

from benchmarks.browser import signed_in_browser
from benchmarks.figure import Figure
from benchmarks.load import Player, prepare_player
from tests.support.rig import Rig, open_rig, wait_until
from yoked.sessions.messages import MAX_BATCH

TRIALS = 30
WARM_UP_TRIALS = 2
TARGET_MS = 300
_PAUSE_SECONDS = (0.15, 0.3)

_NOTE_WHEN_DRAWN = """() => {
  const panels = document.getElementById("panels");
  window.drawnAt = {};
  new MutationObserver(() => {
    const trials = panels.dataset.twinTrials;
    requestAnimationFrame(() => (window.drawnAt[trials] ??= Date.now()));
  }).observe(panels, { attributeFilter: ["data-twin-trials"] });
}"""


def run() -> Iterator[Figure]:
    random = np.random.default_rng(0)
    with open_rig() as rig, ExitStack() as stack:
        rig.start("worker")
        url = rig.serve()
        page = stack.enter_context(signed_in_browser(rig, url)).new_page()
        page.set_default_timeout(120_000)
        for task in ("plants", "seeds"):
            player = prepare_player(rig.engine, rig.add_study(slug=task, task=task), random)
            address = f"{url}/admin/studies/{task}/sessions/{player.session_id}"
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                delays_ms = list(_delays_ms(rig, page, address, client, player))
            median, p95 = np.percentile(delays_ms[WARM_UP_TRIALS:], [50, 95])
            yield Figure(
                f"From a trial to its twin's answer on the session page ({task}), p95",
                f"{p95:.0f} ms (median {median:.0f} ms)",
                f"{TARGET_MS} ms",
                bool(p95 <= TARGET_MS),
            )


def _delays_ms(
    rig: Rig, page: Page, address: str, client: httpx.Client, player: Player
) -> Iterator[float]:
    def upload(start: int, stop: int) -> None:
        trials = [response.model_dump(mode="json") for response in player.responses[start:stop]]
        headers = {"authorization": f"Bearer {player.token}"}
        client.post("/api/session/trials", json={"trials": trials}, headers=headers)

    # The plant task ends with 24 questions that twins do not answer.
    end = len(player.responses) - 25
    first = end - TRIALS - WARM_UP_TRIALS
    for start in range(0, first, MAX_BATCH):
        upload(start, min(start + MAX_BATCH, first))
    page.goto(address)
    page.wait_for_selector(f"[data-twin-trials='{first}']")
    page.evaluate(_NOTE_WHEN_DRAWN)
    wait_until(rig.worker_is_idle)
    pauses = np.random.default_rng(0).uniform(*_PAUSE_SECONDS, end - first)
    for index, pause in enumerate(pauses, first):
        time.sleep(pause)
        sent_ms = 1000 * time.time()
        upload(index, index + 1)
        yield page.wait_for_function(f"() => drawnAt[{index + 1}]").json_value() - sent_ms
