"""Many participants at a human pace, with the worker and an open dashboard, all on one machine.

Half do each task. Each is somewhere in the middle of their session, and sends one trial a request
every three seconds on average, for half a minute. Chromium shows a monitor and a session page.
An acknowledgement is timed from when its trial was due to be sent. Twin lag runs from then until a
query, made twenty times a second for a sample of the people, shows that trial in the `live` twin.
The crowd grows until a promise fails.
"""

import asyncio
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from time import perf_counter

import numpy as np
import psycopg
import uvloop

from benchmarks.browser import signed_in_browser
from benchmarks.figure import Figure
from benchmarks.load import Line, Player, prepare_player
from tests.support.rig import Rig, open_rig, wait_until
from yoked.sessions.record import record_upload
from yoked.sessions.store import get_session
from yoked.studies.store import Study

CROWDS = (1_000, 1_500, 2_000, 3_000, 4_000)
SECONDS = 30
SECONDS_PER_TRIAL = 3
WATCHED = 60
_SPARE_TRIALS = 100

_LEVEL = """SELECT session_id, trials_seen FROM twins
WHERE session_id = ANY(%s) AND key = %s AND error IS NULL"""


@dataclass
class Round:
    acknowledgement_s: list[float] = field(default_factory=list)
    lag_s: list[float] = field(default_factory=list)
    errors: int = 0
    unseen: dict[tuple[int, int], float] = field(default_factory=dict)
    """When each watched trial was due, by session and index, until its twin has it."""


class Crowd:
    def __init__(self, rig: Rig, url: str, studies: Sequence[Study], twin: str = "live") -> None:
        self.rig, self.url, self.studies, self.key = rig, url, studies, f"{twin}/as_seen"
        self.level, self.seconds = _LEVEL, SECONDS
        self.random = np.random.default_rng(0)
        self.players: list[Player] = []
        self.sent: dict[int, int] = {}

    def grow_to(self, size: int) -> None:
        while len(self.players) < size:
            study = self.studies[len(self.players) % len(self.studies)]
            player = prepare_player(self.rig.engine, study, self.random)
            done = int(self.random.integers(1, len(player.responses) - _SPARE_TRIALS))
            with self.rig.engine.begin() as connection:
                items = [response.model_dump() for response in player.responses[:done]]
                session = get_session(connection, player.session_id)
                record_upload(connection, session=session, trial_items=items)
            self.players.append(player)
            self.sent[player.session_id] = done
        wait_until(self.rig.worker_is_idle, seconds=900)

    def play_while_watched(self) -> Round:
        with signed_in_browser(self.rig, self.url) as browser:
            browser.new_page().goto("/admin/studies/plants?kind=simulated")
            browser.new_page().goto(f"/admin/studies/plants/sessions/{self.players[0].session_id}")
            with ThreadPoolExecutor(1) as apart:  # Playwright holds this thread's event loop.
                return apart.submit(uvloop.run, self.play()).result()

    async def play(self) -> Round:
        lines = [await Line.open(self.url) for _ in self.players]
        for player, line in zip(self.players, lines, strict=True):
            # Sessions that are under way are known to the server already.
            await self._send_next(player, line)
        await asyncio.to_thread(wait_until, self.rig.worker_is_idle)
        result = Round()
        watcher = asyncio.create_task(self._watch(result))
        await asyncio.gather(*(self._play(at, line, result) for at, line in enumerate(lines)))
        await asyncio.to_thread(wait_until, lambda: not result.unseen)
        watcher.cancel()
        for line in lines:
            line.writer.close()
        return result

    async def _send_next(self, player: Player, line: Line) -> bool:
        self.sent[player.session_id] += 1
        return await line.exchange(player.request(self.sent[player.session_id] - 1))

    async def _play(self, position: int, line: Line, result: Round) -> None:
        player, start = self.players[position], perf_counter()
        due_at = start + self.random.uniform(0, SECONDS_PER_TRIAL)
        while due_at < start + self.seconds:
            await asyncio.sleep(due_at - perf_counter())
            if not await self._send_next(player, line):
                result.errors += 1
            elif position < WATCHED:
                result.unseen[player.session_id, self.sent[player.session_id]] = due_at
            result.acknowledgement_s.append(perf_counter() - due_at)
            due_at += self.random.gamma(9, SECONDS_PER_TRIAL / 9)

    async def _watch(self, result: Round) -> None:
        url = self.rig.cluster.url()
        async with await psycopg.AsyncConnection.connect(url, autocommit=True) as connection:
            while True:
                waiting = list({session_id for session_id, _ in result.unseen})
                seen: dict[int, int] = dict(
                    await (await connection.execute(self.level, [waiting, self.key])).fetchall()
                )
                for session_id, trials in list(result.unseen):
                    if seen.get(session_id, 0) >= trials:
                        result.lag_s.append(
                            perf_counter() - result.unseen.pop((session_id, trials))
                        )
                await asyncio.sleep(0.05)


def run() -> Iterator[Figure]:
    with open_rig() as rig:
        studies = [rig.add_study(slug=task, task=task) for task in ("plants", "seeds")]
        crowd = Crowd(rig, rig.serve(), studies)
        rig.start("worker")
        for size in CROWDS:
            crowd.grow_to(size)
            result = crowd.play_while_watched()
            acknowledgement_ms = 1000 * np.percentile(result.acknowledgement_s, 99)
            lag_ms = 1000 * np.percentile(result.lag_s, 95)
            held = bool(not result.errors and acknowledgement_ms < 100 and lag_ms < 1000)
            promised = size == CROWDS[0]
            yield Figure(
                f"{size:,} participants: errors, p99 acknowledgement, p95 twin lag",
                f"{result.errors}, {acknowledgement_ms:,.0f} ms, {lag_ms:,.0f} ms",
                "0, 100 ms, 1,000 ms" if promised else "",
                held if promised else None,
            )
            if not held:
                return
