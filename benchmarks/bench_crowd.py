"""Many participants at a human pace, with the worker and an open dashboard, all on one machine.

Half do each task. Each is somewhere in the middle of their session, and sends one trial a request
every three seconds on average, for ten minutes. Chromium shows a monitor and a session page.
An acknowledgement is timed from when its trial was due to be sent. Twin lag runs from then until a
query, made twenty times a second for a sample of the people, shows that trial in the `live` twin.
Afterwards every acknowledged trial is held against what is stored, and every `live` twin against
one that is trained again from the first trial.

For another size or length: `python -m benchmarks.bench_crowd --people 1000 --seconds 30`.
"""

import argparse
import asyncio
import gc
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from time import perf_counter

import numpy as np
import psutil
import psycopg
import uvloop
from sqlalchemy import Connection, select

from benchmarks.browser import signed_in_browser
from benchmarks.figure import Figure, print_table
from benchmarks.load import Line, Player, prepare_player
from tests.support.rig import Rig, open_rig, wait_until
from yoked.analysis.training import train
from yoked.db.engine import conninfo
from yoked.db.tables.sessions import trials
from yoked.sessions.record import record_upload
from yoked.sessions.store import get_session
from yoked.studies.store import Study
from yoked.twins.read import read_session
from yoked.web.server import allow_many_connections

PEOPLE, SECONDS = 4_000, 600
SECONDS_PER_TRIAL = 3
WATCHED = 60

_LEVEL = """SELECT session_id, trials_seen FROM twins
WHERE session_id = ANY(%s) AND key = %s AND error IS NULL"""


@dataclass
class Round:
    acknowledgement_s: list[float] = field(default_factory=list)
    """In the order in which they came, like the lags."""
    lag_s: list[float] = field(default_factory=list)
    errors: int = 0
    unseen: dict[tuple[int, int], float] = field(default_factory=dict)
    """When each watched trial was due, by session and index, until its twin has it."""


class Crowd:
    def __init__(self, rig: Rig, url: str, studies: Sequence[Study], twin: str = "live") -> None:
        self.rig, self.url, self.studies, self.key = rig, url, studies, f"{twin}/as_seen"
        self.level, self.seconds = _LEVEL, 30
        self.random = np.random.default_rng(0)
        self.players: list[Player] = []
        self.sent: dict[int, int] = {}

    def grow_to(self, size: int) -> None:
        spare = max(100, math.ceil(1.2 * self.seconds / SECONDS_PER_TRIAL))
        while len(self.players) < size:
            study = self.studies[len(self.players) % len(self.studies)]
            player = prepare_player(self.rig.engine, study, self.random)
            if len(player.responses) <= spare + 1:
                raise SystemExit(f"A session does not last for {self.seconds} s.")
            done = int(self.random.integers(1, len(player.responses) - spare))
            with self.rig.engine.begin() as connection:
                items = [response.model_dump() for response in player.responses[:done]]
                session = get_session(connection, player.session_id)
                record_upload(connection, session=session, trial_items=items)
            self.players.append(player)
            self.sent[player.session_id] = done
        wait_until(self.rig.worker_is_idle, seconds=900)

    def play_while_watched(self) -> Round:
        allow_many_connections()
        # Or the pauses in which this process searches its players would count against the server.
        gc.freeze()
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
        async with asyncio.TaskGroup() as tasks:
            watcher = tasks.create_task(self._watch(result))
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
        url = conninfo(self.rig.config)
        async with await psycopg.AsyncConnection.connect(url, autocommit=True) as connection:
            while True:
                waiting = list({session_id for session_id, _ in result.unseen})
                seen: dict[int, int] = dict(
                    await (await connection.execute(self.level, [waiting, self.key])).fetchall()
                )
                for session_id, sent in list(result.unseen):
                    if seen.get(session_id, 0) >= sent:
                        result.lag_s.append(perf_counter() - result.unseen.pop((session_id, sent)))
                await asyncio.sleep(0.05)

    def lost_trials(self) -> int:
        """How many that were sent are not stored as they were sent, or are stored unsent."""
        lost = 0
        with self.rig.engine.connect() as connection:
            for player in self.players:
                own = trials.c.session_id == player.session_id
                rows = connection.execute(select(trials.c.trial_index, trials.c.data).where(own))
                stored = dict(rows.all())
                for response in player.responses[: self.sent[player.session_id]]:
                    sent = response.model_dump(mode="json", exclude_none=True)
                    lost += not sent.items() <= stored.pop(response.trial_index, {}).items()
                lost += len(stored)
        return lost

    def wrong_twins(self) -> int:
        """How many are missing, behind or failed, or answer otherwise than when trained anew."""
        with self.rig.engine.connect() as connection:
            return sum(not self._twin_is_right(connection, player) for player in self.players)

    def _twin_is_right(self, connection: Connection, player: Player) -> bool:
        session = get_session(connection, player.session_id)
        data, person, twins = read_session(connection, session)
        if not data or not (stored := person.twins.get(self.key)) or stored.error:
            return False
        [twin] = (each for each in twins if each.key == self.key)
        anew = train(session.task, twin, data, summarise=False)
        given, right = (list(record.answers.values()) for record in (stored, anew))
        return np.array_equal(given, right, equal_nan=True)


def run(people: int = PEOPLE, seconds: int = SECONDS) -> Iterator[Figure]:
    with open_rig() as rig:
        studies = [rig.add_study(slug=task, task=task) for task in ("plants", "seeds")]
        crowd = Crowd(rig, rig.serve(), studies)
        crowd.seconds = seconds
        rig.start("worker")
        crowd.grow_to(people)
        yield from measure(crowd)


def measure(crowd: Crowd) -> Iterator[Figure]:
    result = crowd.play_while_watched()
    ended, memory_mb = perf_counter(), _memory_of_children() / 1e6
    wait_until(crowd.rig.worker_is_idle, seconds=1_800)
    caught_up, lost = perf_counter() - ended, crowd.lost_trials()
    acknowledgement_ms, lag_ms = _ms(result.acknowledgement_s, 99), _ms(result.lag_s, 95)
    yield Figure(
        f"{len(crowd.players):,} participants for {crowd.seconds} s: errors, trials lost, "
        "p99 acknowledgement, p95 twin lag",
        f"{result.errors}, {lost} of {len(result.acknowledgement_s):,}, "
        f"{acknowledgement_ms:,.0f} ms, {lag_ms:,.0f} ms",
        "0, 0, 100 ms, 1,000 ms",
        not (result.errors or lost) and acknowledgement_ms < 100 and lag_ms < 1000,
    )
    yield Figure(
        "The same p99 and p95 in the worst tenth of that time",
        f"{_ms(result.acknowledgement_s, 99, parts=10):,.0f} ms, "
        f"{_ms(result.lag_s, 95, parts=10):,.0f} ms",
    )
    yield Figure(
        "Memory of server and worker at the end; time until the other twins had caught up",
        f"{memory_mb:,.0f} MB; {caught_up:,.0f} s",
    )
    wrong = crowd.wrong_twins()
    yield Figure(
        "Live twins that differ from one trained again from the first trial",
        f"{wrong:,} of {len(crowd.players):,}",
        "0",
        not wrong,
    )


def _ms(seconds: Sequence[float], percentile: int, *, parts: int = 1) -> float:
    """In the worst of that many parts."""
    return 1000 * max(float(np.percentile(p, percentile)) for p in np.array_split(seconds, parts))


def _memory_of_children() -> int:
    """Postgres is no child of this process, and the browser has closed."""
    return sum(child.memory_info().rss for child in psutil.Process().children(recursive=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Many participants at once, with live twins.")
    parser.add_argument("--people", type=int, default=PEOPLE)
    parser.add_argument("--seconds", type=int, default=SECONDS)
    print_table({"crowd": run(**vars(parser.parse_args()))}.items())
